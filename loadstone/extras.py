"""Optional dependencies, imported on use."""

import importlib
from typing import Any

from loadstone.errors import MissingExtraError


def require(module: str, extra: str | None = None) -> Any:
    """Import `module`, or say how to install it: through one of our extras, or else by its own name."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        if (error.name or "").partition(".")[0] != package:
            raise
        target = f'"loadstone[{extra}]"' if extra else package
        raise MissingExtraError(f"This needs {package}. Install it with: pip install {target}") from None
