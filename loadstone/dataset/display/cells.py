"""Each value as its feature is best seen. Values stay in Arrow, so that only the part that is shown is converted."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.display.elements import element, note
from loadstone.features import ArrayND, ClassLabel, Feature, Features, Image, List, Translation, Value
from loadstone.features.dtypes import is_bytes, is_number, is_text
from loadstone.features.media import Media

type Place = tuple[int, ...]
"""A row of the table, a column, and then an item or field for each level of nesting."""
type Locate = Callable[[Place, pa.Buffer, Media], str | None]
"""Gives the URL of an image or a sound, if it is to be shown."""

_TOKENS = ("tokens", "words", "token", "word", "form")
_TAGS = ("tags", "tag", "labels", "upos", "xpos", "pos", "ner", "chunk", "deprel")


class Room(NamedTuple):
    """How much of one cell is shown."""

    characters: int
    items: int


BRIEF, WHOLE = Room(320, 48), Room(200_000, 5000)
NESTED_COLUMNS = 3
"""More lists and structs than this share the room of so many, which bounds the work for a row."""


def rows_of(table: pa.Table, features: Features, locate: Locate, room: Room = BRIEF) -> list[list[Element]]:
    columns, nested = [], sum(isinstance(feature, List | ArrayND | dict) for feature in features.values())
    room = room._replace(items=room.items * NESTED_COLUMNS // max(nested, NESTED_COLUMNS))
    for at, (name, feature) in enumerate(features.items()):
        tokens = _tokens_under(name, table, features)
        columns.append(
            [
                _Cell(locate, room).of(value, feature, (row, at), None if tokens is None else tokens[row])
                for row, value in enumerate(table[name])
            ]
        )
    return [[column[row] for column in columns] for row in range(table.num_rows)]


def type_name(feature: Feature) -> str:
    if isinstance(feature, List):
        return f"list of {type_name(feature.feature)}"
    if isinstance(feature, Value):
        return feature.dtype
    return {ClassLabel: "label", dict: "struct"}.get(type(feature), type(feature).__name__.lower())


def label_name(feature: ClassLabel, index: int) -> str:
    return feature.names[index] if 0 <= index < len(feature.names) else "no label"


def spelled(value: pa.Scalar) -> str:
    """A plain value. Arrow spells the types that Python would round, or cannot hold."""
    if pa.types.is_temporal(value.type) or pa.types.is_float32(value.type):
        unit = f" {value.type.unit}" if pa.types.is_duration(value.type) else ""
        return f"{value.cast(pa.string())}{unit}"
    return str(value.as_py())


def _holds_texts(feature: Feature) -> bool:
    return isinstance(feature, List) and isinstance(feature.feature, Value) and is_text(feature.feature.pa_type)


def _tokens_under(name: str, table: pa.Table, features: Features) -> pa.ChunkedArray | None:
    """The column whose tokens this one tags, one for one."""
    feature = features[name]
    holds_labels = isinstance(feature, List) and isinstance(feature.feature, ClassLabel)
    if not (holds_labels or (_holds_texts(feature) and name.lower().rpartition("_")[2] in _TAGS)):
        return None
    for other in features:
        if other.lower().rpartition("_")[2] in _TOKENS and _holds_texts(features[other]):
            same = pc.equal(pc.list_value_length(table[other]), pc.list_value_length(table[name]))
            if pc.all(same).as_py():
                return table[other]
    return None


class _Cell:
    """The room is for the whole cell, however deep its value."""

    def __init__(self, locate: Locate, room: Room) -> None:
        self._locate, self._characters, self._items = locate, room.characters, room.items

    def of(self, value: pa.Scalar, feature: Feature, place: Place, tokens: pa.Scalar | None = None) -> Element:
        if not value.is_valid:
            return note("null")
        if isinstance(feature, Media):
            return self._media(value, feature, place)
        if isinstance(feature, ClassLabel):
            index = value.as_py()
            return element("bdi", label_name(feature, index), kind=f"label {_hue(index)}", title=str(index))
        if isinstance(feature, Translation):
            return self._translation(value, feature)
        if isinstance(feature, ArrayND):
            return self.of(value, feature.storage, place)
        if isinstance(feature, List):
            if tokens is not None and tokens.is_valid:
                return self._tagged(tokens, value, feature.feature)
            return self._list(value, feature, place)
        if isinstance(feature, dict):
            return self._struct(value, feature, place)
        return self._plain(value.value if isinstance(value, pa.ExtensionScalar) else value)

    def _plain(self, value: pa.Scalar) -> Element:
        if is_text(value.type):
            text = value.as_py()
            return element("span", *self._text(text), kind="text long" if len(text) > 40 else "text", dir="auto")
        if is_bytes(value.type):
            data = value.as_buffer()
            head = data[: max(self._characters // 8, 0)].to_pybytes()
            self._characters -= 8 * len(head)
            return element("code", repr(head), *_more(data.size - len(head), "bytes"))
        return element("span", spelled(value), kind="number")

    def _text(self, text: str) -> list[Element | str]:
        shown = text[: max(self._characters, 40)]
        self._characters -= len(shown)
        return [shown, *_more(len(text) - len(shown), "characters")]

    def _fitting(self, count: int) -> Iterator[int]:
        for at in range(count):
            if self._items <= 0:
                return
            self._items -= 1
            yield at

    def _list(self, value: pa.Scalar, feature: List, place: Place) -> Element:
        values = value.values
        if isinstance(feature.feature, Value) and is_number(values.type) and len(values):
            return self._numbers(values)
        items = [self.of(values[at], feature.feature, (*place, at)) for at in self._fitting(len(values))]
        rest = _more(len(values) - len(items), "items") if len(values) else [note("empty")]
        for item in items:  # A list takes its direction only from the items that state none.
            item.attrib.pop("dir", None)
        return element("span", *_spaced(items), *rest, kind="list", dir="auto")

    def _numbers(self, values: pa.Array) -> Element:
        head = values[: max(self._items, 0)]
        self._items -= len(head)
        numbers = map(str, head.to_pylist()) if pa.types.is_integer(head.type) else map(spelled, head)
        text = ", ".join("null" if number == "None" else number for number in numbers)
        return element("span", text, *_more(len(values) - len(head), "items"), kind="numbers")

    def _struct(self, value: pa.Scalar, fields: dict[str, Feature], place: Place) -> Element:
        names, parts = list(fields), []
        for at in self._fitting(len(names)):
            shown = self.of(value[at], fields[names[at]], (*place, at))
            parts += [element("dt", names[at]), element("dd", shown)]
        return element("dl", *parts, *_more(len(names) - len(parts) // 2, "fields"))

    def _translation(self, value: pa.Scalar, feature: Translation) -> Element:
        sides, share = [], self._characters
        for language in feature.languages:
            self._characters, text = share, value[language].as_py()
            shown = note("null") if text is None else element("p", *self._text(text), lang=language)
            sides.append(element("div", element("small", language, dir="ltr"), shown, dir="auto"))
        return element("div", *sides, kind="translation")

    def _tagged(self, tokens: pa.Scalar, tags: pa.Scalar, feature: Feature) -> Element:
        words, pairs = tokens.values[: self._items].to_pylist(), []
        for word, tag in zip(words, tags.values[: self._items].to_pylist(), strict=True):
            name = label_name(feature, tag) if isinstance(feature, ClassLabel) and tag is not None else tag or ""
            # B-LOC and I-LOC share a colour, and O has none.
            hue = _hue(-1 if name in ("O", "_", "") else sum(name.split("-", 1)[-1].encode()))
            above = element("rt", *self._text(name), dir="ltr")
            pairs.append(element("ruby", *self._text(word or ""), above, kind=hue))
        rest = _more(len(tokens) - len(pairs), "tokens")
        return element("span", *_spaced(pairs), *rest, kind="tagged", dir="auto")

    def _media(self, value: pa.Scalar, feature: Media, place: Place) -> Element:
        name = value["path"].as_py() or type_name(feature)
        if not (value["bytes"].is_valid and (url := self._locate(place, value["bytes"].as_buffer(), feature))):
            return note(f"{name} (not shown)")
        if isinstance(feature, Image):
            return element("img", src=url, alt=f"{name} (cannot be shown)", title=name, loading="lazy")
        return element("audio", src=url, title=name, controls="", preload="metadata")


def _hue(number: int) -> str:
    return "plain" if number < 0 else f"hue{number % 8}"


def _spaced(items: Iterable[Element]) -> list[Element | str]:
    return [each for item in items for each in (item, " ")]


def _more(count: int, things: str) -> list[Element]:
    return [note(f"… {count:,} more {things[:-1] if count == 1 else things}")] if count else []
