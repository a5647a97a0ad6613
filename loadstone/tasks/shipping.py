"""Send a job to another interpreter. The user's code goes as it is loaded here, since a worker that imported it would
get what is on its disk, or what it imported for an earlier job."""

import importlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import resolve_name
from types import FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from loadstone.errors import UsageError
from loadstone.tasks.buffers import stored_buffers, storing_buffers
from loadstone.tasks.bytecode import reads
from loadstone.tasks.origins import is_native, is_users, origin
from loadstone.tasks.pickling import Pickler

# Workers download as the driver would.
SETTINGS = ("LOADSTONE_MIRROR", "LOADSTONE_OFFLINE", "LOADSTONE_CONTACT")

_registry_lock = threading.Lock()


def dump(job: object, file: IO[bytes], buffers: str) -> None:
    """Large arrays go to the file named by `buffers`."""
    pickle.dump(os.getcwd(), file)
    pickle.dump([os.path.abspath(entry) for entry in sys.path if _is_users_folder(entry)], file)
    with _users_modules_by_value(), storing_buffers(buffers) as store:
        pickler = _Pickler(file, store)
        try:
            pickler.dump(job)
            while assignments := pickler.remaining():
                pickler.dump(assignments)
        except (pickle.PicklingError, TypeError, AttributeError, ValueError, RuntimeError) as error:
            raise UsageError(
                f"The function cannot be sent to workers: {error}. Create that object inside the function, or run "
                "without num_proc and executor."
            ) from error
        pickler.dump([])
        pickler.dump({name: os.environ.get(name) for name in pickler.variables})


def load(file: IO[bytes], buffers: str) -> Any:
    with suppress(OSError):
        os.chdir(pickle.load(file))
    folders = pickle.load(file)
    sys.path[:] = dict.fromkeys([*folders, *sys.path])
    importlib.invalidate_caches()
    unpickler = pickle.Unpickler(file, buffers=stored_buffers(buffers))
    job = unpickler.load()
    while assignments := unpickler.load():
        for module, values in assignments:
            if module is None:
                _assign(sys.modules, values)
            else:
                _fill(module, values)
    _assign(os.environ, unpickler.load())
    return job


def _assign(target: Any, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if value is None:
            target.pop(name, None)
        else:
            target[name] = value


def _fill(module: ModuleType, values: dict[str, Any]) -> None:
    vars(module).update(values)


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
            and "." not in name
            and name not in registered
            and _travels(name)
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def _travels(module: str) -> bool:
    """Whether a module is the user's, and in a package without compiled code, which can only be imported."""
    if origin(module).kind != "user":
        return False
    members = [sys.modules.get(name) for name in _members(module.partition(".")[0])]
    return not any(map(is_native, members))


def _members(package: str) -> list[str]:
    return [name for name in list(sys.modules) if name == package or name.startswith(f"{package}.")]


class _Pickler(Pickler):
    """Notes the modules, attributes and environment variables that the code it sends will ask for by name."""

    def __init__(self, file: IO[bytes], store: Callable[[pickle.PickleBuffer], bool]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL, store)
        self.variables = set(SETTINGS)
        self._names = {"__name__", "__file__", "__package__", "__path__", "__getattr__"}
        self._imported: set[str] = set()
        self._installed: set[str] = set()
        self._unsent: dict[ModuleType, dict[str, Any]] = {}

    def remaining(self) -> list[tuple[ModuleType | None, dict[str, Any]]]:
        """What the code sent so far still needs: attributes of a module, or entries of `sys.modules`."""
        imports = {name: sys.modules.get(name) for name in sorted(self._imported - self._installed)}
        self._installed.update(imports)
        assignments = [(None, imports), *((module, self._take_needed(module)) for module in self._unsent)]
        return [(module, values) for module, values in assignments if values]

    def _take_needed(self, module: ModuleType) -> dict[str, Any]:
        """The rest of a module may be large, or impossible to pickle."""
        unsent = self._unsent[module]
        whole = module.__name__ in self._imported or not self._names.isdisjoint(("getattr", "vars", "__dict__"))
        needed = [name for name in unsent if name in self._names or (whole and not name.startswith("__"))]
        return {name: unsent.pop(name) for name in needed}

    def reducer_override(self, value: Any) -> Any:
        if type(value) is ModuleType and _travels(value.__name__):
            self._unsent[value] = dict(vars(value))
            return _new_module, (value.__name__,), self._take_needed(value), None, None, _fill
        if value is os.environ:
            return getattr, (os, "environ")
        if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
            self._note(value)
        return super().reducer_override(value)

    def _note(self, function: FunctionType) -> None:
        found = reads(function.__code__)
        self._names |= found.names
        for use in found.uses:
            if {"environ", "getenv"}.intersection((use.name, *use.attributes)):
                # In `os.getenv("NAME", default=other)` and the like, the name is some string of the code.
                self.variables.update([use.literal] if use.literal else filter(os.environ.__contains__, found.texts))
        for relative in found.imports:
            with suppress(ImportError):
                name = resolve_name(relative, function.__globals__.get("__package__"))
                top = name.partition(".")[0]
                if _travels(top) and top != "__main__":
                    self._imported.update([name, top], _members(top))


def _new_module(name: str) -> ModuleType:
    return ModuleType(name)
