"""Follow `field` through parsed values to the records, gathering what they inherit."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loadstone.errors import brief, suggest


class Route(NamedTuple):
    """How far along `field` some values are."""

    path: str
    """What is left to follow. Empty once the values are records."""
    inherited: Mapping[str, Any]
    listed: bool = False
    """Whether the way here led through a list."""

    def key_among(self, keys: Container[str]) -> str | None:
        """The key to follow: the longest that fits, so that a key with a dot in it wins."""
        key = self.path
        while key not in keys:
            key, dot, _ = key.rpartition(".")
            if not dot:
                return None
        return key

    def through(self, key: str, members: Mapping[str, Any], inherit: Sequence[str]) -> Route:
        own = {name: members[name] for name in inherit if name in members and name != key}
        return Route(self.path[len(key) + 1 :], {**self.inherited, **own} if own else self.inherited, self.listed)

    def missing(self, keys: Iterable[str]) -> str:
        key = self.path.partition(".")[0]
        return f"`field` names the key {key!r}, which this object lacks. {suggest(key, keys)}"


class Stray(Exception):
    """A value that cannot be, or lead to, a record. The caller knows where it stands."""

    def __init__(self, values: list[Any], index: int, message: str) -> None:
        super().__init__(message)
        self.values, self.index = values, index


class Group(NamedTuple):
    """Records that inherit the same values."""

    records: list[Any]
    inherited: Mapping[str, Any]


def groups_in(values: list[Any], route: Route, inherit: Sequence[str], is_alone: Callable[[], bool]) -> Iterator[Group]:
    """The records that `route` leads to. `is_alone` tells whether the file is a single document."""
    if not route.path:
        yield Group(values, route.inherited)
        return
    for index, value in enumerate(values):
        if isinstance(value, list):
            yield from groups_in(value, route._replace(listed=True), inherit, is_alone)
        elif isinstance(value, dict):
            if (key := route.key_among(value)) is None:
                raise Stray(values, index, route.missing(value))
            onward, child = route.through(key, value, inherit), value[key]
            if onward.path:
                yield from groups_in([child], onward, inherit, is_alone)
            elif child is not None:
                yield Group(records_of(child, onward, is_alone), onward.inherited)
        elif value is not None:
            raise Stray(values, index, f"`field` expects an object with the key {route.path!r}, not {brief(value)}.")


def records_of(value: Any, route: Route, is_alone: Callable[[], bool]) -> list[Any]:
    """The records in the value that `field` names: a list of them, a table stored by column, or just one."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict) and not route.listed:
        lengths = {len(column) if isinstance(column, list) else None for column in value.values()}
        if len(lengths) == 1 and None not in lengths and is_alone():
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [value]
