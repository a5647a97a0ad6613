"""Read from a function's bytecode how it uses its row, so that simple functions get simpler, quicker arguments.

Code that is not understood here just gets the full ones.
"""

import re
from collections import defaultdict
from functools import lru_cache
from types import CellType, CodeType, FunctionType
from typing import NamedTuple

from loadstone.tasks.bytecode import Step, reads, steps_of

_INTROSPECTION = {"locals", "vars", "eval", "exec", "breakpoint", "set_trace", "_getframe", "currentframe", "super"}
# What may stand between a value and the loop over it.
_LOOP_SETUP = {
    "BUILD_LIST", "BUILD_MAP", "BUILD_SET", "GET_ITER", "LABEL", "LOAD_FAST_AND_CLEAR", "POP_TOP", "RESUME",
    "RETURN_GENERATOR", "SWAP",
}  # fmt: skip
# Nothing that these name changes its arguments.
_READING_BUILTINS = frozenset({
    "abs", "all", "any", "bool", "dict", "enumerate", "float", "int", "isinstance", "len", "list", "max", "min",
    "range", "round", "set", "sorted", "str", "sum", "tuple", "zip",
})  # fmt: skip
_READING_METHODS = frozenset({"get", "items", "keys", "values", *(name for name in dir(str) if name[0] != "_")})
_CHANGES = re.compile(r"(STORE|DELETE)_(?!FAST|DEREF).*|IMPORT_NAME|LOAD_BUILD_CLASS").fullmatch
_FIRST_IN_PLACE_OPERATOR = 13
_PLAIN = (str, int, float)


class Usage(NamedTuple):
    measured: frozenset[str] = frozenset()
    """The columns of which only lengths are wanted, as in `len(row["input_ids"]) <= 512`."""
    sole_column: str | None = None
    """Set if looking up this one column is all that is done with the row."""
    dumped: bool = False
    """Whether the row goes to a JSON encoder, which takes nothing but a real dict."""


def usage_of(function: object, input_columns: tuple[str, ...] | None, batched: bool) -> Usage:
    if not isinstance(function, FunctionType) or function.__globals__.get("len", len) is not len:
        return Usage()
    return _usage(function.__code__, input_columns, batched)


@lru_cache(256)
def _usage(code: CodeType, input_columns: tuple[str, ...] | None, batched: bool) -> Usage:
    count = len(input_columns) if input_columns else 1
    parameters = code.co_varnames[:count]
    if code.co_argcount < count or not all(_is_plain(code, name) for name in parameters):
        return Usage()
    steps = steps_of(code, labels=True)
    uses: dict[str, list[bool]] = defaultdict(list)
    only_looks_up = not input_columns
    for place, parameter in enumerate(parameters):
        for at in _loads(steps, parameter):
            key, use = steps[at + 1 : at + 3]
            if input_columns:
                column, end = input_columns[place], at + 1
            elif key.op == "LOAD_CONST" and isinstance(key.value, str) and use.op in ("BINARY_SUBSCR", "STORE_SUBSCR"):
                column, end = key.value, at + 3
                only_looks_up &= use.op == "BINARY_SUBSCR"
            elif key.op == "RETURN_VALUE":
                only_looks_up = False
                continue
            else:
                return Usage(dumped=any(_is_dumped(steps, at) for at in _loads(steps, parameter)))
            uses[column].append(_measures_each(code, steps, at, end) if batched else _is_measured(steps, at, end))
    measured = frozenset(column for column, measuring in uses.items() if all(measuring))
    return Usage(measured, next(iter(uses)) if only_looks_up and len(uses) == 1 else None)


def only_reads(function: object) -> bool:
    """Whether it cannot change a value in place, so that nothing need be kept to notice that."""
    if not isinstance(function, FunctionType) or function.__defaults__ or function.__kwdefaults__:
        return False
    if not _changes_nothing(function.__code__) or not all(map(_holds_plain, function.__closure__ or ())):
        return False
    known = function.__globals__
    return all(
        type(known[use.name]) in _PLAIN if use.name in known else use.name in _READING_BUILTINS
        for use in reads(function.__code__).uses
        if use.scope != "closure"
    )


def _holds_plain(cell: CellType) -> bool:
    try:
        return type(cell.cell_contents) in _PLAIN
    except ValueError:  # Not assigned yet.
        return False


@lru_cache(256)
def _changes_nothing(code: CodeType) -> bool:
    return not any(
        _CHANGES(op)
        or (op == "LOAD_ATTR" and value not in _READING_METHODS)
        or (op == "BINARY_OP" and value not in range(_FIRST_IN_PLACE_OPERATOR))
        or (isinstance(value, CodeType) and not _changes_nothing(value))
        for op, value in steps_of(code)
    )


def _is_plain(code: CodeType, variable: object) -> bool:
    """Whether this code's own instructions are the only way to the variable."""
    return variable not in code.co_cellvars and _INTROSPECTION.isdisjoint(code.co_names)


def _loads(steps: list[Step], variable: object) -> list[int]:
    return [
        at
        for at, (op, name) in enumerate(steps)
        if op.startswith("LOAD_FAST") and op != "LOAD_FAST_AND_CLEAR" and name == variable
    ]


def _is_dumped(steps: list[Step], at: int) -> bool:
    is_whole = steps[at + 1].op != "LOAD_ATTR" and steps[at + 2].op != "BINARY_SUBSCR"
    return is_whole and steps[at - 1].value in ("dump", "dumps")


def _is_measured(steps: list[Step], start: int, end: int) -> bool:
    """Whether these steps are the argument of `len`."""
    return (
        steps[start - 1] == ("LOAD_GLOBAL", "len") and steps[end] == ("CALL", 1) and steps[end - 1].op != "STORE_SUBSCR"
    )


def _measures_each(code: CodeType, steps: list[Step], start: int, end: int) -> bool:
    """Whether these steps are looped over, by a variable that only ever goes to `len`."""
    if steps[end - 1].op == "STORE_SUBSCR":
        return False
    if steps[start - 1].op == "MAKE_FUNCTION" and isinstance(body := steps[start - 2].value, CodeType):
        if next(step for step in steps[end:] if step.op != "GET_ITER") != ("CALL", 0):
            return False
        code, steps = body, steps_of(body, labels=True)  # A generator expression, which loops over its argument.
        end = next(iter(_loads(steps, ".0")), len(steps) - 4) + 1
    loop, store, *_ = (step for step in steps[end:] if step.op not in _LOOP_SETUP)
    is_loop = (loop.op, store.op) == ("FOR_ITER", "STORE_FAST") and _is_plain(code, store.value)
    return is_loop and all(_is_measured(steps, at, at + 1) for at in _loads(steps, store.value))
