"""Pickle functions and classes that another process cannot import, such as lambdas and those of a notebook."""

import io
import pickle
import sys
from annotationlib import Format, ForwardRef, get_annotations
from contextlib import suppress
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import ForkingPickler
from operator import itemgetter
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle

from loadstone.tasks.origins import imported


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Annotations may name what is imported only for type checkers. Those travel as text."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ForwardRef:  # It holds the whole namespace of its module.
            return ForwardRef, (value.__forward_arg__,)
        if (target := imported(value)) is not value:
            return itemgetter(0), ((target,),)
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
        twin = FunctionType(value.__code__, value.__globals__, None, value.__defaults__, value.__closure__)
        for name in ("__name__", "__qualname__", "__module__", "__doc__", "__kwdefaults__", "__dict__"):
            setattr(twin, name, getattr(value, name))
        twin.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(twin)


def dumps(value: object) -> bytes:
    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def for_new_process(value: object) -> object:
    """What to pickle in place of `value`, so that it reaches a process that multiprocessing is starting, if any."""
    return _ByNameOrValue(value) if get_spawning_popen() else value


class _ByNameOrValue(NamedTuple):
    value: object

    def __reduce__(self) -> tuple[Any, ...]:
        # By name, a function sees the globals that a worker sets up.
        if hasattr(sys.modules["__main__"], "__file__"):
            with suppress(pickle.PicklingError, AttributeError):
                return pickle.loads, (bytes(ForkingPickler.dumps(self.value)),)
        return pickle.loads, (dumps(self.value),)
