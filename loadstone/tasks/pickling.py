"""Pickle functions and classes that another process cannot import, such as lambdas and those of a notebook."""

import ctypes
import functools
import inspect
import io
import pickle
import sys
import threading
from annotationlib import Format, ForwardRef, call_evaluate_function, get_annotations
from contextlib import suppress
from multiprocessing.context import get_spawning_popen
from multiprocessing.reduction import ForkingPickler
from operator import itemgetter
from types import FunctionType
from typing import Any, NamedTuple, NewType, ParamSpec, TypeAliasType, TypeVar, TypeVarTuple

import cloudpickle

from loadstone.tasks.origins import imported, is_users

_LOCK, _REENTRANT_LOCK = type(threading.Lock()), type(threading.RLock())
_HINTS = (ForwardRef, NewType, ParamSpec, TypeAliasType, TypeVar, TypeVarTuple)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Annotations may name what is imported only for type checkers. Those travel as text."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._aliases: set[TypeAliasType] = set()

    def reducer_override(self, value: Any) -> Any:
        if type(value) in _HINTS:
            return self._hint(value)
        if type(value) in (_LOCK, _REENTRANT_LOCK):
            return _new_lock, (type(value) is _REENTRANT_LOCK,)
        if isinstance(value, functools._lru_cache_wrapper) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if _is_dispatcher(value):
            return functools.singledispatch, (value.__wrapped__,), dict(value.registry), None, None, _register
        if isinstance(value, ctypes.Array) and get_spawning_popen():  # Only this pickler can share memory.
            return pickle.loads, (bytes(ForkingPickler.dumps(value)),)
        try:
            if (target := imported(value)) is not value:
                return itemgetter(0), ((target,),)
        except ImportError as error:  # It may be optional, and never be used.
            return _lazy_import, (error.name, getattr(error, "name_from", None))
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

    def _hint(self, hint: Any) -> Any:
        """Pickle would name these, and a worker does not have the module that defines them."""
        kind = type(hint)
        if kind is ForwardRef:  # It holds the whole namespace of its module.
            return ForwardRef, (hint.__forward_arg__,)
        if kind is NewType and is_users(hint.__module__):
            return NewType, (hint.__name__, hint.__supertype__)
        if kind is TypeAliasType and is_users(hint.__module__):
            if hint in self._aliases:  # It mentions itself.
                return ForwardRef, (hint.__name__,)
            self._aliases.add(hint)
            make = functools.partial(TypeAliasType, type_params=hint.__type_params__)
            return make, (hint.__name__, call_evaluate_function(hint.evaluate_value, Format.FORWARDREF))
        return NotImplemented if kind in (NewType, TypeAliasType) or _has_limits(hint) else (kind, (hint.__name__,))


def _is_dispatcher(value: object) -> bool:
    """A decorator around one has its attributes too, but not its code."""
    is_made_by_functools = isinstance(value, FunctionType) and value.__globals__ is vars(functools)
    return is_made_by_functools and hasattr(value, "registry") and is_users(value.__module__)


def _has_limits(variable: Any) -> bool:
    try:
        return type(variable) is TypeVar and bool(variable.__bound__ or variable.__constraints__)
    except NameError:
        return False


def _lazy_import(module: str, member: str | None) -> object:
    namespace: dict[str, object] = {}
    exec(f"lazy from {module} import {member} as it" if member else f"lazy import {module} as it", namespace)
    return namespace["it"]


def _new_lock(reentrant: bool) -> object:
    return threading.RLock() if reentrant else threading.Lock()


def _cached(function: Any, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _register(function: Any, registry: dict[type, object]) -> None:
    for kind, variant in registry.items():
        function.register(kind, variant)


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
                return pickle.loads, (bytes(_ByName.dumps(self.value)),)
        return pickle.loads, (dumps(self.value),)


class _ByName(ForkingPickler):
    def reducer_override(self, value: Any) -> Any:
        """A worker runs the script again, but not what is under `if __name__ == "__main__":`."""
        is_named = isinstance(value, type | FunctionType | functools._lru_cache_wrapper)
        with suppress(OSError, TypeError):  # Not all have a source.
            if is_named and value.__module__ == "__main__" and inspect.getsource(value)[0].isspace():
                raise pickle.PicklingError(value)
        return NotImplemented
