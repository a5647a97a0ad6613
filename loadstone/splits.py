"""Split expressions, such as `train[:10%]+test`, and the rows that they stand for."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from loadstone.errors import UsageError, brief

ALL = "all"
ROUNDINGS = ("closest", "pct1_dropremainder")

_BOUND = r"\s*(?:(-?\d[\d_]{0,30})\s*(%?))?\s*"
_SLICE = rf"\s*(\w[\w.-]*)\s*(?:\[{_BOUND}:{_BOUND}\](?:\((\w+)\))?)?\s*"


class NamedSplit(str):
    """A split's name."""


class Split(NamedSplit):
    """The customary split names."""

    TRAIN = NamedSplit("train")
    VALIDATION = NamedSplit("validation")
    TEST = NamedSplit("test")
    ALL = NamedSplit(ALL)


class Slice(NamedTuple):
    """One term of a split expression."""

    name: str
    start: int | None = None
    stop: int | None = None
    percent: bool = False
    rounding: str = ROUNDINGS[0]

    def rows(self, count: int) -> range:
        """The rows that this takes of a split with `count` of them."""
        if not self.percent:
            return range(count)[self.start : self.stop]
        if self.rounding == "pct1_dropremainder" and count < 100:
            raise UsageError(f"{self} needs a split of at least 100 rows, but {self.name!r} has {count}.")

        def row(percent: int | None) -> int | None:
            if percent is None:
                return None
            return round(percent * count / 100) if self.rounding == "closest" else percent * math.trunc(count / 100)

        return range(count)[row(self.start) : row(self.stop)]

    def __str__(self) -> str:
        if self.start is None and self.stop is None:
            return self.name
        start, stop = ("" if bound is None else f"{bound}{'%' * self.percent}" for bound in (self.start, self.stop))
        return f"{self.name}[{start}:{stop}]" + (f"({self.rounding})" if self.rounding != ROUNDINGS[0] else "")


def parse_split(expression: str) -> tuple[Slice, ...]:
    return tuple(_parse_slice(term, expression) for term in expression.split("+"))


def _parse_slice(term: str, expression: str) -> Slice:
    def invalid(advice: str) -> UsageError:
        return UsageError(f"Invalid split {brief(expression)}. {advice}")

    # Runs of spaces are folded first, to keep the match linear.
    if not (match := re.fullmatch(_SLICE, " ".join(term.split()))):
        raise invalid("Write a name, and perhaps a slice in whole rows or percents: train, train[:100], a[10%:]+b.")
    name, start, start_unit, stop, stop_unit, rounding = match.groups()
    if start and stop and start_unit != stop_unit:
        raise invalid("Give both bounds in rows, or both in percent.")
    percent = bool(start_unit or stop_unit)
    bounds = [None if bound is None else int(bound.replace("_", "")) for bound in (start, stop)]
    if percent and any(abs(bound or 0) > 100 for bound in bounds):
        raise invalid("A percentage lies between -100 and 100.")
    if rounding and (rounding not in ROUNDINGS or not percent):
        raise invalid(f"Only a slice in percent has a rounding, which is {' or '.join(ROUNDINGS)}.")
    return Slice(name, bounds[0], bounds[1], percent, rounding or ROUNDINGS[0])


def count_rows(expression: str, rows: Mapping[str, int | None]) -> int | None:
    """How many rows an expression has, if the counts that it needs are known."""
    total = 0
    for term in expand_all(parse_split(expression), rows):
        if (count := rows.get(term.name)) is None:
            return None
        total += len(term.rows(count))
    return total


def expand_all(terms: Iterable[Slice], names: Iterable[str]) -> list[Slice]:
    """The terms, with every name in place of a plain `all`."""
    names = list(names)
    stands_for_all = None if ALL in names else Slice(ALL)
    return [each for term in terms for each in (map(Slice, names) if term == stands_for_all else [term])]


class ReadInstruction:
    """A split expression built from its pieces: `ReadInstruction("train", to=10, unit="%")`. Add them with `+`."""

    def __init__(
        self,
        split_name: str,
        rounding: str | None = None,
        from_: int | None = None,
        to: int | None = None,
        unit: str | None = None,
    ) -> None:
        if unit not in (None, "abs", "%"):
            raise UsageError(f"unit is 'abs' or '%', not {unit!r}.")
        self._terms = parse_split(str(Slice(str(split_name), from_, to, unit == "%", rounding or ROUNDINGS[0])))

    @classmethod
    def from_spec(cls, spec: str) -> ReadInstruction:
        instruction = cls.__new__(cls)
        instruction._terms = parse_split(str(spec))
        return instruction

    def to_spec(self) -> str:
        return "+".join(map(str, self._terms))

    __str__ = to_spec

    def __add__(self, other: ReadInstruction) -> ReadInstruction:
        return self.from_spec(f"{self}+{other}")

    def __repr__(self) -> str:
        return f"ReadInstruction.from_spec({self.to_spec()!r})"
