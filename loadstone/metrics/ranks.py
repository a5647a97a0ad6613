"""One result from the data of all the ranks of torch.distributed."""

import io
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from loadstone.metrics.nesting import Array, is_tensor


def across_ranks[Part](prepare: Callable[[], Part], finish: Callable[[list[Part]], Any]) -> Any:
    """Run `prepare` on each rank and `finish` on the first, and give every rank the result or the error.

    A rank takes part in both exchanges whatever has failed, so none is left waiting.
    """
    distributed = sys.modules.get("torch.distributed")
    if not (distributed and distributed.is_available() and distributed.is_initialized()):
        return finish([prepare()])
    rank = distributed.get_rank()
    parts = [b""] * distributed.get_world_size()
    distributed.gather_object(_attempt(prepare, rank), parts if rank == 0 else None, dst=0)
    outcome = [_attempt(lambda: finish([_unwrap(part) for part in parts]), rank) if rank == 0 else b""]
    distributed.broadcast_object_list(outcome, src=0)
    return _unwrap(outcome[0])


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Send a tensor as its bytes: torch cannot unpickle newer dtypes, such as uint16 and float8."""
        torch = sys.modules["torch"]
        if not is_tensor(value) or value.layout != torch.strided or value.is_quantized:
            return NotImplemented
        flat = torch.empty(value.numel(), dtype=value.dtype, device="cpu").copy_(value.reshape(-1))
        return _tensor, (flat.view(torch.uint8).numpy(), value.dtype, value.shape)


def _tensor(data: Array, dtype: Any, shape: tuple[int, ...]) -> Any:
    torch = sys.modules["torch"]
    tensor = torch.empty(shape, dtype=dtype, device="cpu")
    tensor.view(-1).view(torch.uint8).numpy()[:] = data
    return tensor


def _attempt(work: Callable[[], Any], rank: int) -> bytes:
    try:
        _Pickler(pickled := io.BytesIO()).dump((work(), None))
        return pickled.getvalue()
    except BaseException as error:
        portable = _portable(error)
        if not hasattr(portable, "_raised_on"):
            vars(portable)["_raised_on"] = rank
            portable.add_note(f"Raised on rank {rank}:\n{''.join(traceback.format_tb(error.__traceback__))}")
        return pickle.dumps((None, portable))


def _unwrap(outcome: bytes) -> Any:
    value, error = pickle.loads(outcome)
    if error is not None:
        raise error
    return value


def _portable(error: BaseException) -> BaseException:
    """The error if it survives pickling, or else its message in the nearest base class that does."""
    with suppress(Exception):
        copy: BaseException = pickle.loads(pickle.dumps(error))
        if str(copy) == str(error):
            return copy
    message = f"{type(error).__name__}: {error}"
    for kind in type(error).__mro__:
        with suppress(Exception):
            if isinstance(copy := pickle.loads(pickle.dumps(kind(message))), Exception):
                return copy
    return RuntimeError(message)
