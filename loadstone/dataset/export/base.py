"""Write one file from pieces that are encoded side by side: on threads, or by the workers of a Runner."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from loadstone.dataset.folders import Options, file_at, write_behind
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief
from loadstone.progress import Progress
from loadstone.store.cache import Cache
from loadstone.store.permissions import make_folder
from loadstone.tasks import Runner
from loadstone.threads import ordered_map


class Exporter:
    """A file format. It must pickle, as workers get a copy."""

    def rows_per_piece(self, view: View) -> int:
        return min(view.read_size, max(len(view) // 2 + 1, 1000))  # Two pieces keep two threads busy.

    def encode(self, table: pa.Table, start: int) -> Any:
        """The bytes for some rows, of which the first has the number `start`."""
        raise NotImplementedError

    def join(self, pieces: Iterable[Any], sink: Sink) -> None:
        """Write the whole file."""
        raise NotImplementedError


class Sink(io.RawIOBase):
    """Counts the bytes on their way to a file."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, 0

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:  # A raw file may take only a part.
            taken = self._file.write(rest)
            rest = rest[len(rest) if taken is None else taken :]
        self.size += len(whole)
        write_behind(self._file, len(whole))
        return len(whole)


def export(view: View, exporter: Exporter, target: Any, options: Options, runner: Runner, cache: Cache | None) -> int:
    """Write the rows to a path, a URL or a binary file, and return the number of bytes."""
    if not view.features:
        raise UsageError("A dataset without columns cannot be exported.")
    size = exporter.rows_per_piece(view)
    spans = [range(start, min(start + size, len(view))) for start in range(0, len(view), size)]
    job = partial(_encode, view, exporter)
    on_workers = runner.parallel and len(spans) > 1
    pieces: Any = _from_workers(job, spans, runner, cache or Cache.at()) if on_workers else ordered_map(job, spans)
    with opened_for_writing(target, options) as file, closing(pieces), Progress("Exporting", len(view)) as progress:

        def counted() -> Iterator[Any]:
            for piece, span in zip(pieces, spans, strict=True):
                yield piece
                progress.advance(len(span))

        exporter.join(counted(), sink := Sink(file))
    return sink.size


def _encode(view: View, exporter: Exporter, span: range) -> Any:
    return exporter.encode(view.read(span), span.start)


def _from_workers(job: Callable[[range], Any], spans: list[range], runner: Runner, cache: Cache) -> Iterator[bytes]:
    """The pieces in order. They come through the cache, so that only row numbers travel."""
    folder = Path(cache.claim("drafts", f"export-{os.urandom(12).hex()}"))
    with cache.writing():
        make_folder(str(folder))
    try:
        ready, wanted = {}, 0
        results = runner.run(
            partial(_leave, job, cache, folder), spans, lambda span: f"rows {span.start} to {span.stop - 1}"
        )
        with closing(results):
            for at, name in results:
                ready[at] = folder / name
                while path := ready.pop(wanted, None):
                    yield path.read_bytes()
                    path.unlink()
                    wanted += 1
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _leave(job: Callable[[range], Any], cache: Cache, folder: Path, span: range) -> str:
    # Each attempt has a name of its own, as a cluster may run a task twice.
    name = os.urandom(12).hex()
    with cache.writing():
        (folder / name).write_bytes(job(span))
    return name


@contextmanager
def opened_for_writing(target: Any, options: Options) -> Iterator[BinaryIO]:
    if hasattr(target, "write"):
        if isinstance(target, io.TextIOBase):
            raise UsageError("Exports write bytes. Open the file with 'wb', or pass its path.")
        yield target
        return
    if not isinstance(target, str | bytes | os.PathLike):
        raise UsageError(f"Export to a path, a URL or a binary file, not to {brief(target)}.")
    if os.path.exists(target) and not (os.path.isfile(target) or os.path.isdir(target)):
        with open(target, "wb") as stream:  # A pipe or a device, which must not be replaced.
            yield stream
        return
    folder, name = file_at(os.fsdecode(target), options)
    with folder.writing(name):
        folder.make()
        draft = f".loadstone-{os.urandom(8).hex()}.tmp"
        try:
            with folder.create(draft) as file:
                yield file
            folder.rename(draft, name)
        except BaseException:
            with suppress(OSError):
                folder.remove(draft)
            raise
        folder.flush()


def refuse_others(verb: str, options: dict[str, Any], **fixed: tuple[Any, ...]) -> None:
    """Options that were left over must be among `fixed`, with one of the values that say what we do anyway."""
    for name, value in options.items():
        if name not in fixed:
            raise UsageError(f"{verb} has no option {name!r}. For those of pandas, use to_pandas().{verb}(...).")
        if value not in fixed[name]:
            raise UsageError(
                f"{verb} cannot honour {name}={brief(value)}: it takes only {fixed[name][0]!r}. "
                f"For more, use to_pandas().{verb}(...)."
            )
