"""The JSON files of a saved folder. They are those of `datasets`, with a record of ours under one more key."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

from loadstone.dataset.folders import Folder
from loadstone.dataset.formats import Format
from loadstone.errors import DataError, MissingExtraError, UsageError
from loadstone.features import Features
from loadstone.info import DatasetInfo, SplitInfo
from loadstone.store.records import key_of

FORMAT = 1
STATE, INFO, SPLITS = "state.json", "dataset_info.json", "dataset_dict.json"
OURS = "_loadstone"
DRAFT_PREFIX = ".loadstone-"

_CARD = ("description", "citation", "homepage", "license", "builder_name", "dataset_name", "config_name")


def draft(save: str, name: str) -> str:
    """The name that a file has until its save, which is known by a random word, puts it in place."""
    return f"{DRAFT_PREFIX}{save}.{name}"


def is_plain_name(name: object) -> bool:
    """Whether this names something in a folder, and not outside it."""
    return isinstance(name, str) and name not in ("", ".", "..") and not re.search(r"[/\\\0]", name)


def new_save() -> str:
    return os.urandom(6).hex()


def dumped(document: Any) -> bytes:
    return json.dumps(document, indent=2).encode()


def sealed(document: Mapping[str, Any], **record: Any) -> bytes:
    """A document with our record, and a hash over both."""
    body = json.loads(json.dumps({**document, OURS: {"format": FORMAT, **record}}))
    body[OURS]["hash"] = _hash(body)
    return json.dumps(body).encode()


def _hash(document: Mapping[str, Any]) -> str:
    record = {key: value for key, value in document[OURS].items() if key != "hash"}
    return key_of(json.dumps({**document, OURS: record}, sort_keys=True))


def read_document(folder: Folder, name: str, save: str | None = None) -> dict[str, Any] | None:
    """A JSON file, if it exists. One that the given save was stopped from putting in place is read where it lies."""
    text = folder.read(draft(save, name)) if save else None
    if (text := folder.read(name) if text is None else text) is None:
        return None
    try:
        document = json.loads(text)
        if (record := document.get(OURS)) is None:
            return dict(document)
        if (version := record["format"]) <= FORMAT and record["hash"] == _hash(document):
            return dict(document)
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        version = FORMAT
    if version > FORMAT:
        raise NewerFormatError(
            f"{folder.shown()} was saved in format {version}, and this Loadstone reads up to format {FORMAT}. "
            "Upgrade Loadstone."
        )
    raise damaged(folder, name)


class NewerFormatError(DataError):
    """A later Loadstone saved this folder."""


def damaged(folder: Folder, name: str) -> DataError:
    return DataError(f"{folder.shown(name)} was cut or altered. Copy the folder again, or save it again.")


def format_state(format: Format) -> dict[str, Any]:
    return {
        "_format_columns": None if format.columns is None else list(format.columns),
        "_format_kwargs": dict(format.kwargs or {}),
        "_format_type": format.type,
        "_output_all_columns": format.output_all_columns,
    }


def format_in(state: Mapping[str, Any]) -> Format:
    keys = ("_format_type", "_format_columns", "_output_all_columns", "_format_kwargs")
    kind, columns, output_all, kwargs = map(state.get, keys)
    try:
        return Format.of(kind, columns, bool(output_all), kwargs)
    except (UsageError, MissingExtraError) as error:
        warnings.warn(f"The dataset's format cannot be set, so its rows are Python values. {error}", stacklevel=2)
        return Format()


def info_document(info: DatasetInfo, features: Features) -> dict[str, Any]:
    """`datasets` passes over the keys that it does not know, but refuses a version that is not three numbers."""
    usual = re.fullmatch(r"\d+\.\d+\.\d+", info.version or "")
    document = {
        **{key: getattr(info, key) for key in _CARD},
        "features": features.to_dict(),
        "version" if usual else "version_name": info.version,
        "splits": {name: vars(split) for name, split in info.splits.items()} or None,
        "download_checksums": info.download_checksums or None,
        "params": info.params or None,
        "status": info.status or None,
        "hidden": info.hidden or None,
        "verified": info.verified,
    }
    return {key: value for key, value in document.items() if value is not None}


def info_in(document: Mapping[str, Any]) -> DatasetInfo:
    """All but the features."""
    version = document.get("version") or document.get("version_name")
    splits = document.get("splits") or {}
    return DatasetInfo(
        **{key: document[key] for key in _CARD if document.get(key) is not None},
        version=version.get("version_str") if isinstance(version, dict) else version,
        splits={
            split["name"]: SplitInfo(split["name"], split.get("num_examples"), split.get("num_bytes"))
            for split in (splits.values() if isinstance(splits, dict) else splits)
        },
        download_checksums=document.get("download_checksums") or {},
        params=document.get("params") or {},
        status=document.get("status") or "",
        hidden=document.get("hidden") or {},
        verified=document.get("verified", True),
    )
