"""Open saved folders and single Arrow files, whichever library wrote them."""

from collections.abc import Callable, Sequence
from typing import Any

from loadstone.dataset.core import DatasetCore
from loadstone.dataset.folders import Folder
from loadstone.dataset.saved import layout
from loadstone.dataset.saved.files import ForeignFile, SavedFile, Shard
from loadstone.dataset.saved.layout import INFO, OURS, SPLITS, STATE, damaged, read_document
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, LoadstoneError, NotFoundError
from loadstone.features import Features


def load_dataset[D: DatasetCore](kind: type[D], folder: Folder, in_memory: bool) -> D:
    return _settled(folder, STATE, lambda state: _dataset(kind, folder, state, in_memory))


def load_splits[D: DatasetCore](kind: type[D], folder: Folder, in_memory: bool) -> dict[str, D]:
    def load(document: dict[str, Any]) -> dict[str, D]:
        splits = {}
        for name in _names(document.get("splits"), folder, SPLITS):
            child = folder.child(name)
            if (state := read_document(child, STATE, document.get(OURS, {}).get("save"))) is None:
                raise NotFoundError(f"{folder.shown()} lists the split {name!r}, but {child.shown(STATE)} is missing.")
            splits[name] = _dataset(kind, child, state, in_memory)
        return splits

    return _settled(folder, SPLITS, load)


def _settled[T](folder: Folder, name: str, load: Callable[[dict[str, Any]], T]) -> T:
    """Load what a document describes, and again if a save replaced it meanwhile."""
    document = read_document(folder, name)
    while document is not None:
        try:
            loaded = load(document)
        except LoadstoneError:
            if (latest := read_document(folder, name)) == document:
                raise
        else:
            if (latest := read_document(folder, name)) == document:
                return loaded
        document = latest
    names = folder.names()
    if other := "DatasetDict" if SPLITS in names else "Dataset" if STATE in names else None:
        raise NotFoundError(f"{folder.shown()} holds a {other}. Open it with loadstone.load_from_disk.")
    raise NotFoundError(
        f"{folder.shown()} is not a folder that save_to_disk wrote: it has neither {STATE} nor {SPLITS}. "
        "For data files, use load_dataset."
    )


def _dataset[D: DatasetCore](kind: type[D], folder: Folder, state: dict[str, Any], in_memory: bool) -> D:
    record = state.get(OURS, {})
    if (card := read_document(folder, INFO, record.get("save"))) is None:
        raise NotFoundError(f"{folder.shown(INFO)} is missing. Copy the whole folder.")
    try:
        info = layout.info_in(card)
        stored = record.get("features", card.get("features"))
        features = None if stored is None else Features.from_dict(stored)
    except TypeError, KeyError, AttributeError:
        raise damaged(folder, INFO) from None
    if card.get("features", stored) != stored:
        raise DataError(f"The features in {folder.shown(INFO)} were altered. Restore them, and use `cast` instead.")
    try:
        paths = folder.on_disk(_names([file["filename"] for file in state["_data_files"]], folder, STATE))
        format = layout.format_in(state)
    except TypeError, KeyError:
        raise damaged(folder, STATE) from None
    if record and features is not None:
        files = [SavedFile(path, Shard(**file), features) for path, file in zip(paths, record["files"], strict=True)]
        view = View.of(features, files)
    else:
        view = foreign_view(paths, features)
    return kind(view.copied() if in_memory else view, info, state.get("_split"), format=format)


def foreign_view(paths: Sequence[str], features: Features | None) -> View:
    """Without `features`, those of the first file hold for all."""
    files = []
    for path in paths:
        files.append(ForeignFile(path, features))
        features = files[-1].features
    return View.of(features or Features(), files)


def _names(names: Any, folder: Folder, document: str) -> list[str]:
    if not isinstance(names, list):
        raise damaged(folder, document)
    for name in names:
        if not layout.is_plain_name(name):
            raise DataError(f"{folder.shown(document)} lists {name!r}, which is not a name within its folder.")
    return names
