"""Hand the visible rows to other programs. The format has no say here: all columns go, as they are stored."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

from loadstone.dataset.arguments import column_names
from loadstone.dataset.core import DatasetCore
from loadstone.dataset.views.view import View

if TYPE_CHECKING:
    from loadstone.dataset.export.base import Exporter
    from loadstone.dataset.folders import Location, Options

type Target = Location | BinaryIO


class Exports(DatasetCore):
    def to_parquet(
        self,
        path_or_buf: Target,
        batch_size: int | None = None,
        storage_options: Options = None,
        *,
        num_proc: int | None = None,
        executor: Any = None,
        **options: Any,
    ) -> int:
        """Write a Parquet file that keeps the features, and return its size.

        Args:
            path_or_buf: A path or an fsspec URL, which is written atomically, or a binary file.
            batch_size: The number of rows in a row group.
            storage_options: Settings and credentials for a URL.
            num_proc: The number of processes that encode the rows. One process already uses several threads.
            executor: A `concurrent.futures.Executor` or a Dask client that encodes them instead.
            **options: Those of `pyarrow.parquet.ParquetWriter`, such as `compression`.
        """
        from loadstone.dataset.export.parquet import Parquet

        exporter = Parquet(self._view, batch_size, **options)
        return self._export(self._view, exporter, path_or_buf, storage_options, num_proc, executor)

    def to_json(
        self,
        path_or_buf: Target,
        batch_size: int | None = None,
        num_proc: int | None = None,
        storage_options: Options = None,
        *,
        executor: Any = None,
        **options: Any,
    ) -> int:
        """Write JSON Lines, or one array with `lines=False`, and return the size. See `to_parquet` for the arguments.

        The other options are `indent`, `force_ascii` and `compression`, which by default follows the file's name.
        """
        from loadstone.dataset.export.text import Json

        return self._export(self._view, Json(path_or_buf, **options), path_or_buf, storage_options, num_proc, executor)

    def to_csv(
        self,
        path_or_buf: Target,
        batch_size: int | None = None,
        num_proc: int | None = None,
        storage_options: Options = None,
        *,
        executor: Any = None,
        columns: str | Iterable[str] | None = None,
        **options: Any,
    ) -> int:
        """Write CSV, with lists and objects as JSON, and return the size. See `to_parquet` for the arguments.

        The options are `sep`, `header`, `na_rep`, `quoting`, `lineterminator`, `encoding` and `compression`.
        """
        from loadstone.dataset.export.text import Csv

        view = self._view if columns is None else self._view.project(column_names(columns, self._view.features))
        exporter = Csv(path_or_buf, list(view.features), **options)
        return self._export(view, exporter, path_or_buf, storage_options, num_proc, executor)

    def to_xlsx(
        self,
        path_or_buf: Target,
        sheet_name: str = "Sheet1",
        *,
        num_proc: int | None = None,
        storage_options: Options = None,
        executor: Any = None,
    ) -> int:
        """Write an Excel workbook, in which text is never a formula, and return its size."""
        from loadstone.dataset.export.xlsx import Xlsx

        return self._export(self._view, Xlsx(self._view, sheet_name), path_or_buf, storage_options, num_proc, executor)

    def _export(
        self, view: View, exporter: Exporter, target: Target, options: Options, num_proc: int | None, executor: Any
    ) -> int:
        from loadstone.dataset.export.base import export
        from loadstone.tasks import Runner

        return export(view, exporter, target, options, Runner(num_proc, executor, self._cache), self._cache)

    def to_sql(
        self, name: str, con: Any, batch_size: int | None = None, num_proc: int | None = None, **options: Any
    ) -> int:
        """Write a table through `pandas.DataFrame.to_sql`, with lists and objects as JSON. Returns the row count."""
        from loadstone.dataset.export.frames import sql_frame

        sql_frame(self._view).to_sql(name, con, **{"index": False, "chunksize": batch_size} | options)
        return len(self)

    def to_list(self) -> list[dict[str, Any]]:
        """All rows, each a dict."""
        from loadstone.dataset.export.frames import to_list

        return to_list(self._view)

    def to_dict(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """A dict of lists; with `batched`, an iterator of them."""
        from loadstone.dataset.export.frames import converted, dict_maker

        return converted(self._view, dict_maker(self._view), batched, batch_size)

    def to_pandas(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """A pandas DataFrame; with `batched`, an iterator of them."""
        from loadstone.dataset.export.frames import converted, pandas_maker

        return converted(self._view, pandas_maker(self._view), batched, batch_size)

    def to_polars(
        self,
        batch_size: int | None = None,
        batched: bool = False,
        schema_overrides: Mapping[str, Any] | None = None,
        rechunk: bool = False,
    ) -> Any:
        """A Polars DataFrame; with `batched`, an iterator of them. `rechunk` copies each column into one piece."""
        from loadstone.dataset.export.frames import converted
        from loadstone.dataset.formats.frames import to_polars

        return converted(self._view, lambda table: to_polars(table, schema_overrides, rechunk), batched, batch_size)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows as an Arrow stream, through which DuckDB, Polars and others read a dataset directly."""
        from loadstone.dataset.export.frames import reader

        return reader(self._view).__arrow_c_stream__(requested_schema)
