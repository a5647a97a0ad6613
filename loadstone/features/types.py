"""The types that a column can have."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, overload

import pyarrow as pa

from loadstone.errors import UsageError, brief, suggest
from loadstone.features.dtypes import name_of, type_named

type Decoder = Callable[[Any], Any]


class FeatureType:
    """The base of all types but the struct, which is a plain dict of features."""

    by_name: ClassVar[dict[str, type[FeatureType]]] = {}
    arguments: ClassVar[tuple[str, ...]] = ()
    """The attributes that make up the type: they are compared, shown and stored."""

    def __init_subclass__(cls) -> None:
        FeatureType.by_name[cls.__name__] = cls

    @property
    def storage(self) -> Feature:
        """The simpler feature as which the values are stored."""
        return self

    @property
    def pa_type(self) -> pa.DataType:
        return arrow_type(self.storage)

    def encode(self, values: Any) -> Any:
        """Some Python values in the form in which they are stored."""
        return values

    def adapt(self, array: pa.Array) -> pa.Array:
        """An array from a file or another column, in a form that converts to `storage`."""
        return array

    def decoder(self) -> Decoder | None:
        """What turns a stored value that is not None into the one that users see, if they differ."""
        return None

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.arguments}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureType) and type(self) is type(other) and self.settings() == other.settings()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.settings().items())})"


type Feature = FeatureType | dict[str, Feature]


class Value(FeatureType):
    """A scalar of an Arrow type, such as "string", "int32" or "timestamp[us, tz=UTC]"."""

    arguments = ("dtype",)

    def __init__(self, dtype: str, id: str | None = None) -> None:
        self.dtype = name_of(type_named(dtype))

    @property
    def pa_type(self) -> pa.DataType:
        return type_named(self.dtype)

    def __eq__(self, other: object) -> bool:
        """Quicker than the general test, since a wide table makes thousands for each batch."""
        return type(self) is type(other) and self.dtype == other.dtype

    def __repr__(self) -> str:
        return f"Value({self.dtype!r})"


class Json(FeatureType):
    """Any JSON value, for columns whose values have no common type."""

    def __init__(self, id: str | None = None) -> None:
        pass

    @property
    def pa_type(self) -> pa.DataType:
        return pa.json_()

    def decoder(self) -> Decoder:
        return json.loads


class ClassLabel(FeatureType):
    """One of some named classes, stored as its index; -1 means no label.

    `codes` are the values that stand for the names in a raw file, where it holds neither names nor indices. A loaded
    dataset's features have none, since its rows hold indices.
    """

    arguments = ("names",)
    dtype = "int64"

    def __init__(
        self,
        num_classes: int | None = None,
        names: Iterable[Any] | None = None,
        names_file: str | None = None,
        id: str | None = None,
        *,
        codes: Iterable[Any] | None = None,
    ) -> None:
        if (names is not None and names_file is not None) or (names, names_file, num_classes) == (None, None, None):
            raise UsageError("Give ClassLabel one of names=, names_file= and num_classes=.")
        if isinstance(names, str) or not isinstance(num_classes, int | None):
            raise UsageError("Give a ClassLabel's names as a list, by keyword: ClassLabel(names=['neg', 'pos']).")
        if names_file is not None:
            with open(names_file, encoding="utf-8-sig") as file:
                names = [line.strip() for line in file if line.strip()]
        self.names = [str(name) for name in (range(num_classes or 0) if names is None else names)]
        self.codes = None if codes is None else [str(code) for code in codes]
        self._indices = {name: index for index, name in enumerate(self.names)}
        if len(self._indices) < len(self.names):
            twice = next(name for index, name in enumerate(self.names) if self._indices[name] != index)
            raise UsageError(f"The label {twice!r} is named twice.")
        if num_classes not in (None, len(self.names)):
            raise UsageError(f"num_classes is {num_classes}, but there are {len(self.names)} names.")

    @property
    def storage(self) -> Feature:
        return Value("int64")

    @property
    def num_classes(self) -> int:
        return len(self.names)

    @overload
    def str2int(self, values: str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def str2int(self, values: Iterable[str]) -> list[int]: ...
    def str2int(self, values: str | Iterable[str]) -> int | list[int]:
        """The index of a name, or of each of several."""
        if not isinstance(values, str):
            return [self.str2int(str(value)) for value in values]
        if values not in self._indices:
            raise UsageError(f"Unknown label {values!r}. {suggest(values, self.names)}")
        return self._indices[values]

    @overload
    def int2str(self, values: int) -> str: ...
    @overload
    def int2str(self, values: Iterable[int]) -> list[str]: ...
    def int2str(self, values: Any) -> str | list[str]:
        """The name at an index, or at each of several."""
        values = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(values, Iterable) and not isinstance(values, str):
            return [self.int2str(int(value)) for value in values]
        if not isinstance(values, int) or not 0 <= values < len(self.names):
            raise UsageError(f"{brief(values)} is not a label index from 0 to {len(self.names) - 1}.")
        return self.names[values]

    def __repr__(self) -> str:
        return f"ClassLabel(names={self.names!r}{'' if self.codes is None else f', codes={self.codes!r}'})"


class Sequence(FeatureType):
    """`List(feature)`, except that a Sequence of a dict is a dict of lists."""

    def __new__(cls, feature: Any = None, length: int = -1, id: str | None = None) -> Any:
        if cls is not Sequence:
            return super().__new__(cls)
        if isinstance(feature, Mapping):
            return {name: List(field, length) for name, field in feature.items()}
        return super().__new__(List)


class List(Sequence):
    """A list of any feature; of a fixed length if one is given."""

    arguments = ("feature", "length")

    def __init__(self, feature: Any, length: int = -1, id: str | None = None) -> None:
        self.feature = as_feature(feature)
        self.length = length

    @property
    def pa_type(self) -> pa.DataType:
        return pa.list_(arrow_type(self.feature), self.length)

    def decoder(self) -> Decoder | None:
        if (decode := decoder_of(self.feature)) is None:
            return None
        return lambda items: [None if item is None else decode(item) for item in items]

    def of(self, feature: Feature) -> List:
        """The same kind of list, with other items."""
        return type(self)(feature, self.length)

    def settings(self) -> dict[str, Any]:
        return super().settings() if self.length >= 0 else {"feature": self.feature}

    def __repr__(self) -> str:
        return super().__repr__().replace("feature=", "", 1)


class LargeList(List):
    """A list with 64-bit offsets."""

    @property
    def pa_type(self) -> pa.DataType:
        return pa.large_list(arrow_type(self.feature))


class Translation(FeatureType):
    """One text in each of some languages."""

    arguments = ("languages",)

    def __init__(self, languages: Iterable[str], id: str | None = None) -> None:
        self.languages = list(languages)

    @property
    def storage(self) -> Feature:
        return {language: Value("string") for language in sorted(self.languages)}


class ArrayND(FeatureType):
    """The base of Array2D to Array5D: an array of one shape, whose first dimension may be None (any length)."""

    arguments = ("shape", "dtype")
    rank: ClassVar[int]

    def __init__(self, shape: Iterable[int | None], dtype: str, id: str | None = None) -> None:
        self.shape = tuple(shape)
        self.dtype = Value(dtype).dtype
        sizes = self.shape[1:] if self.shape[:1] == (None,) else self.shape
        if len(self.shape) != self.rank or not all(isinstance(size, int) and size > 0 for size in sizes):
            raise UsageError(
                f"{type(self).__name__} needs {self.rank} positive sizes, of which the first may be None, "
                f"not {self.shape}."
            )

    @property
    def storage(self) -> Feature:
        # Lists of fixed size have no offsets, so an array takes only its raw bytes.
        feature: Feature = Value(self.dtype)
        for size in reversed(self.shape):
            feature = List(feature, -1 if size is None else size)
        return feature


class Array2D(ArrayND):
    """A two-dimensional array."""

    rank = 2


class Array3D(ArrayND):
    """A three-dimensional array."""

    rank = 3


class Array4D(ArrayND):
    """A four-dimensional array."""

    rank = 4


class Array5D(ArrayND):
    """A five-dimensional array."""

    rank = 5


def as_feature(declared: Any) -> Feature:
    """A feature, from one or from its shorthand: a type's name, or a list of one item."""
    if isinstance(declared, FeatureType):
        return declared
    if isinstance(declared, Mapping):
        return {name: as_feature(field) for name, field in declared.items()}
    if isinstance(declared, list | tuple) and len(declared) == 1:
        return List(declared[0])
    if isinstance(declared, str):
        return Value(declared)
    raise UsageError(f"{brief(declared)} is not a feature. Use Value, ClassLabel, List or a dict of them.")


def arrow_type(feature: Feature) -> pa.DataType:
    if isinstance(feature, dict):
        return pa.struct([(name, arrow_type(field)) for name, field in feature.items()])
    return feature.pa_type


def decoder_of(feature: Feature) -> Decoder | None:
    if not isinstance(feature, dict):
        return feature.decoder()
    decoders = [(name, decode) for name, field in feature.items() if (decode := decoder_of(field))]

    def decode_fields(value: dict[str, Any]) -> dict[str, Any]:
        return value | {name: decode(value[name]) for name, decode in decoders if value[name] is not None}

    return decode_fields if decoders else None
