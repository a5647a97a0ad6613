"""A spec's YAML as lists, dicts and text, with the place of each. No scalar gets a type here."""

from collections.abc import Iterator
from typing import Any

import yaml

from loadstone.registry.problems import InvalidSpecError, Problem

MAX_DEPTH = 40
MAX_VALUES = 50_000
MAX_PROBLEMS = 100
MAX_EXPANDED_CHARACTERS = 8_000_000

KeyPath = tuple[str | int, ...]
Place = tuple[int, int]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Plain(str):
    """A scalar without quotes, which a schema may take for a number, a boolean or null."""


class Document:
    """A parsed file, and the problems found in it so far."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.faulty: set[KeyPath] = set()
        self._problems: dict[tuple[Place, str], None] = {}
        self._keys: dict[KeyPath, Place] = {}
        self._values: dict[KeyPath, Place] = {(): (1, 1)}
        self._value_count = self._expanded = 0
        self.root = self._parse(content)

    def report(self, path: KeyPath, message: str, *, key: bool = False) -> None:
        """Note a problem with the value at `path`, or with its key."""
        self.faulty.add(path)
        while path not in self._values:
            path = path[:-1]
        self._note(self._keys[path] if key and path in self._keys else self._values[path], message)

    def expand(self, characters: int) -> None:
        """Count text that is about to be checked again, for another config or another choice."""
        self._expanded += characters
        if self._expanded > MAX_EXPANDED_CHARACTERS:
            limit = f"over {MAX_EXPANDED_CHARACTERS:,} characters, the limit"
            self._stop(
                (1, 1),
                f"Written out for each config, choice and numbered file, this spec has {limit}. Split it into several.",
            )

    def is_sound(self, path: KeyPath) -> bool:
        """Whether nothing at or under `path` has been reported."""
        return not any(fault[: len(path)] == path for fault in self.faulty)

    def raise_problems(self) -> None:
        if self._problems:
            raise InvalidSpecError([Problem(self.path, *place, message) for place, message in sorted(self._problems)])

    def _note(self, place: Place, message: str) -> None:
        self._problems[place, message] = None
        if len(self._problems) >= MAX_PROBLEMS:
            self._stop(max(self._problems)[0], f"Stopped after {MAX_PROBLEMS} problems. Fix them to see any others.")

    def _stop(self, place: Place, message: str) -> None:
        self._problems[place, message] = None
        self.raise_problems()

    def _parse(self, content: bytes) -> Any:
        documents: list[Any] = []
        try:
            events = yaml.parse(content, _LOADER)
            for event in events:
                if isinstance(event, yaml.DocumentStartEvent):
                    if documents:
                        self._stop(_place(event.start_mark), "A spec is one YAML document. Remove this `---`.")
                    documents.append(self._value(next(events), events, ()))
        except yaml.MarkedYAMLError as error:
            self._stop(_place(error.problem_mark), _explain(error, content))
        except yaml.reader.ReaderError as error:
            before = content[: error.position].split(b"\n")
            self._stop((len(before), len(before[-1]) + 1), f"Unreadable text ({error.reason}). Save the spec as UTF-8.")
        if not documents:
            self._stop((1, 1), "The spec is empty. It needs name, version, builder and files.")
        return documents[0]

    def _value(self, event: Any, events: Iterator[Any], path: KeyPath) -> Any:
        place = self._values[path] = _place(event.start_mark)
        if len(path) > MAX_DEPTH:
            self._stop(place, f"A spec may nest {MAX_DEPTH} levels deep, and this goes deeper.")
        self._value_count += 1
        if self._value_count > MAX_VALUES:
            self._stop(place, f"A spec may have {MAX_VALUES:,} keys and values. Keep data in files beside it.")
        if event.anchor or event.tag:
            mark = "tags (!)" if not event.anchor else "anchors (&) or aliases (*)"
            self._note(place, f"A spec has no YAML {mark}. Write the value out, in quotes if it is text.")
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(events, path)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, events, (*path, index)) for index, item in enumerate(_children(events))]
        if isinstance(event, yaml.AliasEvent):
            self.faulty.add(path)
            return event.anchor
        return event.value if event.style else Plain(event.value)

    def _mapping(self, events: Iterator[Any], path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in _children(events):
            place = _place(event.start_mark)
            # No list or mapping has an item at -1, so that what is parsed there takes no other's place.
            key = self._value(event, events, (*path, -1))
            if isinstance(key, str) and key not in mapping:
                self._keys[*path, key] = place
                mapping[str(key)] = self._value(next(events), events, (*path, str(key)))
                continue
            self._value(next(events), events, (*path, -1))
            if isinstance(key, str):
                message = f"Duplicate key {key!r}, first given on line {self._keys[*path, key][0]}. Keep one."
            else:
                message = "A key must be text. Put it in quotes."
            self._note(place, message)
        return mapping


def _children(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _place(mark: Any) -> Place:
    return mark.line + 1, mark.column + 1


def _explain(error: Any, content: bytes) -> str:
    """The parser's words, and the usual cause."""
    line = b"".join(content.splitlines()[error.problem_mark.line :][:1])
    if b"\t" in line:
        hint = "Indent with spaces, not tabs."
    elif "\N{NO-BREAK SPACE}".encode() in b"".join(content.splitlines()[: error.problem_mark.line + 1][-2:]):
        hint = "Replace the no-break spaces on this line or the one before with plain ones."
    elif line.startswith(b"```"):
        hint = "Remove the ``` lines, which are Markdown."
    elif b"${" in line and "flow" in (error.context or ""):
        hint = "Inside [...] or {...}, put a value that has ${...} in quotes."
    elif "mapping values" in error.problem:
        hint = "Check the indentation, and put a value that has ': ' in quotes."
    elif "escape" in error.problem or "hexdecimal" in error.problem:
        hint = "Put text that has backslashes in single quotes."
    else:
        hint = "Check the indentation, brackets and quotes."
    context = (
        f" {error.context} from line {error.context_mark.line + 1}" if error.context and error.context_mark else ""
    )
    return f"Invalid YAML: {error.problem}{context}. {hint}"
