"""Plans for people's own files: `load_dataset("csv", data_files=...)`, a folder, a file, a glob or a URL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from loadstone.builders.common.media_names import metadata_format
from loadstone.builders.common.partitions import partition_types
from loadstone.builders.lookup import BUILT_IN, builder_class, builder_names
from loadstone.collector import collector_paused
from loadstone.errors import UsageError, some
from loadstone.info import DatasetInfo
from loadstone.plan import Input, Part, Plan, Source, is_url, redact
from loadstone.registry import discovery
from loadstone.registry.finder import Finder
from loadstone.registry.listing import GLOB, Entry, Lister, join, list_files
from loadstone.registry.media import folder_sources
from loadstone.registry.options import check_options
from loadstone.registry.packed import inputs_of

if TYPE_CHECKING:
    from loadstone.features import Features
    from loadstone.fetch.fetcher import Fetcher

# Small local files share a part, because each part costs a few cache files.
PART_BYTES = 32 << 20
PART_FILES = 256
# A slice downloads its whole part, so remote files share one only if they are tiny and known not to change.
REMOTE_SMALL_BYTES = 512 << 10

_ALIASES = {"tsv": "csv", "jsonl": "json"}


def names_files(path: str) -> bool:
    """Whether `path` is a format, or a folder, file, glob or URL of data, rather than a spec or a spec's name."""
    if re.search(r"\.ya?ml$", redact(path).partition("?")[0] if is_url(path) else path, re.IGNORECASE):
        return False
    return (
        is_url(path)
        or os.path.exists(os.path.expanduser(path))
        or bool(GLOB.search(path) or discovery.format_of(path) or discovery.is_archive(path))
        or _format_named(path) is not None
    )


@collector_paused()
def plan_files(
    path: str,
    data_files: Any,
    data_dir: str | os.PathLike[str] | None,
    options: Mapping[str, Any],
    features: Features | None,
    fetcher: Fetcher,
    lister: Lister = list_files,
) -> Plan:
    """Find the files, their format and their splits. A warning names any files that are left out."""
    format = _format_named(path)
    if format and data_files is None and data_dir is None:
        raise UsageError(f"Say which files to read, as in load_dataset({path!r}, data_files='path/to/file').")
    base = "" if format else join("", path)
    if data_dir is not None:
        base = join(base, os.fspath(data_dir))
    finder = Finder(fetcher, format, lister)
    splits = finder.discover(base) if data_files is None else finder.gather(data_files, base)
    format = finder.format or _one_format(entry.name for files in splits.values() for entry in files)
    builder = builder_class(format)
    if path == "tsv" and not {"sep", "delimiter"} & options.keys():
        options = {**options, "sep": "\t"}
    if "partitions" in builder.options_schema.get("properties", ()) and not options.get("usecols"):
        found = partition_types(entry.name for files in splits.values() for entry in files)
        options = {"partitions": found, **options} if found else options
    options = check_options(builder, options)
    finder.warn()
    if format in discovery.MEDIA:
        sources = {
            split: Source(tuple(_parts(files, not own["drop_metadata"])), own)
            for split, files, own in folder_sources(splits, options)
        }
    else:
        sources = {split: Source(tuple(_parts(files, builder.together)), options) for split, files in splits.items()}
    name = format if _format_named(path) else os.path.basename(redact(path).partition("?")[0].rstrip("/"))
    info = DatasetInfo(builder_name=format, dataset_name=name, config_name="default")
    return Plan(info, format, sources, {split: split for split in sources}, features)


def _format_named(path: str) -> str | None:
    name = _ALIASES.get(path, path)
    # Listing the plug-ins is slow, so it is left for names that can be nothing else.
    is_plug_in = name not in BUILT_IN and name.isidentifier() and not os.path.exists(name) and name in builder_names()
    return name if name in BUILT_IN or is_plug_in else None


def _one_format(names: Iterable[str]) -> str:
    names = list(names)
    examples = {discovery.format_of(name): name for name in [n for n in names if not metadata_format(n)] or names}
    if len(examples) == 1 and (format := next(iter(examples))):
        return format
    raise UsageError(
        f"Cannot tell one format from the names {some(examples.values())}. "
        "Name the format, as in load_dataset('csv', data_files=...)."
    )


def _parts(entries: Sequence[Entry], together: bool) -> Iterator[Part]:
    """Runs of small files, and each other file alone."""
    sizes = {
        entry.resource: entry.size
        for entry in entries
        if not is_url(entry.resource.location) or (entry.resource.digest and (entry.size or 0) < REMOTE_SMALL_BYTES)
    }
    inputs: list[Input] = []
    filled = 0
    for each in inputs_of(entries):
        if (size := sizes.get(each.resource)) is None:
            size = PART_BYTES + 1
        if inputs and not together and (filled + size > PART_BYTES or len(inputs) == PART_FILES):
            yield Part(tuple(inputs))
            inputs, filled = [], 0
        inputs.append(each)
        filled += size
    yield Part(tuple(inputs))
