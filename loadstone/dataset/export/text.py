"""JSON, JSON Lines and CSV."""

import csv
import json
import os
import re
from collections.abc import Iterable, Sequence
from functools import reduce
from importlib import import_module
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.export.base import Exporter, Sink, refuse_others
from loadstone.dataset.export.spelling import (
    bytes_of,
    escaped,
    joined,
    json_objects,
    literal,
    or_else,
    plain_texts,
    present,
)
from loadstone.errors import UsageError, brief, some
from loadstone.features.buffers import as_texts
from loadstone.features.dtypes import is_number

_CODECS = {"gz": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zip": "zip", "tar": "tar"}
_UTF8 = ("utf-8", "utf8", "UTF-8", None)


class _Text(Exporter):
    """Each piece is compressed alone. All these formats read a run of compressed pieces as one text."""

    def __init__(self, target: Any, compression: Any) -> None:
        if compression == "infer":
            name = os.fsdecode(target) if isinstance(target, str | bytes | os.PathLike) else ""
            compression = _CODECS.get(os.path.splitext(name)[1][1:].lower())
        if compression not in (None, *(known := ("gzip", "bz2", "xz", "zstd"))):
            raise UsageError(f"The compression {brief(compression)} is not supported. Choose from {some(known)}.")
        self._compression = compression
        self.head = self.tail = ""

    def text(self, batch: pa.RecordBatch, start: int) -> Any:
        raise NotImplementedError

    def encode(self, table: pa.Table, start: int) -> Any:
        texts = []
        for batch in filter(len, table.to_batches()):
            texts.append(self.text(batch, start))
            start += len(batch)
        return self._compressed(texts[0] if len(texts) == 1 else b"".join(texts))

    def join(self, pieces: Iterable[Any], sink: Sink) -> None:
        sink.write(self._compressed(self.head.encode()))
        for piece in pieces:
            sink.write(piece)
        if self.tail:
            sink.write(self._compressed(self.tail.encode()))

    def _compressed(self, data: Any) -> Any:
        if self._compression == "zstd":
            return pa.compress(data, "zstd")
        if self._compression == "gzip":
            return import_module("isal.igzip").compress(data, mtime=0)
        return import_module(self._compression.replace("xz", "lzma")).compress(data) if self._compression else data


class Json(_Text):
    def __init__(
        self,
        target: Any,
        lines: bool = True,
        force_ascii: bool = False,
        indent: int | None = None,
        compression: Any = "infer",
        **others: Any,
    ) -> None:
        super().__init__(target, compression)
        refuse_others("to_json", others, orient=("records",), index=(False, None), date_format=("iso",), mode=("w",))
        if indent and lines:
            raise UsageError("JSON Lines has one row a line, so it cannot be indented. Add lines=False.")
        self._lines, self._ascii, self._indent = lines, force_ascii, indent
        if not lines:
            self.head, self.tail = "[", "\n]\n"

    def text(self, batch: pa.RecordBatch, start: int) -> Any:
        fields = dict(zip(batch.schema.names, batch.columns, strict=True))
        data: Any = bytes_of(json_objects(fields, after="\n") if self._lines else json_objects(fields, before=",\n"))
        if self._indent:
            data = _indented(str(data, "utf-8"), " " * self._indent).encode()
        if self._ascii:
            data = re.sub(r"[^\0-\x7f]+", lambda match: json.dumps(match[0])[1:-1], str(data, "utf-8")).encode()
        return data if self._lines or start else data[1:]


def _indented(rows: str, step: str) -> str:
    """Lay out JSON without parsing its values, which could change them."""
    depth = 1

    def lay_out(match: re.Match[str]) -> str:
        nonlocal depth
        token = match[0]
        if token in "{[,":
            depth += token != ","
            return f"{token}\n{step * depth}"
        if token in "}]":
            depth -= 1
            return f"\n{step * depth}{token}"
        return ": " if token == ":" else token.strip()

    return re.sub(r'"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[][{},:]|\s+', lay_out, rows)


class Csv(_Text):
    def __init__(
        self,
        target: Any,
        names: Sequence[str],
        sep: str = ",",
        header: bool | Sequence[str] = True,
        na_rep: str = "",
        lineterminator: str | None = None,
        quoting: int | None = None,
        encoding: str | None = None,
        compression: Any = "infer",
        **others: Any,
    ) -> None:
        super().__init__(target, compression)
        refuse_others(
            "to_csv",
            others | {"encoding": encoding, "quoting": quoting, "lineterminator": lineterminator},
            index=(False, None),
            mode=("w",),
            quotechar=('"',),
            doublequote=(True,),
            encoding=(*_UTF8, "utf-8-sig"),
            quoting=(csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, None),
            lineterminator=("\n", "\r\n", None),
        )
        if not (isinstance(sep, str) and len(sep) == 1 and sep.isascii()) or sep in '"\r\n':
            raise UsageError(f"sep must be one ASCII character other than a quote or a line break, not {brief(sep)}.")
        self._sep, self._end, self._quoting, self._null = sep, lineterminator or "\n", quoting, na_rep
        if set(na_rep) & set(f'{sep}"\r\n'):
            raise UsageError(f"na_rep cannot hold the separator, a quote or a line break, as {brief(na_rep)} does.")
        titles = [str(title) for title in header] if isinstance(header, list | tuple) else names
        if len(titles) != len(names):
            raise UsageError(f"header has {len(titles)} names for {len(names)} columns.")
        self.head = "\ufeff" * (encoding == "utf-8-sig")
        if header:
            self.head += sep.join(self._cells(as_texts(titles)).to_pylist()) + self._end

    def text(self, batch: pa.RecordBatch, start: int) -> Any:
        first, *others = map(self._cells, batch.columns)
        if not self._null and all(cells.null_count for cells in others):
            # Readers skip a row that looks blank, unless it has quotes.
            empty = pc.or_kleene(first.is_null(), pc.utf8_is_space(first))
            blank = reduce(pc.and_, (cells.is_null() for cells in others), empty)
            first = pc.if_else(blank, _quoted(or_else(first, "")), first) if blank.true_count else first
        parts = [part for cells in (first, *others) for part in (or_else(cells, self._null), self._sep)]
        return bytes_of(joined(*parts[:-1], self._end))

    def _cells(self, array: pa.Array) -> pa.Array:
        kind = array.type
        if pa.types.is_boolean(kind):
            texts = pc.if_else(array, literal("True"), literal("False"))
        else:
            texts = plain_texts(array)
        if self._quoting == csv.QUOTE_ALL or (self._quoting == csv.QUOTE_NONNUMERIC and not is_number(kind)):
            return _quoted(texts)
        needs = [_holds_any(texts, chars) for chars in [present(texts, f'{self._sep}"\r\n')] if chars]
        if not is_number(kind):  # Quotes tell such text from a null.
            needs += [pc.equal(texts, literal(null)) for null in {"", self._null}]
        quote = reduce(pc.or_, needs) if needs else None
        if quote is None or not quote.true_count:
            return texts
        return _quoted(texts) if not quote.false_count else pc.if_else(quote, _quoted(texts), texts)


def _holds_any(texts: pa.Array, chars: str) -> pa.Array:
    return pc.match_substring_regex(texts, "[" + "".join(f"\\x{ord(char):02x}" for char in chars) + "]")


def _quoted(texts: pa.Array) -> pa.Array:
    return joined('"', escaped(texts, {'"': '""'}), '"')
