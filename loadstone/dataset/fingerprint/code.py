"""Functions, classes and modules: the user's by what they hold, and a library's by name and version."""

import dis
import os
import sys
from annotationlib import Format, get_annotations
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from importlib.util import resolve_name
from inspect import CO_NESTED
from itertools import pairwise
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, cast

from xxhash import xxh3_128_digest

from loadstone.dataset.fingerprint.graph import Node, encode
from loadstone.dataset.fingerprint.outside import Outside
from loadstone.tasks.bytecode import Use, reads
from loadstone.tasks.origins import imported, is_native, is_users, origin

_ABSENT = Node(("absent",))
_IMMUTABLE_TYPE = 1 << 8
# Where a class stands, and what is derived from the rest of it, sometimes only on first use.
_CLASS_NOISE = frozenset({
    "__annotate_func__", "__annotations_cache__", "__dict__", "__firstlineno__", "__module__",
    "__pydantic_core_schema__", "__pydantic_parent_namespace__", "__pydantic_serializer__",
    "__pydantic_setattr_handlers__", "__pydantic_validator__", "__signature__", "__slotnames__",
    "__static_attributes__", "__weakref__", "_abc_impl", "_value2member_map_",
})  # fmt: skip


@lru_cache(4096)
def code_digest(code: CodeType) -> bytes:
    """Leaves out the file, the line numbers and what the code is nested in."""
    constants = list(map(_encodable, code.co_consts))
    body: object = code.co_code, constants
    if "__firstlineno__" in code.co_names:
        body = _without_first_line(code, constants)
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & ~CO_NESTED
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return xxh3_128_digest(encode((body, code.co_exceptiontable, arguments, names)))


def _encodable(constant: object) -> object:
    if isinstance(constant, tuple):  # Such as the index in `image[:, :3]`.
        return tuple(map(_encodable, constant))
    if isinstance(constant, CodeType):
        return [code_digest(constant)]
    return [repr(constant)] if isinstance(constant, slice) else constant


def _without_first_line(code: CodeType, constants: list[Any]) -> list[object]:
    """A class body holds its line number, in a constant that its other code may share."""
    return [
        (step.opname, constants[step.arg or 0] if step.opcode in dis.hasconst else step.arg)
        for step, after in pairwise(dis.get_instructions(code))
        if after.argval != "__firstlineno__"
    ]


def is_exported(value: object, module: object, name: str) -> bool:
    """Whether importing `name` from `module` gives `value`."""
    found: object = sys.modules.get(str(module))
    for part in name.split("."):
        found = getattr(found, part, None)
    return found is value


def describe_function(function: FunctionType, outside: Outside) -> Node:
    code, namespace = function.__code__, function.__globals__
    label = ("function", function.__name__, code_digest(code))
    cells = dict(zip(code.co_freevars, map(cell_value, function.__closure__ or ()), strict=True))
    own: list[object] = [function.__defaults__, attributes(function.__kwdefaults__ or {}), attributes(vars(function))]
    home = namespace.get("__name__")
    if getattr(sys.modules.get(str(home)), "__dict__", None) is namespace and not is_users(home):
        if is_exported(function, function.__module__, function.__qualname__) and not is_users(function.__module__):
            return outside.library(function.__module__, function.__qualname__)
        if home == "functools" and hasattr(function, "registry"):
            return Node(("singledispatch",), [function.registry])
        # Made at run time, as a decorator's wrapper is.
        outside.depend(str(home))
        return Node(label, [*own, *cells.values()])

    found = reads(code)
    outside.hold(found.texts)
    outside.names |= found.names
    outside.keys.update(_constants(code))
    if function.__name__ != "__hash__" and any(use[:3] == ("global", "hash", ()) for use in found.uses):
        own.append(hash("Each process has its own hashes of text, unless PYTHONHASHSEED is set."))
    for name in found.imports:
        _load(resolve_name(name, namespace.get("__package__")), outside)
    mentioned = {use.name for use in found.uses if use.scope == "closure"}
    unmentioned = [value for name, value in cells.items() if name not in mentioned]
    return Node(label, [*own, *unmentioned, *_used(function, found.uses, cells, outside)])


def _constants(code: CodeType) -> Iterator[str]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _constants(constant)
        elif isinstance(constant, str):
            yield constant


def cell_value(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return _ABSENT


def attributes(namespace: dict[str, Any]) -> Node:
    return Node(("attributes", list(map(str, namespace))), list(namespace.values()))


def _load(module: str, outside: Outside) -> None:
    """Import what a function will import, unless its version says all, so that running it changes nothing."""
    if origin(module).kind in ("user", "python"):
        with suppress(ImportError):
            import_module(module)
    else:
        outside.depend(module)


def _used(
    function: FunctionType, uses: tuple[Use, ...], cells: dict[str, object], outside: Outside
) -> Iterator[object]:
    namespace = function.__globals__
    for use in uses:
        if use.scope == "closure":
            yield _follow(cells[use.name], use, outside)
        elif use.scope == "global":
            builtins = cast(Any, function).__builtins__
            yield _follow(imported(namespace.get(use.name, builtins.get(use.name, _ABSENT))), use, outside)
        else:
            module = resolve_name(use.name, namespace.get("__package__"))
            if origin(module).kind in ("user", "python"):
                yield _follow(sys.modules.get(module, _ABSENT), use, outside)
            else:
                outside.mention(".".join((module, *use.attributes)), use)


def _follow(value: Any, use: Use, outside: Outside) -> object:
    """The object that a mention stands for. Of a module, only the attribute named matters."""
    rest = use.attributes
    while isinstance(value, ModuleType) and rest:
        if not _is_users_module(value):
            outside.depend(value.__name__)
            if not isinstance(getattr(value, rest[0], None), ModuleType) and (
                node := outside.mention(".".join((value.__name__, *rest)), use)
            ):
                return node
        elif use.scope == "import" and not hasattr(value, rest[0]):
            _load(f"{value.__name__}.{rest[0]}", outside)
        value, rest = getattr(value, rest[0], _ABSENT), rest[1:]
    if (name := _library_name(value)) and (node := outside.mention(".".join((name, *rest)), use)):
        return node
    if isinstance(value, PurePath) and use.literal and not rest:
        value /= use.literal
    return Node(("output", str(value))) if use.written and isinstance(value, str | PurePath) else value


def _library_name(value: Any) -> str | None:
    if value is os.environ:
        return "os.environ"
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        module = getattr(value, "__module__", None)
        if not is_users(module):
            return f"{module}.{name}"
    return None


def describe_class(kind: type, outside: Outside) -> Node:
    module = kind.__module__
    compiled = kind.__flags__ & _IMMUTABLE_TYPE or is_native(sys.modules.get(module))
    if compiled or (not is_users(module) and is_exported(kind, module, kind.__qualname__)):
        return outside.library(module, kind.__qualname__)
    members = {name: value for name, value in vars(kind).items() if name not in _CLASS_NOISE}
    members["__annotations__"] = get_annotations(kind, format=Format.FORWARDREF)
    if "__dataclass_fields__" in members and str(kind.__doc__).startswith(f"{kind.__name__}("):
        # A generated docstring shows the defaults, with their addresses.
        del members["__doc__"]
    return Node(("class", kind.__name__), [type(kind), kind.__bases__, attributes(members)])


def describe_module(module: ModuleType, outside: Outside) -> Node:
    """A module that is passed around, so that any part of it may be used."""
    if not _is_users_module(module):
        return outside.library(module.__name__)
    names = sorted(name for name in vars(module) if not name.startswith("__") or name in ("__getattr__", "__version__"))
    return Node(("module",), [attributes({name: imported(vars(module)[name]) for name in names})])


def describe_global(value: Any, name: str, outside: Outside) -> Node | None:
    """A compiled function or a singleton, if a library or an extension module exports it."""
    module = getattr(value, "__module__", None) or type(value).__module__
    compiled = not is_users(module) or is_native(sys.modules.get(module))
    return outside.library(module, name) if compiled and is_exported(value, module, name) else None


def _is_users_module(module: ModuleType) -> bool:
    unlisted = type(module) is ModuleType and sys.modules.get(module.__name__) is not module
    return (unlisted and "__builtins__" in vars(module)) or (is_users(module.__name__) and not is_native(module))
