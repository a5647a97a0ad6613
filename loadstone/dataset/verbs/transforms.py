"""Verbs that call a user's function on every row."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from loadstone.dataset.core import DatasetCore
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.store.cache import Cache

if TYPE_CHECKING:
    from pyarrow.compute import Expression


class Transforms(DatasetCore):
    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        input_columns: str | Iterable[str] | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        drop_last_batch: bool = False,
        remove_columns: str | Iterable[str] | None = None,
        keep_in_memory: bool = False,
        load_from_cache_file: bool | None = None,
        cache_file_name: str | os.PathLike[str] | None = None,
        writer_batch_size: int | None = 1000,
        features: Mapping[str, Any] | None = None,
        disable_nullable: bool = False,
        fn_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        suffix_template: str | None = None,
        new_fingerprint: str | None = None,
        desc: str | None = None,
        try_original_type: bool | None = True,
        on_mixed_types: Literal["use_json"] | None = "use_json",
        *,
        executor: Any = None,
    ) -> Self:
        """With the columns that `function` returns for each row, or for each batch if `batched`, merged in.

        Only the columns that it touches are read, and only those that it produces are written. The result is cached
        under a fingerprint of the rows, the function and all that it depends on. `num_proc` or `executor` spread the
        work without changing the result. The function may be async.
        """
        from loadstone.dataset.mapping import options, run

        view, size = self._view, options.batch_rows(batched, batch_size, len(self))
        call = options.call_of(view, self._format, function, with_indices, with_rank, input_columns, size, fn_kwargs)
        call = options.for_map(
            call, view, remove_columns, features, disable_nullable, try_original_type, on_mixed_types
        )
        cache = self._cache or Cache.at()
        how = run.How(cache, keep_in_memory, load_from_cache_file, new_fingerprint, num_proc, executor, desc)
        if size and drop_last_batch:
            view = view.select(range(len(view) - len(view) % size))
        return self._transformed(run.mapped(view, call, options.checked(how, cache_file_name)), cache_file_name)

    def filter(
        self,
        function: Callable[..., Any] | Expression | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        input_columns: str | Iterable[str] | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        keep_in_memory: bool = False,
        load_from_cache_file: bool | None = None,
        cache_file_name: str | os.PathLike[str] | None = None,
        writer_batch_size: int | None = 1000,
        fn_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        suffix_template: str | None = None,
        new_fingerprint: str | None = None,
        desc: str | None = None,
        *,
        executor: Any = None,
    ) -> Self:
        """The rows for which `function`, or a pyarrow expression such as `pc.field("label") == 1`, is true.

        No row is copied. The other arguments are those of `map`; with `batched`, return a boolean for each row.
        """
        from loadstone.dataset.mapping import options, run

        view, cache = self._view, self._cache or Cache.at()
        how = run.How(cache, keep_in_memory, load_from_cache_file, new_fingerprint, num_proc, executor, desc)
        options.checked(how, cache_file_name)
        if options.is_expression(function):
            from loadstone.dataset.mapping.expression import verdicts

            if with_indices or with_rank or input_columns or fn_kwargs:
                raise UsageError("An expression takes no with_indices, with_rank, input_columns or fn_kwargs.")
            view = run.selected(view, verdicts(view, function))
        elif function is not None:
            size, format = options.batch_rows(batched, batch_size, len(self)), self._format
            call = options.call_of(view, format, function, with_indices, with_rank, input_columns, size, fn_kwargs)
            view = run.filtered(view, call, how)
        return self._transformed(view, cache_file_name)

    def _transformed(self, view: View, copy_to: str | os.PathLike[str] | None) -> Self:
        if copy_to is not None:
            from loadstone.dataset.mapping.run import write_copy

            write_copy(view, copy_to)
        format = self._format
        if format.columns is not None:
            kept = [name for name in format.columns if name in view.features]
            format = format._replace(
                columns=(*kept, *(name for name in view.features if name not in self._view.features))
            )
        return self._derive(view, format)
