"""Save datasets so that a folder opens as the old rows or as the new, whenever the process is killed.

New files take names that are free, and renaming one JSON file is the commit. Before it, a journal lists all the files
that the save adds or replaces. Whichever save ends next removes those that the folder no longer uses.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

from loadstone.dataset.core import DatasetCore
from loadstone.dataset.folders import Folder
from loadstone.dataset.saved import layout
from loadstone.dataset.saved.files import Shard
from loadstone.dataset.saved.layout import DRAFT_PREFIX, INFO, OURS, SPLITS, STATE, draft, read_document
from loadstone.dataset.saved.shards import shard_rows, write_shard
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError, brief, some
from loadstone.progress import Progress
from loadstone.store.records import key_of
from loadstone.tasks import Runner

JOURNAL = "journal"


class _Save:
    """One dataset on its way into one folder."""

    def __init__(self, dataset: DatasetCore, folder: Folder, save: str, max_shard_size: Any, num_shards: Any) -> None:
        self.dataset, self.folder, self.save = dataset, folder, save
        self.spans = shard_rows(dataset._view, max_shard_size, num_shards)
        self.names: list[str] = []
        self.format = layout.format_state(dataset._format)
        if not dataset.column_names and len(dataset):
            raise UsageError("A dataset that has rows but no columns cannot be saved.")
        try:
            json.dumps(self.format)
        except TypeError, ValueError:
            raise UsageError(
                f"The format's settings, {brief(dataset._format.kwargs)}, cannot be saved as JSON. "
                "Save dataset.with_format(None), and set the format again after loading."
            ) from None

    def begin(self) -> None:
        taken = set(self.folder.names())
        if SPLITS in taken:
            raise UsageError(f"{self.folder.shown()} holds a DatasetDict. Save to another folder, or to a split's.")
        old = _own_files(_replaceable(self.folder, STATE, "_data_files"))
        self.old_info = _replaceable(self.folder, INFO, "features", "description")
        names = [f"data-{at:05d}-of-{len(self.spans):05d}" for at in range(len(self.spans))]
        free = taken.isdisjoint(f"{name}.arrow" for name in names)
        self.names = [f"{name}.arrow" if free else f"{name}-{self.save}.arrow" for name in names]
        _note(self.folder, self.save, old + self.names)

    def describe(self, shards: Sequence[Shard]) -> None:
        features = self.dataset._view.features
        state = {
            "_data_files": [{"filename": shard.name} for shard in shards],
            "_fingerprint": key_of(features.to_dict(), [shard.hashes for shard in shards])[:16],
            **self.format,
            "_split": self.dataset.split,
        }
        info = layout.info_document(self.dataset._info, features)
        record = {"save": self.save, "features": info["features"], "files": [shard._asdict() for shard in shards]}
        self.folder.write(draft(self.save, STATE), layout.sealed(state, **record))
        self.folder.write(draft(self.save, INFO), layout.dumped(info))
        if self.old_info and self.old_info.pop("features", info["features"]) != info["features"]:
            # `datasets` then takes them from the Arrow files, and so cannot put the old features on the new rows.
            self.folder.write(draft(self.save, "bare"), layout.dumped(self.old_info))
            self.folder.rename(draft(self.save, "bare"), INFO)
        self.folder.flush()

    def publish(self) -> None:
        self.folder.rename(draft(self.save, STATE), STATE)
        self.folder.rename(draft(self.save, INFO), INFO)
        self.folder.flush()
        _sweep(self.folder, keep=self.names)

    def abandon(self) -> None:
        drafts = [draft(self.save, name) for name in (STATE, INFO, "bare", JOURNAL)]
        with suppress(OSError):  # The journal goes last, so that the next save removes what this one could not.
            for name in self.names + drafts if self.names else ():
                self.folder.remove(name)


def save_dataset(dataset: DatasetCore, folder: Folder, max_shard_size: Any, num_shards: Any, runner: Runner) -> None:
    save = _Save(dataset, folder, layout.new_save(), max_shard_size, num_shards)
    with _turn_at(folder):
        _write([save], runner)
        save.publish()


def save_splits(
    splits: Mapping[str, DatasetCore], folder: Folder, max_shard_size: Any, num_shards: Any, runner: Runner
) -> None:
    """Here the commit is `dataset_dict.json`. It names the save, by which readers find states that are not in place."""
    _check_splits(splits, num_shards)
    word, counts = layout.new_save(), num_shards or {}
    saves = [_Save(split, folder.child(name), word, max_shard_size, counts.get(name)) for name, split in splits.items()]
    with _turn_at(folder):
        if STATE in folder.names():
            raise UsageError(f"{folder.shown()} holds a single Dataset. Save the DatasetDict to another folder.")
        old = (_replaceable(folder, SPLITS, "splits") or {}).get(OURS, {})
        dropped = [name for name in old.get("splits", ()) if name not in splits]
        for save in saves:
            save.folder.make()
        _write(saves, runner)
        folder.write(draft(word, SPLITS), layout.sealed({"splits": list(splits)}, save=word, splits=list(splits)))
        folder.rename(draft(word, SPLITS), SPLITS)
        folder.flush()
        for save in saves:
            save.publish()
        for name in dropped:
            _drop(folder.child(name), old["save"])
        _sweep(folder)


@contextmanager
def _turn_at(folder: Folder) -> Iterator[None]:
    with folder.writing():
        folder.make()
        with folder.lock():
            yield


def _check_splits(splits: Mapping[str, Any], num_shards: Any) -> None:
    for name, split in splits.items():
        if not layout.is_plain_name(name) or name in (SPLITS, STATE):
            raise UsageError(f"The split name {brief(name)} cannot name a folder. Rename the split.")
        if not isinstance(split, DatasetCore):
            raise UsageError(f"The split {name!r} is a {type(split).__name__}, not a Dataset.")
    if num_shards is not None and not (isinstance(num_shards, Mapping) and num_shards.keys() <= splits.keys()):
        raise UsageError(f"num_shards must map splits ({some(splits)}) to numbers, not be {brief(num_shards)}.")


def _write(saves: Sequence[_Save], runner: Runner) -> None:
    """All but the commit. After an error, the folders hold what they did before."""
    with ExitStack() as undo, Progress("Saving", sum(len(save.dataset) for save in saves)) as progress:
        for save in saves:
            undo.callback(save.abandon)
            save.begin()
        tasks = [(at, *shard) for at, save in enumerate(saves) for shard in zip(save.names, save.spans, strict=True)]
        targets = [(save.folder, save.dataset._view) for save in saves]
        runner = runner if len(tasks) > 1 else Runner()
        job = partial(_write_task, targets, None if runner.parallel else progress)
        shards: list[list[Shard]] = [[] for _ in saves]
        with closing(runner.run(job, tasks, lambda task: task[1])) as results:
            for at, shard in results:
                shards[tasks[at][0]].append(shard)
                progress.advance(sum(shard.batch_rows) * runner.parallel)
        for save, written in zip(saves, shards, strict=True):
            save.describe(sorted(written, key=lambda shard: (len(shard.name), shard.name)))
        undo.pop_all()


def _write_task(targets: list[tuple[Folder, View]], progress: Progress | None, task: tuple[int, str, range]) -> Shard:
    at, name, rows = task
    folder, view = targets[at]
    return write_shard(folder, name, view, rows, progress)


def _replaceable(folder: Folder, name: str, *keys: str) -> dict[str, Any] | None:
    """The document that a save will replace. A file that merely has its name is somebody's work."""
    try:
        document = read_document(folder, name)
    except layout.NewerFormatError:
        raise
    except DataError:
        if any(f'"{key}"'.encode() in (folder.read(name) or b"") for key in keys):
            return None
        document = {}
    if document is not None and document.keys().isdisjoint(keys):
        raise UsageError(f"{folder.shown(name)} is not part of a saved dataset. Move it, or save to another folder.")
    return document


def _own_files(state: Mapping[str, Any] | None) -> list[str]:
    return [file["name"] for file in (state or {}).get(OURS, {}).get("files", ())]


def _note(folder: Folder, save: str, names: list[str]) -> None:
    with folder.create(draft(save, JOURNAL), flush=False) as file:
        file.write("".join(f"{name}\n" for name in names).encode())


def _sweep(folder: Folder, keep: Sequence[str] = ()) -> None:
    """Remove all drafts, and the files in journals but those to keep."""
    for name in folder.names():
        if name.startswith(DRAFT_PREFIX):
            if name.endswith(f".{JOURNAL}"):
                for listed in set((folder.read(name) or b"").decode(errors="replace").split("\n")[:-1]) - set(keep):
                    if layout.is_plain_name(listed):
                        folder.remove(listed)
            folder.remove(name)


def _drop(folder: Folder, save: str) -> None:
    """Remove a split that the DatasetDict no longer has, if it is still as that save wrote it."""
    with suppress(DataError):
        state = read_document(folder, STATE)
        if state and state.get(OURS, {}).get("save") == save:
            _note(folder, save, [STATE, INFO, *_own_files(state)])
            _sweep(folder)
            folder.remove_if_empty()
