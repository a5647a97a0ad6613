"""Take any object apart: by a rule for its type, or else as pickle would."""

import copyreg
import functools
import io
import os
import pickle
import sys
import types
import typing
import weakref
from annotationlib import Format, ForwardRef, call_evaluate_function, get_annotations
from collections.abc import Callable, Iterator
from enum import Enum
from pathlib import PurePath
from typing import Any

from xxhash import xxh3_128_digest, xxh3_128_intdigest

from loadstone.dataset.fingerprint import code
from loadstone.dataset.fingerprint.graph import PLAIN, Node, Unstable, encode, hash_graph
from loadstone.dataset.fingerprint.libraries import HANDLERS, tokenizer_state
from loadstone.dataset.fingerprint.outside import Outside, PathFinder
from loadstone.tasks.origins import is_users

_BACKEND_NAMES = frozenset({"backend_tokenizer", "_tokenizer"})
_ANNOTATION_READERS = frozenset(
    {"__annotations__", "annotation", "get_annotations", "get_type_hints", "return_annotation"}
)
_DESCRIPTORS = (
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
)
# Types that pickle cannot take apart, or only names.
_PARTS: dict[type, Callable[[Any], list[object]]] = {
    types.MethodType: lambda method: [method.__func__, method.__self__],
    types.MappingProxyType: lambda proxy: [dict(proxy)],
    types.CellType: lambda cell: [code.cell_value(cell)],
    types.CodeType: lambda body: [code.code_digest(body)],
    staticmethod: lambda method: [method.__func__],
    classmethod: lambda method: [method.__func__],
    property: lambda member: [member.fget, member.fset, member.fdel],
    functools.cached_property: lambda member: [member.func],
    functools._lru_cache_wrapper: lambda cached: [cached.__wrapped__],
    weakref.ref: lambda reference: [reference()],
    memoryview: lambda view: [view.format, view.shape, xxh3_128_digest(view.tobytes())],
    ForwardRef: lambda reference: [reference.__forward_arg__],
    typing.TypeAliasType: lambda alias: [_evaluated(alias.evaluate_value)],
    typing.TypeVar: lambda variable: [variable.__name__, *map(_evaluated, _limits(variable))],
    **dict.fromkeys((typing.ParamSpec, typing.TypeVarTuple), lambda variable: [variable.__name__]),
    **dict.fromkeys(map(type, ({}.keys(), {}.values(), {}.items())), lambda view: [list(view)]),
    **dict.fromkeys(_DESCRIPTORS, lambda member: [member.__objclass__, member.__name__]),
}


def digest(value: object, follow_paths: bool = True, paths_in: PathFinder | None = None) -> bytes:
    walk = _Walk(follow_paths)
    contents = hash_graph(value, walk.describe, walk.outside.texts.append)
    # Type hints change often, and decide a value only for code that looks at them.
    if walk.functions and walk.outside.names & _ANNOTATION_READERS:
        hints = [get_annotations(function, format=Format.FORWARDREF) for function in walk.functions]
        contents += hash_graph(hints, walk.describe, walk.outside.texts.append)
    walk.outside.opens_files &= follow_paths
    # Code that goes past a tokenizer to its backend sees what the last call left there.
    backends = digest(walk.backends) if walk.backends and walk.outside.names & _BACKEND_NAMES else b""
    return xxh3_128_digest(contents + walk.outside.summary(paths_in) + backends)


class _Walk:
    def __init__(self, follow_paths: bool) -> None:
        self._follow_paths = follow_paths
        self.outside = Outside()
        self.backends: list[object] = []
        self.functions: list[types.FunctionType] = []
        self._rules: dict[type, Callable[[Any], Node | None]] = {
            list: self._sequence,
            tuple: self._sequence,
            dict: self._dict,
            set: self._set,
            frozenset: self._set,
        }

    def describe(self, value: Any) -> Node:
        kind = type(value)
        if kind not in self._rules:
            self._rules[kind] = self._rule(kind)
        return self._rules[kind](value) or self._reduced(value)

    def _rule(self, kind: type) -> Callable[[Any], Node | None]:
        outside = self.outside
        if hasattr(kind, "__loadstone_fingerprint__"):
            return _own
        if kind in _PARTS:
            return lambda value: Node((kind.__name__,), _PARTS[kind](value))
        for base in kind.__mro__:
            name = str(base.__module__).partition(".")[0], base.__name__
            if name == ("transformers", "PreTrainedTokenizerBase"):
                return self._tokenizer
            if name in HANDLERS:
                return HANDLERS[name]
        rules: list[tuple[Any, Callable[[Any], Node | None]]] = [
            (types.FunctionType, self._function),
            (type, lambda value: code.describe_class(value, outside)),
            (types.ModuleType, lambda value: code.describe_module(value, outside)),
            (types.BuiltinFunctionType, self._builtin),
            (type(os.environ), lambda value: outside.library("os", "environ")),
            (PurePath, self._path),
            (Enum, _member),
            ((set, frozenset), lambda value: Node(("subset",), [kind, set(value), value.__getstate__()])),
            ((io.IOBase, Iterator), _stream),
        ]
        return next((rule for base, rule in rules if issubclass(kind, base)), self._reduced)

    def _function(self, function: types.FunctionType) -> Node:
        if is_users(function.__module__):
            self.functions.append(function)
        return code.describe_function(function, self.outside)

    def _is_flat(self, items: Any) -> bool:
        """Plain values are encoded all at once."""
        kinds = set(map(type, items))
        flat = kinds <= PLAIN
        if flat and str in kinds and self._follow_paths:
            self.outside.hold(items)
        return flat

    def _sequence(self, items: list[object] | tuple[object, ...]) -> Node:
        return Node(("flat", items)) if self._is_flat(items) else Node((type(items).__name__,), items)

    def _dict(self, mapping: dict[object, object]) -> Node:
        if not self._is_flat(mapping):
            return Node(("pairs",), [list(mapping), list(mapping.values())])
        values = list(mapping.values())
        return Node(("flat", mapping)) if self._is_flat(values) else Node(("dict", list(mapping)), values)

    def _set(self, items: set[object] | frozenset[object]) -> Node:
        if self._is_flat(items):
            return Node(("flat set", type(items).__name__, sum(map(xxh3_128_intdigest, map(encode, items)))))
        return Node((type(items).__name__,), sorted(items, key=_outline), ordered=False)

    def _path(self, path: PurePath) -> Node:
        self.outside.hold_path(str(path))
        return Node(("path", str(path)), [type(path)])

    def _builtin(self, function: Any) -> Node:
        owner, name = function.__self__, function.__name__
        if exported := code.describe_global(function, name, self.outside):
            return exported
        if isinstance(owner, type):
            return Node(("class method",), [owner, self.outside.library("builtins", function.__qualname__)])
        if owner is None:
            return self.outside.library(function.__module__ or "builtins", function.__qualname__)
        return Node(("method", name), [owner])

    def _tokenizer(self, tokenizer: Any) -> Node:
        state, overwritten = tokenizer_state(tokenizer)
        self.backends.append(overwritten)
        # Its files have been read, and its words are not paths.
        return Node(("sealed", digest(state, follow_paths=False)), [type(tokenizer)])

    def _reduced(self, value: Any) -> Node:
        reduce = copyreg.dispatch_table.get(type(value))
        recipe: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(recipe, str):
            return self._global(value, recipe)
        padded: list[Any] = [*recipe, *[None] * (6 - len(recipe))]
        make, arguments, state, items, pairs, *setter = padded
        if is_users(type(value).__module__):  # Its methods also see what it leaves out of a pickle.
            setter.append(_named(object.__getstate__(value)))
        parts = [type(value), make, arguments, _named(state), list(items or ()), list(pairs or ()), *setter]
        return Node(("object",), parts)

    def _global(self, value: Any, name: str) -> Node:
        if exported := code.describe_global(value, name, self.outside):
            return exported
        if hasattr(value, "__wrapped__") or isinstance(value, typing.NewType):
            return Node(("wrapper", name), [type(value), vars(value)])
        module = pickle.whichmodule(value, name)  # type: ignore[attr-defined]
        if module == "__main__" or not code.is_exported(value, module, name):
            raise Unstable(name)
        return self.outside.library(module, name)


def _limits(variable: typing.TypeVar) -> tuple[Any, ...]:
    return variable.evaluate_bound, variable.evaluate_constraints, variable.evaluate_default


def _evaluated(evaluate: Any) -> object:
    return evaluate and call_evaluate_function(evaluate, Format.FORWARDREF)


def _named(state: object) -> object:
    return code.attributes(state) if type(state) is dict and all(type(name) is str for name in state) else state


def _own(value: Any) -> Node:
    if (answer := value.__loadstone_fingerprint__()) is None:
        raise Unstable(type(value).__name__)
    return Node(("own", type(value).__name__), [answer])


def _member(member: Enum) -> Node:
    extras = {name: value for name, value in vars(member).items() if not name.endswith("_")}
    return Node(("member", member.name), [type(member), member.value, code.attributes(extras)])


def _stream(stream: Any) -> Node:
    """What is only written to decides no value. What is read is used up, which a cache hit would not do."""
    if stream in (sys.stdout, sys.stderr) or (isinstance(stream, io.IOBase) and not stream.readable()):
        return Node(("output",))
    raise Unstable(type(stream).__name__)


def _outline(value: object) -> bytes:
    """A sort key that makes the way into a cycle through a set the same under any hash seed."""
    parts = value if isinstance(value, tuple) else [value, *getattr(value, "__dict__", {}).values()]
    return encode([part if type(part) in PLAIN else type(part).__name__ for part in parts])
