"""Hand rows to `datasets`, and take rows from it, without a copy."""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.core import DatasetCore
from loadstone.dataset.folders import Folder
from loadstone.dataset.saved import layout
from loadstone.dataset.saved.files import ForeignFile, SavedFile, conformed
from loadstone.dataset.saved.shards import for_peer, peer_schema, write_shard
from loadstone.dataset.views.table import Block, InMemory, Segment, Table
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.extras import require
from loadstone.features import Features
from loadstone.features.buffers import as_arrow
from loadstone.features.media import has_media
from loadstone.store.files import MappedFile
from loadstone.store.records import key_of, replacing


def to_hf(dataset: DatasetCore) -> Any:
    datasets = require("datasets")
    view, format = dataset._view, dataset._format
    info = datasets.DatasetInfo.from_dict(layout.info_document(dataset._info, view.features))
    # `datasets` writes the results of its transforms beside the files that it maps, so it gets links to ours.
    folder = Folder(os.path.join(os.path.abspath(datasets.config.HF_DATASETS_CACHE), "loadstone", view.fingerprint))
    table, indices = _Lender(datasets.table, folder).lend(view)
    result = datasets.Dataset(table, info, dataset.split and datasets.Split(dataset.split), indices, view.fingerprint)
    if format.type == "custom":
        result.set_transform((format.kwargs or {})["transform"], format.columns, format.output_all_columns)
    elif format != type(format)():
        result.set_format(format.type, format.columns, format.output_all_columns, **format.kwargs or {})
    return result


class _Lender:
    """Makes the tables of `datasets`, whose module of them is `tables`."""

    def __init__(self, tables: Any, folder: Folder) -> None:
        self._tables, self._folder = tables, folder
        self._mapped: dict[str, Any] = {}

    def lend(self, view: View) -> tuple[Any, Any]:
        """A table of all columns, and one of row numbers unless the rows are in order."""
        if not len(view) or not view.groups or peer_schema(view.features).types != view.features.arrow_schema.types:
            return self._copy(view), None
        if all(isinstance(rows, range) for _, rows in view.groups):
            tables, indices = [table.slice(rows) for table, rows in view.groups if isinstance(rows, range)], None
        elif _share_rows(view):
            tables = [table for table, _ in view.groups]
            numbers = as_arrow(np.asarray(view.groups[0].rows, np.int64)).view(pa.uint64())
            indices = self._tables.InMemoryTable(pa.table({"indices": numbers}))
        else:
            return self._copy(view), None
        whole = self._joined([self._group(table) for table in tables], axis=1)
        return whole if whole.column_names == list(view.features) else whole.select(list(view.features)), indices

    def _joined(self, tables: list[Any], axis: int) -> Any:
        return tables[0] if len(tables) == 1 else self._tables.ConcatenationTable.from_tables(tables, axis=axis)

    def _group(self, table: Table) -> Any:
        runs: list[list[Block]] = []
        for block in table.blocks:
            if runs and _follows(runs[-1][-1], block):
                runs[-1].append(block)
            else:
                runs.append([block])
        return self._joined([self._run(Table(table.schema, run)) for run in runs], axis=0)

    def _run(self, run: Table) -> Any:
        """Consecutive rows of one segment."""
        first = run.blocks[0]
        if (path := first.segment.path) and _maps_as_it_is(first.segment):
            if path not in self._mapped:
                self._mapped[path] = self._tables.MemoryMappedTable.from_file(self._link(first.segment, path))
            table = self._mapped[path]
            if len(table) != len(run):
                table = table.slice(sum(first.segment.batch_rows[: first.batch]) + first.start, len(run))
            if first.columns != tuple(range(table.num_columns)):
                table = table.select(list(first.columns))
            if table.column_names != run.schema.names:
                table = table.rename_columns(run.schema.names)
            return table.replace_schema_metadata(None)
        return self._tables.InMemoryTable(run.read(range(len(run))))

    def _link(self, segment: Segment, path: str) -> str:
        link = self._folder.path(f"{key_of(segment.digest)}.arrow")
        if not (os.path.exists(link) and os.path.samefile(link, path)):
            with replacing(link) as draft:
                try:  # A hard link outlives the pruning of our cache, and a save over the file's folder.
                    os.link(path, draft)
                except OSError:
                    os.symlink(path, draft)
        return link

    def _copy(self, view: View) -> Any:
        if not any(segment.path for segment in view.segments):
            schema = peer_schema(view.features)
            # Only a reader turns the names of the extension types of `datasets` into those types.
            batches = for_peer(view.read(), schema).to_batches()
            schema = pa.ipc.read_schema(schema.serialize())
            batches = [pa.ipc.read_record_batch(batch.serialize(), schema) for batch in batches]
            return self._tables.InMemoryTable(pa.Table.from_batches(batches, schema))
        if not os.path.exists(path := self._folder.path("rows.arrow")):
            with replacing(path) as draft:
                write_shard(self._folder, os.path.basename(draft), view, range(len(view)))
        return self._tables.MemoryMappedTable.from_file(path)


def _share_rows(view: View) -> bool:
    first = view.groups[0]
    return all(len(table) == len(first.table) and np.array_equal(rows, first.rows) for table, rows in view.groups)


def _follows(last: Block, block: Block) -> bool:
    return (
        last.segment is block.segment
        and (last.columns, last.batch + 1, last.stop)
        == (block.columns, block.batch, last.segment.batch_rows[last.batch])
        and block.start == 0
    )


def _maps_as_it_is(segment: Segment) -> bool:
    """Whether `datasets` will see in a file the very batches that we do. It checks no hash, so we do that first."""
    if isinstance(segment, SavedFile):
        segment.check()
    segment.batch(0)
    return segment.is_plain_stream if isinstance(segment, ForeignFile) else isinstance(segment, SavedFile | MappedFile)


class Borrowed(InMemory):
    """A table of `datasets`. It pickles as that does: a mapped one as its path and the steps that made it."""

    def __init__(self, table: Any, features: Features) -> None:
        self._table, self._features, self._schema = table, features, pa.schema(features.type)
        super().__init__(table.table.to_batches())

    def batch(self, index: int) -> pa.RecordBatch:
        return conformed(self._batches[index], self._features, self._schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return Borrowed, (self._table, self._features)


def from_hf[D: DatasetCore](kind: type[D], source: Any) -> D:
    if not isinstance(source, require("datasets").Dataset):
        raise UsageError(
            f"Dataset.from_hf takes a datasets.Dataset, not a {type(source).__name__}. "
            "For several splits, use DatasetDict.from_hf."
        )
    features = Features.from_dict(source.features.to_dict())
    view = View.of(features, [Borrowed(source.data, features)])
    if media := Features({name: feature for name, feature in features.items() if has_media(feature)}):
        from loadstone.dataset.operations.embedding import embedded

        files = embedded(view.project(list(media)), media, None)
        view = view if files is None else view.join(files)
    if source._indices is not None:
        view = view.select(source._indices.column(0).to_numpy().astype(np.int64))
    info = layout.info_in(
        vars(source.info)
        | {
            "version": source.info.version and str(source.info.version),
            "splits": [vars(split) | {"name": name} for name, split in (source.info.splits or {}).items()],
        }
    )
    return kind(view, info, source.split and str(source.split), format=layout.format_in(vars(source)))
