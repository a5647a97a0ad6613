"""What a piece of code takes from outside itself, read from its bytecode."""

import dis
import re
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_FROM_DICT_OR_DEREF"}
_NOISE = {"EXTENDED_ARG", "PUSH_NULL", "NOP", "NOT_TAKEN"}
_ONE_OPERAND = (("BINARY_SUBSCR", None), ("DIVIDE", None), ("CALL", 1))
_WRITE_MODE = re.compile("[bt]?[wax][bt]?")
_WRITE_METHODS = {"write_text", "write_bytes", "touch"}


class Step(NamedTuple):
    op: str
    value: object


class Use(NamedTuple):
    """One mention of a name, such as `os.environ.get("HOME")`."""

    scope: str
    """ "global", "closure", or "import" for a module that the code imports itself."""
    name: str
    """For a relative import, this starts with dots."""
    attributes: tuple[str, ...]
    literal: str | None = None
    """The first argument, the subscript or what follows `/`, if it is a string constant."""
    bare_call: bool = False
    """Whether it is called with no argument."""
    written: bool = False
    """Whether it only names a file to write."""


class Reads(NamedTuple):
    uses: tuple[Use, ...]
    imports: tuple[str, ...]
    texts: tuple[str, ...]
    """The string constants, less those that are only a subscript or a file to write."""
    names: frozenset[str]
    """Every global and attribute that is named."""


@lru_cache(4096)
def reads(code: CodeType) -> Reads:
    """What `code`, and the code nested in it, refers to."""
    bodies = [(body, free, steps_of(body)) for body, free in _nested(code, frozenset(code.co_freevars))]
    bindings = [binding for *_, steps in bodies for binding in _bindings(steps)]
    uses, texts = [], []
    for _, free, steps in bodies:
        for at, (op, value) in enumerate(steps):
            if op == "LOAD_CONST":
                if not _is_written(steps, at, at + 1) and steps[at + 1].op != "BINARY_SUBSCR":
                    texts += _texts(value)
            elif isinstance(value, str) and (op in _GLOBAL_LOADS | _CELL_LOADS or op.startswith("LOAD_FAST")):
                if op in _GLOBAL_LOADS or value in free:
                    uses.append(_use(steps, at, "global" if op in _GLOBAL_LOADS else "closure", value, ()))
                uses += [_use(steps, at, "import", root, path) for name, _, root, path in bindings if name == value]
    # What a class body imports is reached as an attribute, and not by its name.
    used = {use.name for use in uses if use.scope == "import"}
    uses += [Use("import", root, path) for _, _, root, path in bindings if root not in used]
    return Reads(
        tuple(dict.fromkeys(uses)),
        tuple(dict.fromkeys(module for _, module, _, _ in bindings)),
        tuple(dict.fromkeys(texts)),
        frozenset(name for body, *_ in bodies for name in body.co_names),
    )


def _nested(code: CodeType, free: frozenset[str]) -> Iterator[tuple[CodeType, frozenset[str]]]:
    """Each body, with those of its variables that are in the outermost function's closure."""
    yield code, free
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant, free.intersection(constant.co_freevars))


def steps_of(code: CodeType, labels: bool = False) -> list[Step]:
    """The instructions, with the special forms of some made plain, and padded so that looking ahead is safe.

    With `labels`, a LABEL comes before each instruction that is jumped to.
    """
    steps = []
    for instruction in dis.get_instructions(code):
        op, value = instruction.opname, instruction.argval
        if labels and instruction.is_jump_target:
            steps.append(Step("LABEL", None))
        if op in ("LOAD_COMMON_CONSTANT", "LOAD_SMALL_INT"):
            steps.append(Step("LOAD_CONST", value))
        elif op == "BINARY_OP" and instruction.argrepr == "[]":
            steps.append(Step("BINARY_SUBSCR", None))
        elif op == "BINARY_OP" and instruction.argrepr == "/":
            steps.append(Step("DIVIDE", None))
        elif "_FAST" in op and isinstance(value, tuple):
            steps += map(Step, re.findall("(?:LOAD|STORE)_FAST", op), value, strict=True)
        elif op not in _NOISE:
            steps.append(Step(op, value))
    return steps + [Step("", None)] * 4


def _bindings(steps: list[Step]) -> Iterator[tuple[object, str, str, tuple[str, ...]]]:
    """For each imported variable: its name, the module imported, and the module and attributes that it stands for."""
    for at, (op, name) in enumerate(steps):
        if op != "IMPORT_NAME":
            continue
        level, members = steps[at - 2].value, steps[at - 1].value
        assert isinstance(level, int)
        module = "." * level + str(name)
        stored = (step.value for step in steps[at:] if step.op.startswith("STORE_"))
        if isinstance(members, tuple):
            yield from (
                (variable, module, module, (member,)) for member, variable in zip(members, stored, strict=False)
            )
        else:
            # `import a.b` binds `a`, and `import a.b as c` binds `a.b`.
            yield next(stored), module, module if steps[at + 1].op == "IMPORT_FROM" else module.partition(".")[0], ()


def _use(steps: list[Step], start: int, scope: str, name: str, attributes: tuple[str, ...]) -> Use:
    end = start + 1
    while steps[end].op == "LOAD_ATTR":
        attributes += (str(steps[end].value),)
        end += 1
    first, second, third = steps[end : end + 3]
    whole = second in _ONE_OPERAND or (second.op == "LOAD_CONST" and third == ("CALL", 2))
    literal = first.value if first.op == "LOAD_CONST" and isinstance(first.value, str) and whole else None
    written = (
        _is_written(steps, start, end + 2 * (literal is not None))
        or (attributes == ("open",) and _is_write_mode(first))
        or (len(attributes) == 1 and attributes[0] in _WRITE_METHODS)
    )
    return Use(scope, name, attributes, literal, first == ("CALL", 0), written)


def _is_written(steps: list[Step], start: int, end: int) -> bool:
    """Whether these steps are the `path` of `open(path, "w")`."""
    return steps[start - 1] == ("LOAD_GLOBAL", "open") and _is_write_mode(steps[end])


def _is_write_mode(step: Step) -> bool:
    return step.op == "LOAD_CONST" and isinstance(step.value, str) and bool(_WRITE_MODE.fullmatch(step.value))


def _texts(constant: object) -> list[str]:
    if isinstance(constant, tuple | frozenset):
        return [text for item in constant for text in _texts(item)]
    return [constant] if isinstance(constant, str) else []
