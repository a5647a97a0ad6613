"""Work out which rows of which parts a split expression stands for, building no more parts than that takes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loadstone.errors import UsageError, close_matches, suggest
from loadstone.plan import Plan
from loadstone.prepare.build import Prepared, Preparer
from loadstone.splits import Slice, expand_all, parse_split

# Without workers to keep busy, a head builds at most one needless part for this many that it needs.
CAUTION = 16


class Piece(NamedTuple):
    """Some rows of a part, or all."""

    source: str
    part: int
    rows: range | None = None


class UnknownSplitError(UsageError):
    nearest: str
    """The split that was most likely meant."""


def terms_of(plan: Plan, expression: str) -> list[Slice]:
    """The terms of a user's expression, each the name of a split that exists."""
    terms = expand_all(parse_split(expression), plan.splits)
    for term in terms:
        if term.name not in plan.splits:
            hint = suggest(term.name, plan.splits)
            error = UnknownSplitError(f"{plan.info.dataset_name} has no split {term.name!r}. {hint}")
            error.nearest = next(iter(close_matches(term.name, plan.splits) or plan.splits))
            raise error
    return terms


class Selector:
    def __init__(self, preparer: Preparer) -> None:
        self._preparer, self._plan = preparer, preparer.plan
        self._counts: dict[tuple[str, int], int] = {}

    def select(self, expressions: Sequence[str]) -> tuple[list[list[Piece]], dict[str, Prepared]]:
        """The pieces of each expression, and the sources that hold them."""
        requests = [terms_of(self._plan, expression) for expression in expressions]
        selections = [[piece for term in terms for piece in self._of_split(term)] for terms in requests]
        return selections, self._prepare(piece for pieces in selections for piece in pieces)

    def _of_split(self, term: Slice) -> list[Piece]:
        pieces = []
        for inner in expand_all(parse_split(self._plan.splits[term.name]), self._plan.sources):
            parts = range(len(self._plan.sources[inner.name].parts))
            pieces += self._cut([Piece(inner.name, at) for at in parts], inner)
        return self._cut(pieces, term)

    def _cut(self, pieces: list[Piece], term: Slice) -> list[Piece]:
        if term.start is None and term.stop is None:
            return pieces
        is_head = not term.percent and term.stop is not None and min(term.start or 0, term.stop) >= 0
        if is_head and self._preparer.can_skip and len(pieces) > 1:
            wanted = range(term.start or 0, term.stop or 0)
        else:
            self._prepare(piece for piece in pieces if self._known_rows(piece) is None)
            wanted = term.rows(sum(len(self._rows(piece)) for piece in pieces))
        kept, first = [], 0
        for at, piece in enumerate(pieces):
            if first >= wanted.stop:
                break
            if self._known_rows(piece) is None:
                self._count(pieces[at : at + self._stride(at, first, wanted.stop)])
            rows = self._rows(piece)
            if chosen := rows[max(wanted.start - first, 0) : wanted.stop - first]:
                kept.append(piece._replace(rows=chosen))
            first += len(rows)
        # Even no rows have columns, which a part must tell.
        return kept or [piece._replace(rows=range(0)) for piece in pieces[:1]]

    def _known_rows(self, piece: Piece) -> range | None:
        if piece.rows is not None:
            return piece.rows
        source = self._plan.sources[piece.source]
        locked = source.rows if len(source.parts) == 1 else source.parts[piece.part].rows
        count = self._counts.get(piece[:2], locked)
        return None if count is None else range(count)

    def _rows(self, piece: Piece) -> range:
        rows = self._known_rows(piece)
        assert rows is not None
        return rows

    def _stride(self, parts: int, rows: int, wanted: int) -> int:
        """How many more parts to build at once, after `parts` gave `rows`. Parts may grow, so the guess is bounded."""
        likely = (wanted - rows) * parts // max(rows, 1)
        return max(1, min(likely, parts if self._preparer.parallel else parts // CAUTION))

    def _count(self, pieces: Sequence[Piece]) -> None:
        """Count the first of these, and the others of its source."""
        name = pieces[0].source
        parts = [piece.part for piece in pieces if piece.source == name and self._known_rows(piece) is None]
        self._counts |= {(name, at): rows for at, rows in self._preparer.count(name, parts).items()}

    def _prepare(self, pieces: Iterable[Piece]) -> dict[str, Prepared]:
        wanted: dict[str, list[int]] = {}
        for piece in pieces:
            wanted.setdefault(piece.source, []).append(piece.part)
        sources = self._preparer.prepare(wanted) if wanted else {}
        for name, prepared in sources.items():
            self._counts |= {(name, at): rows for at, rows in zip(prepared.parts, prepared.part_rows, strict=True)}
        return sources
