"""Folders of images or sounds: a row for each file, or for each line of a metadata file."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.builders.common.media_names import metadata_format
from loadstone.features import ClassLabel, Features, Value
from loadstone.features.media import Media
from loadstone.fetch.file import File

_TEXTS = {"type": "array", "items": {"type": "string"}}


class FolderBuilder(Builder):
    """`labels` are the folders whose names are classes. With just `drop_labels: false`, each folder's name is text."""

    column: ClassVar[str]
    feature: ClassVar[Media]
    together = True
    mixed = Value("string")
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "drop_labels": {
                "type": ["boolean", "null"],
                "description": "Whether to leave out the labels that the folders give.",
            },
            "drop_metadata": {"type": ["boolean", "null"], "description": "Whether to ignore metadata files."},
            "labels": {
                **_TEXTS,
                "minItems": 1,
                "uniqueItems": True,
                "description": "The folders whose names are classes.",
            },
            "elsewhere": {**_TEXTS, "description": "Files that a metadata file names, and that other splits hold."},
        },
    }

    @property
    def own_features(self) -> Features:
        """The columns that come from the files themselves."""
        features = Features({self.column: self.feature})
        if "labels" in self.options and not self.options.get("drop_labels"):
            features["label"] = ClassLabel(names=self.options["labels"])
        elif self.options.get("drop_labels") is False:
            features["label"] = Value("string")
        return features

    def known_features(self) -> Features | None:
        return self.own_features if self.options.get("drop_metadata") else None

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        from loadstone.builders.folders.plain import chunks_of_files

        if not self.options.get("drop_metadata"):
            files = list(files)
            if any(metadata_format(file.path) for file in files):
                from loadstone.builders.folders.metadata import Described

                return Described(self, files).chunks()
        return chunks_of_files((file for file in files if not metadata_format(file.path)), self.own_features)
