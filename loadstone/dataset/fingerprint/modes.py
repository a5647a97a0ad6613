"""The settings of PyTorch that decide what a model computes, and that neither it nor a function holds."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from operator import attrgetter
from typing import Any

Modes = dict[str, Any]

# Attributes of `torch.backends`, with their defaults. PyTorch 2.9 gave the first two the newer forms below them.
_PRECISIONS = {
    "cuda.matmul.allow_tf32": False,
    "cudnn.allow_tf32": True,
    "cuda.matmul.fp32_precision": "none",
    "cudnn.conv.fp32_precision": "tf32",
    "cudnn.rnn.fp32_precision": "tf32",
    "mkldnn.matmul.fp32_precision": "none",
}


def torch_modes() -> Modes:
    """Those of this thread that are not at their defaults, so none if torch is not imported."""
    if (torch := sys.modules.get("torch")) is None:
        return {}
    modes: Modes = {}
    if (dtype := torch.get_default_dtype()) != torch.float32:
        modes["dtype"] = dtype
    if (device := torch.get_default_device().type) != "cpu":
        modes["device"] = device
    modes |= {kind: torch.get_autocast_dtype(kind) for kind in ("cpu", "cuda") if torch.is_autocast_enabled(kind)}
    for name, default in _PRECISIONS.items():
        with suppress(AttributeError, RuntimeError):  # An older form cannot be read once a newer one contradicts it.
            if (value := attrgetter(name)(torch.backends)) != default:
                modes[name] = value
    return modes


@contextmanager
def working_in(modes: Modes) -> Iterator[None]:
    """A new process or thread starts with the defaults, whatever its driver's modes are."""
    present = torch_modes() if modes else {}
    with ExitStack() as undo:
        for name, value in modes.items():
            if present.get(name) == value:
                continue
            torch = import_module("torch")
            if name == "dtype":
                undo.callback(torch.set_default_dtype, torch.get_default_dtype())
                torch.set_default_dtype(value)
            elif name in _PRECISIONS:
                owner, _, option = name.rpartition(".")
                backend = attrgetter(owner)(torch.backends)
                undo.callback(setattr, backend, option, present.get(name, _PRECISIONS[name]))
                setattr(backend, option, value)
            else:
                undo.enter_context(torch.device(value) if name == "device" else torch.autocast(name, value))
        yield
