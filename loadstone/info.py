"""What is known about a dataset, beside its rows."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loadstone.features import Features


@dataclass
class SplitInfo:
    name: str
    num_examples: int | None = None
    num_bytes: int | None = None


@dataclass
class DatasetInfo:
    """A dataset's card, and the record of what it was built from."""

    description: str = ""
    citation: str = ""
    homepage: str = ""
    license: str = ""
    status: str = ""
    """What is known against the source: that it has moved, was withdrawn or may not answer."""
    hidden: dict[str, list[str]] = field(default_factory=dict)
    """For each split, the columns whose values the publisher withholds. They hold placeholders."""
    features: Features | None = None
    builder_name: str | None = None
    dataset_name: str | None = None
    config_name: str | None = None
    version: str | None = None
    params: dict[str, str] = field(default_factory=dict)
    """The spec's parameters, resolved: never `latest`."""
    splits: dict[str, SplitInfo] = field(default_factory=dict)
    download_checksums: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each source file, by redacted URL or path: its `num_bytes`, and its `checksum` as `algorithm:hex`."""
    verified: bool = True
    """False when rows were kept from a file that was not read to its end, and so could not be checked."""

    def copy(self) -> DatasetInfo:
        return deepcopy(self)

    @property
    def dataset_size(self) -> int | None:
        """The bytes of all splits in the cache, if all are known."""
        sizes = [split.num_bytes for split in self.splits.values()]
        return None if None in sizes or not sizes else sum(filter(None, sizes))

    @property
    def download_size(self) -> int | None:
        sizes = [file["num_bytes"] for file in self.download_checksums.values()]
        return None if None in sizes or not sizes else sum(sizes)

    @property
    def size_in_bytes(self) -> int | None:
        return None if self.dataset_size is None else self.dataset_size + (self.download_size or 0)


def _of_info(name: str) -> Any:
    return property(lambda self: getattr(self.info, name), doc=f"`info.{name}`")


class Card:
    """The fields of a dataset's `info`, as its own."""

    description = _of_info("description")
    citation = _of_info("citation")
    homepage = _of_info("homepage")
    license = _of_info("license")
    version = _of_info("version")
    builder_name = _of_info("builder_name")
    config_name = _of_info("config_name")
    download_checksums = _of_info("download_checksums")
    dataset_size = _of_info("dataset_size")
    download_size = _of_info("download_size")
    size_in_bytes = _of_info("size_in_bytes")
