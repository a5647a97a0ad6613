"""Objects of other libraries whose pickled form is slow, unsteady, or says too little."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
from xxhash import xxh3_128, xxh3_128_digest

from loadstone.dataset.fingerprint.graph import Node, Unstable

# Where a tokenizer was loaded from, and what it remembers of its calls.
_TOKENIZER_NOISE = frozenset({"cache", "deprecation_warnings", "name_or_path", "vocab_file", "init_kwargs"})


def _array(array: Any) -> Node | None:
    import numpy as np

    if type(array) not in (np.ndarray, np.memmap):
        return None
    if array.dtype.hasobject:
        return Node(("objects", array.shape), [array.dtype, array.ravel().tolist()])
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    return Node(("array", array.shape, xxh3_128_digest(data.data)), [array.dtype])


def _tensor(tensor: Any) -> Node | None:
    import torch

    if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.is_quantized:
        return None
    label = ("tensor", tuple(tensor.shape), str(tensor.dtype), str(tensor.layout), tensor.device.type)
    data = tensor.detach().cpu()
    if data.layout != torch.strided:
        data = data.to_sparse().coalesce()
        return Node(label, [data.indices(), data.values()])
    data = data.resolve_conj().resolve_neg().contiguous().as_strided((data.numel(),), (1,))
    return Node(label, [type(tensor), tensor.requires_grad, data.view(torch.uint8).numpy(), vars(tensor)])


class _HashingFile:
    closed = False

    def __init__(self) -> None:
        self.hash = xxh3_128()
        self.write = self.hash.update


def _arrow(data: Any) -> Node:
    """A slice pickles with all the rows that it was cut from."""
    table = data if isinstance(data, pa.Table | pa.RecordBatch) else pa.Table.from_arrays([data], [""])
    file = _HashingFile()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write(table)
    return Node(("arrow", file.hash.digest()), [type(data)])


def _bare_tokenizer(tokenizer: Any) -> Node:
    return Node(("tokenizer", tokenizer.to_str(), tokenizer.encode_special_tokens), [type(tokenizer)])


def tokenizer_state(tokenizer: Any) -> tuple[Node, object]:
    """A transformers tokenizer, and apart from it the settings of its backend that each call overwrites."""
    state = {name: value for name, value in vars(tokenizer).items() if name not in _TOKENIZER_NOISE}
    options = {name: value for name, value in tokenizer.init_kwargs.items() if not name.endswith(("_file", "_path"))}
    vocabulary = overwritten = None
    if (backend := state.pop("_tokenizer", None)) is not None:
        for name in ("_vocab", "_merges"):  # What the backend was built from, which it holds too.
            state.pop(name, None)
        # The truncation and padding come before this.
        vocabulary = backend.to_str().partition('"added_tokens":')[2] or backend.to_str()
        overwritten = backend.truncation, backend.padding, backend.encode_special_tokens
    parts = [type(backend), dict(sorted(state.items())), dict(sorted(options.items()))]
    return Node(("transformers", vocabulary), parts), overwritten


def _logger(value: Any) -> Node:
    return Node(("logger", value.name))


def _inert(value: Any) -> Node:
    return Node(("inert", type(value).__name__))


def _progress_bar(bar: Any) -> Node:
    return Node(("progress",), [getattr(bar, "iterable", None)])


def _validator(decorator: Any) -> Node:
    """Leaves out the address of the model's class."""
    return Node(("validator",), [decorator.func, decorator.info])


def _unstable(value: Any) -> Node:
    raise Unstable(type(value).__name__)


# By package and class name, so that none of them is imported. A handler that returns None leaves it to pickling.
HANDLERS: dict[tuple[str, str], Callable[[Any], Node | None]] = {
    ("numpy", "ndarray"): _array,
    ("torch", "Tensor"): _tensor,
    ("pyarrow", "Array"): _arrow,
    ("pyarrow", "ChunkedArray"): _arrow,
    ("pyarrow", "RecordBatch"): _arrow,
    ("pyarrow", "Table"): _arrow,
    ("tokenizers", "Tokenizer"): _bare_tokenizer,
    ("logging", "Logger"): _logger,
    ("pydantic", "Decorator"): _validator,
    # These change as they are used, and decide no value.
    ("_thread", "lock"): _inert,
    ("_thread", "RLock"): _inert,
    ("asyncio", "Lock"): _inert,
    ("asyncio", "Semaphore"): _inert,
    ("tqdm", "tqdm"): _progress_bar,
    # A cache hit would not advance a generator, so what is drawn next would differ from a fresh run.
    ("random", "Random"): _unstable,
    ("numpy", "RandomState"): _unstable,
    ("numpy", "Generator"): _unstable,
    ("numpy", "BitGenerator"): _unstable,
    ("torch", "Generator"): _unstable,
    # A query, whose files do not show in its pickled form.
    ("polars", "LazyFrame"): _unstable,
}
