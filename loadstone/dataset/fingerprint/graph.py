"""Hash a graph of objects by its contents, in linear time and without recursion."""

import marshal
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from xxhash import xxh3_128_digest

PLAIN = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
# An object can make up new parts each time that it is asked for them.
MAX_DEPTH = 1_000_000


class Unstable(Exception):
    """The value depends on something that a fingerprint cannot capture."""


class Node(NamedTuple):
    """An object, as a `label` of plain values and built-in containers of them, and the objects that it holds."""

    label: tuple[Any, ...]
    children: Iterable[object] = ()
    ordered: bool = True


def encode(plain: Any) -> bytes:
    """Version 2 knows neither shared references nor interning, and it sorts sets."""
    return marshal.dumps(plain, 2)


class _Visit:
    __slots__ = ("children", "earliest", "label", "ordered", "position", "tokens")

    def __init__(self, node: Node, position: int) -> None:
        self.label = encode(node.label)
        self.children: Iterator[object] = iter(node.children)
        self.ordered = node.ordered
        self.tokens: list[bytes] = []
        self.position = self.earliest = position

    def digest(self) -> bytes:
        return xxh3_128_digest(self.label + b"".join(self.tokens if self.ordered else sorted(self.tokens)))


def hash_graph(root: object, describe: Callable[[Any], Node], on_text: Callable[[str], None]) -> bytes:
    """An object stands for the hash of its contents, so being shared or copied makes no difference.

    Objects on a cycle, found as in Tarjan's algorithm, refer to each other by their distance on its stack instead.
    """
    known: dict[int, bytes | int] = {}
    unsettled = [0]
    alive = []  # An id is only unique while its object lives.
    path = [_Visit(Node((), (root,)), 0)]
    while True:
        visit = path[-1]
        for child in visit.children:
            if type(child) in PLAIN:
                visit.tokens.append(encode(child))
                if type(child) is str:
                    on_text(child)
            elif (seen := known.get(id(child))) is None:
                if len(path) > MAX_DEPTH:
                    raise Unstable("endless nesting")
                alive.append(child)
                known[id(child)] = len(unsettled)
                path.append(_Visit(child if type(child) is Node else describe(child), len(unsettled)))
                unsettled.append(id(child))
                break
            elif isinstance(seen, bytes):
                visit.tokens.append(seen)
            else:
                visit.tokens.append(b"\1" + encode(visit.position - seen))
                visit.earliest = min(visit.earliest, seen)
        else:
            digest = path.pop().digest()
            if not path:
                return digest
            parent = path[-1]
            if visit.earliest < visit.position:
                parent.tokens.append(b"\2" + digest + encode(visit.position - parent.position))
                parent.earliest = min(parent.earliest, visit.earliest)
            else:
                for offset, member in enumerate(unsettled[visit.position :]):
                    known[member] = b"\0" + digest + encode(offset)
                del unsettled[visit.position :]
                parent.tokens.append(b"\0" + digest + encode(0))
