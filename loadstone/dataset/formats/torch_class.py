"""A dataset is a `torch.utils.data.Dataset` for as long as it has the torch format."""

from functools import cache
from typing import Any

from loadstone.extras import require


@cache
def torch_class(plain: type) -> type:
    """`plain`, with torch's class as one more base."""
    namespace = {"_plain_class": plain, "__module__": plain.__module__, "__doc__": plain.__doc__}
    namespace["__reduce__"] = lambda dataset: (_blank, (plain,), dataset.__getstate__())
    return type(plain.__name__, (plain, require("torch.utils.data", "torch").Dataset), namespace)


def _blank(plain: type) -> Any:
    return object.__new__(torch_class(plain))
