"""Read a part's files as tables. The cache and streams both get their rows here."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.convert import convert_table, match_names
from loadstone.features.misfit import Misfit
from loadstone.fetch.file import File
from loadstone.plan import ColumnRules, Source
from loadstone.prepare.joining import Joined
from loadstone.prepare.rules import apply_rules, wanted_in_files


class PartReader:
    """Reads the parts of one source. `features` are the final ones, where they are known."""

    def __init__(self, kind: type[Builder], source: Source, features: Features | None) -> None:
        self._rules = source.columns
        self.builder = kind(source.options, features and wanted_in_files(features, source.columns))

    def chunks(self, files: Iterable[File], first_row: int = 0) -> Iterator[Chunk]:
        """The rows after the spec's column rules, still in the types that the builder gave them."""
        if self._rules == ColumnRules():
            return self.builder.read(files)
        return apply_rules(self.builder, files, self._rules, first_row)

    def convert(self, chunk: Chunk, features: Features) -> pa.Table:
        """A chunk with these features. A value that does not fit is reported with its place in the file."""
        try:
            return convert_table(chunk.table, features, self.builder.spelling._replace(paths=False))
        except Misfit as misfit:
            for member in chunk.members if isinstance(chunk, Joined) else ():
                self.convert(member, features)
            raise DataError(misfit.describe(self._place(chunk, misfit))) from None
        except DataError as error:
            raise type(error)(f"{chunk.file.name}: {error}") from None

    def _place(self, chunk: Chunk, misfit: Misfit) -> str:
        if chunk.locate is None:
            return chunk.file.name
        column = misfit.path[0]
        column = match_names(chunk.table.column_names, [column]).get(column, column)
        in_file = {new: old for old, new in self._rules.rename}.get(column, column)
        return f"{chunk.file.name}, {chunk.locate(misfit.row, in_file)}"
