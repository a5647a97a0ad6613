"""Send a job to another interpreter. The user's code goes as it is loaded here, since a worker that imported it would
get what is on its disk, or what it imported for an earlier job."""

import functools
import importlib
import os
import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import resolve_name
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from loadstone.errors import UsageError
from loadstone.tasks.bytecode import reads
from loadstone.tasks.origins import is_users, origin

_registry_lock = threading.Lock()
_LOCK, _REENTRANT_LOCK = type(threading.Lock()), type(threading.RLock())


def dump(job: object, file: IO[bytes]) -> None:
    pickle.dump(os.getcwd(), file)
    pickle.dump([os.path.abspath(entry) for entry in sys.path if _is_users_folder(entry)], file)
    with _users_modules_by_value():
        pickler = _Pickler(file)
        try:
            pickler.dump(job)
            sent: set[str] = set()
            while names := sorted(pickler.imported - sent):
                sent.update(names)
                pickler.dump({name: sys.modules.get(name) for name in names})
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise UsageError(
                f"The function cannot be sent to workers: {error}. Create that object inside the function, or run "
                "without num_proc and executor."
            ) from error
        pickler.dump({})
        pickler.dump({name: os.environ.get(name) for name in pickler.variables})


def load(file: IO[bytes]) -> Any:
    with suppress(OSError):
        os.chdir(pickle.load(file))
    folders = pickle.load(file)
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    importlib.invalidate_caches()
    unpickler = pickle.Unpickler(file)
    job = unpickler.load()
    while modules := unpickler.load():
        _assign(sys.modules, modules)
    _assign(os.environ, unpickler.load())
    return job


def _assign(target: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if value is None:
            target.pop(name, None)
        else:
            target[name] = value


def _is_users_folder(entry: str) -> bool:
    libraries = tuple(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    return not entry.startswith(libraries) and not entry.endswith("-packages")


@contextmanager
def _users_modules_by_value() -> Iterator[None]:
    with _registry_lock:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [
            module
            for name, module in list(sys.modules.items())
            if type(module) is ModuleType
            and module.__name__ == name
            and name not in registered
            and "." not in name
            and origin(name).kind == "user"
            and not _holds_native_code(name)
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _holds_native_code(package: str) -> bool:
    """Compiled code can only be imported."""
    members = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
    return any(str(getattr(module, "__file__", "")).endswith((".so", ".pyd")) for module in members)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the modules and environment variables that the code it sends will ask for by name."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.imported: set[str] = set()
        self.variables: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if type(value) in (_LOCK, _REENTRANT_LOCK):
            return _new_lock, (type(value) is _REENTRANT_LOCK,)
        if isinstance(value, functools._lru_cache_wrapper) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, functools.cached_property):
            return functools.cached_property, (value.func,), {"attrname": value.attrname}
        if value is os.environ:
            return getattr, (os, "environ")
        if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
            self._note(value)
        return super().reducer_override(value)

    def _note(self, function: FunctionType) -> None:
        found = reads(function.__code__)
        for use in found.uses:
            if use.literal and {"environ", "getenv"}.intersection((use.name, *use.attributes)):
                self.variables.add(use.literal)
        for relative in found.imports:
            with suppress(ImportError):
                name = resolve_name(relative, function.__globals__.get("__package__"))
                top = name.partition(".")[0]
                if origin(name).kind == "user" and top != "__main__" and not _holds_native_code(top):
                    self.imported.update(
                        [name, top], (other for other in list(sys.modules) if other.startswith(f"{top}."))
                    )


def _new_lock(reentrant: bool) -> object:
    return threading.RLock() if reentrant else threading.Lock()


def _cached(function: Any, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)
