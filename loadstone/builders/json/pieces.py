"""Cut a file between its records. A container too large for one block is entered rather than read whole."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from loadstone.builders.common.blocks import Block, open_utf8
from loadstone.builders.json.cursor import Cursor
from loadstone.builders.json.decode import decode, enclosed
from loadstone.builders.json.fields import Route
from loadstone.builders.json.scan import Positions
from loadstone.builders.json.source import Source


class Piece(NamedTuple):
    """Whole values that are records, or hold some at the end of `route`."""

    block: Block
    route: Route
    commas: Positions | None = None
    """What separates the values, if they are elements of an array."""
    depth: int = 0
    large: bool = False
    """Whether it is one value, too large for a block."""


def pieces_of(source: Source) -> Iterator[Piece]:
    with ExitStack() as streams:
        yield from _Cutter(source, streams).pieces()


def is_one_document(source: Source) -> bool:
    with open_utf8(source.file, source.encoding) as stream:
        cursor = Cursor(source, stream)
        cursor.skip()
        return not cursor.peek()


class _Cutter:
    def __init__(self, source: Source, streams: ExitStack) -> None:
        self.source = source
        self.streams = streams
        self.cursor = self._open()
        self.scouts: dict[str, Cursor] = {}

    def _open(self) -> Cursor:
        return Cursor(self.source, self.streams.enter_context(open_utf8(self.source.file, self.source.encoding)))

    def _scout(self, path: str = "") -> Cursor:
        """A second cursor, brought here. Each step of `field` has one, so the file is read once more for each step."""
        if path not in self.scouts:
            self.scouts[path] = self._open()
        self.scouts[path].skip_to(self.cursor.offset)
        return self.scouts[path]

    def pieces(self) -> Iterator[Piece]:
        cursor, source, route = self.cursor, self.source, Route(self.source.field, {})
        if cursor.peek() == b"[" and not source.lines:
            yield from self._elements(route)
            if source.lines is None and not source.field and cursor.peek() == b"[":
                raise source.error(
                    cursor.offset,
                    "a second array starts here. Set lines=True to make each array one row, "
                    "or lines=False to make each of their elements one.",
                )
        while cursor.peek():
            if block := cursor.values():
                yield Piece(block, route)
            elif source.lines is False and cursor.peek() == b"[":
                yield from self._elements(route)
            else:
                yield from self._large(route)

    def _elements(self, route: Route) -> Iterator[Piece]:
        route = route._replace(listed=True)
        for run in self.cursor.children():
            if run:
                yield Piece(run.block, route, run.commas, self.cursor.depth)
            else:
                yield from self._large(route)

    def _large(self, route: Route) -> Iterator[Piece]:
        opener = self.cursor.peek()
        if route.path and opener == b"[":
            yield from self._elements(route)
        elif route.path and opener == b"{":
            yield from self._members(route)
        else:
            yield Piece(self.cursor.text(self._scout), route, depth=self.cursor.depth, large=True)

    def _members(self, route: Route) -> Iterator[Piece]:
        """The records under the one member of a large object that `route` goes through."""
        cursor, start = self.cursor, self.cursor.offset
        ahead = self._survey(route) if self.source.inherit or "." in route.path else {}
        key = route.key_among(ahead) or route.path
        onward = route.through(key, ahead, self.source.inherit)
        found, others = False, dict[str, None]()
        for run in cursor.children():
            block = run and enclosed(run.block, b"{}")
            names = decode(self.source, block, cursor.depth - 1)[0] if block else [cursor.key()]
            if key not in names:
                others = others if len(others) > 1000 else others | dict.fromkeys(names)
                if not block:
                    cursor.skip()
                continue
            if found:
                raise self.source.error(cursor.offset - 1, f"the key {key!r}, which `field` names, comes twice.")
            found = True
            if block:
                yield Piece(block, route._replace(inherited=onward.inherited), depth=cursor.depth - 1)
            else:
                yield from self._elements(onward) if cursor.peek() == b"[" else self._large(onward)
        if not found:
            raise self.source.error(start, route.missing(others))

    def _survey(self, route: Route) -> dict[str, Any]:
        """Look ahead through an object, whose inherited or better-fitting keys may come after its records."""
        scout, inherit = self._scout(route.path), self.source.inherit
        ahead: dict[str, Any] = {}
        for run in scout.children():
            if run:
                members = decode(self.source, enclosed(run.block, b"{}"))[0]
            elif (key := scout.key()) in inherit:
                members = {key: scout.value()}
            else:
                scout.skip()
                members = {key: None}
            ahead |= {key: value for key, value in members.items() if key in inherit or route.path.startswith(key)}
        return ahead
