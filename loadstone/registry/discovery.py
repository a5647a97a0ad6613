"""Which files of a folder are its data, in what format and in which splits: from their relative paths alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loadstone.builders.common.media_names import AUDIO_EXTENSIONS, IMAGE_EXTENSIONS, metadata_format

# The order breaks ties, both between formats and between copies of one file.
FORMATS = {
    "parquet": "parquet",
    "geoparquet": "parquet",
    "pq": "parquet",
    "arrow": "arrow",
    "arrows": "arrow",
    "feather": "arrow",
    "ipc": "arrow",
    "jsonl": "json",
    "ndjson": "json",
    "json": "json",
    "csv": "csv",
    "tsv": "csv",
    "xlsx": "xlsx",
    "xlsm": "xlsx",
    "conll": "conll",
    "conllu": "conllu",
    **dict.fromkeys(sorted(IMAGE_EXTENSIONS), "imagefolder"),
    **dict.fromkeys(sorted(AUDIO_EXTENSIONS), "audiofolder"),
    "txt": "text",
}
MEDIA = {"imagefolder", "audiofolder"}
ILLUSTRATIONS = 9
"""Up to this many images or sounds beside other data are taken to be about it."""
KEYWORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "dev", "val"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}

PAPERWORK = "named like a description of the data"

_COMPRESSION = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd))+$", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2|txz)$", re.IGNORECASE)
_HIDDEN = re.compile(r"(^|/)(\.|~\$|__[^/]*/|_(temporary|delta_log)/|_(SUCCESS|metadata|common_metadata)$)")
_PAPERWORK = re.compile(
    r"(^|/)((readme|licen[cs]e|changelog)(\.(md|rst|txt))?|(config|dataset_(infos?|dict))\.json|dummy_data\.zip)$",
    re.IGNORECASE,
)
_GAP = re.compile(r"[-._ 0-9]+")
# As in `TestData`, `testset`, `data(test)` and `split=test`.
_SLIGHT_GAP = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?i:(?=set|data|file|split))")
_SHARD = re.compile(r"data/(\w+(?:\.\w+)*)-\d{5}-of-\d{5}[^/]*\.[^/]*")


class Layout(NamedTuple):
    """What `discover` made of some paths."""

    format: str | None
    splits: dict[str, list[str]]
    left_out: dict[str, list[str]]
    """For each reason, the paths that it applies to."""


def plain_name(path: str) -> str:
    """A path without the suffixes of compression and of an archive: `a.csv` for `a.csv.gz` and `a.csv.zip`."""
    return path if path.rpartition(".")[2] in FORMATS else _ARCHIVE.sub("", _COMPRESSION.sub("", path))


def extension(path: str) -> str:
    _, dot, suffix = plain_name(path).rpartition("/")[2].rpartition(".")
    return suffix.lower() if dot else ""


def format_of(path: str) -> str | None:
    """The builder that a file's name calls for."""
    return FORMATS.get(extension(path))


def is_archive(path: str) -> bool:
    return path.rpartition(".")[2] not in FORMATS and _ARCHIVE.search(_COMPRESSION.sub("", path)) is not None


def is_tar(path: str) -> bool:
    return is_archive(path) and not path.lower().endswith(".zip")


def is_hidden(path: str) -> bool:
    """Whether a program left this for itself, so that nobody would look for its rows."""
    return _HIDDEN.search(path) is not None


def is_paperwork(path: str) -> bool:
    """Whether this describes the data beside it."""
    return _PAPERWORK.search(path) is not None


def keyword_split(name: str, gap: re.Pattern[str] = _GAP) -> str | None:
    """The split that a name calls for, unless it calls for none or for several, as `train_test` does."""
    splits = {KEYWORDS[word] for word in map(str.lower, gap.split(name)) if word in KEYWORDS}
    return splits.pop() if len(splits) == 1 else None


def discover(paths: Iterable[str], format: str | None = None) -> Layout:
    """Choose a folder's data files and sort them into splits. No file is in two, and none is dropped unnamed."""
    chosen = choose(paths, format)
    files = chosen.splits.get("train", [])
    tables = [path for path in files if chosen.format in MEDIA and metadata_format(path)]
    if chosen.format in MEDIA and not _media_have_splits(files := sorted(set(files).difference(tables))):
        return chosen
    splits: dict[str | None, list[str]] = {}
    for path, split in zip(files, _shard_splits(files) or _keyword_splits(files), strict=True):
        splits.setdefault(split, []).append(path)
    if not any(splits):
        return chosen
    left_out = {**chosen.left_out, "not named for one split": splits.get(None, [])}
    usual = list(dict.fromkeys(KEYWORDS.values()))
    names = sorted(filter(None, splits), key=lambda name: (usual.index(name) if name in usual else len(usual), name))
    return Layout(chosen.format, {name: _above(tables, splits[name]) + splits[name] for name in names}, left_out)


def choose(paths: Iterable[str], format: str | None = None) -> Layout:
    """Choose a folder's data files, all for `train`: those in `format`, or else in the commonest one."""
    visible = sorted(path for path in paths if not is_hidden(path))
    formats = {path: format_of(path) for path in visible if not is_paperwork(path)}
    format = format or _commonest(_votes(formats))
    if format is None:
        return Layout(None, {}, {})
    if format in MEDIA:
        files = [path for path, found in formats.items() if found == format]
        files = _above(list(filter(metadata_format, formats)), files) + files
    elif format == "webdataset":
        files = list(filter(is_tar, formats))
    elif format in FORMATS.values():
        # Where no name agrees with the format that the user gave, the files have an extension of their own.
        wanted = next((found for found in (format, None) if found in formats.values()), "text")
        files = [path for path, found in formats.items() if found == wanted]
    else:
        files = list(formats)
    kept = files if format in MEDIA else one_copy_each(files)
    left_out = {
        f"not {format} files": sorted(formats.keys() - files),
        PAPERWORK: [path for path in visible if path not in formats and format_of(path) == format],
        "named like a copy of another file": sorted(set(files).difference(kept)),
    }
    return Layout(format, {"train": kept} if kept else {}, left_out)


def one_copy_each(paths: Sequence[str]) -> list[str]:
    """The paths in their order, but only the plainest of `a.csv`, `a.csv.gz` and `a.tsv`."""
    rank = {suffix: place for place, suffix in enumerate(FORMATS)}
    best: dict[tuple[str, str | None], tuple[int, int, str]] = {}
    for path in paths:
        suffix, name = extension(path), plain_name(path)
        key = (name[: -len(suffix)], FORMATS[suffix]) if suffix in FORMATS else (name, None)
        entry = (len(path) - len(name), rank.get(suffix, 0), path)
        best[key] = min(entry, best.get(key, entry))
    kept = {path for _, _, path in best.values()}
    return [path for path in paths if path in kept]


def _votes(formats: dict[str, str | None]) -> list[str | None]:
    media = [found for found in formats.values() if found in MEDIA]
    others = [found for path, found in formats.items() if found and found not in MEDIA and not metadata_format(path)]
    if not media:
        return list(formats.values())
    return [*others] if len(media) <= ILLUSTRATIONS and set(others) - {"text"} else [*others, *media]


def _above(tables: Sequence[str], paths: Sequence[str]) -> list[str]:
    """The metadata files that have one of `paths` in their folder, or below."""
    folders = {path[: path.rfind("/") + 1] for path in paths} if tables else set()
    above = {folder[: slash.end()] for folder in folders for slash in re.finditer("^|/", folder)}
    return [table for table in tables if table[: table.rfind("/") + 1] in above]


def _media_have_splits(paths: Sequence[str]) -> bool:
    """A class may be called `test tube`, and a photo `dev_1.jpg`. Neither makes a split."""
    folders = {name.lower() for path in paths for name in path.split("/")[:-1]}
    return not folders.isdisjoint(KEYWORDS) or all(_keyword_splits(paths))


def _commonest(formats: Iterable[str | None]) -> str | None:
    counts = Counter(formats)
    return max((name for name in FORMATS.values() if counts[name]), key=counts.__getitem__, default=None)


def _shard_splits(paths: Sequence[str]) -> list[str | None]:
    """The splits in names like `data/extra-00000-of-00002.parquet`, or nothing when no path is named so."""
    found = [match and match[1] for match in map(_SHARD.fullmatch, paths)]
    return [name.lower() if name and name.lower() in KEYWORDS else name for name in found] if any(found) else []


def _keyword_splits(paths: Sequence[str]) -> list[str | None]:
    """Keywords that are barely set off count only where they part train from other files: `HumanEval` is one word."""
    clear = _outermost_keywords(paths, _GAP)
    if all(clear) or {"train"} < set(filter(None, clear)) or "train" not in "/".join(paths).lower():
        return clear
    slight = _outermost_keywords(paths, _SLIGHT_GAP)
    found = [first or second for first, second in zip(clear, slight, strict=True)]
    return found if {"train"} < set(filter(None, found)) else clear


def _outermost_keywords(paths: Sequence[str], gap: re.Pattern[str]) -> list[str | None]:
    """The outermost keyword of each path, after those that all share: `training_data/test.csv` is for testing."""
    found = [[split for name in path.split("/") if (split := keyword_split(name, gap))] for path in paths]
    while found and all(len(splits) > 1 and splits[0] == found[0][0] for splits in found):
        found = [splits[1:] for splits in found]
    return [splits[0] if splits else None for splits in found]
