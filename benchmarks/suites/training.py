"""An epoch of shuffled batches of token rows: through the stock DataLoader, through `loader`, and through LitData."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from benchmarks import pairs
from benchmarks.harness import Case

BATCH = 64
SIZES = (10_000, 200_000)
LITDATA_ROWS = 50_000


def padding_collator(rows: list[dict[str, Any]]) -> dict[str, Any]:
    batch = {name: torch.stack([row[name] for row in rows]) for name in ("id", "label")}
    return batch | {"input_ids": pad_sequence([row["input_ids"] for row in rows], batch_first=True)}


COLLATORS = {"fixed tokens": None, "tokens": padding_collator}


def consume(batches: Iterable[dict[str, Any]]) -> tuple[int, int]:
    """The number of rows, and a sum that is right only if each row's first token came with its own id."""
    rows = total = 0
    for batch in batches:
        ids = batch["id"].numpy()
        rows += len(ids)
        total += int(ids @ batch["input_ids"].numpy()[:, 0])
    return rows, total


def stock(folder: Path, kind: str, rows: int, library: str) -> tuple[int, int]:
    dataset = getattr(pairs.pair(folder, kind, rows), library).with_format("torch")
    return consume(DataLoader(dataset, BATCH, shuffle=True, collate_fn=COLLATORS[kind]))


def loader(folder: Path, kind: str, rows: int, **options: Any) -> tuple[int, int]:
    return consume(pairs.pair(folder, kind, rows).loadstone.loader(BATCH, shuffle=True, **options))


@cache
def litdata_folder(folder: Path, kind: str, rows: int) -> str:
    """The rows as LitData's chunks. Lists are flat arrays, which it reads faster than tensors."""
    from litdata.streaming import Cache

    path = str(folder / f"litdata-{kind}-{rows}")
    writer = Cache(path, chunk_bytes="64MB")
    for at, row in enumerate(pairs.pair(folder, kind, rows).loadstone.with_format("numpy")):
        writer[at] = {name: value if value.ndim else int(value) for name, value in row.items()}
    writer.done()
    writer.merge()
    return path


def litdata_collator(rows: list[dict[str, Any]]) -> dict[str, Any]:
    batch = {name: torch.tensor([row[name] for row in rows]) for name in ("id", "label")}
    lists = [torch.from_numpy(row["input_ids"]) for row in rows]
    return batch | {"input_ids": pad_sequence(lists, batch_first=True)}


def litdata(folder: Path, kind: str, rows: int) -> tuple[int, int]:
    from litdata import StreamingDataLoader, StreamingDataset

    dataset = StreamingDataset(litdata_folder(folder, kind, rows), shuffle=True)
    collator = litdata_collator if COLLATORS[kind] else None
    return consume(StreamingDataLoader(dataset, batch_size=BATCH, collate_fn=collator))


def cases(folder: Path) -> Iterator[Case]:
    for kind in COLLATORS:
        for rows in SIZES:
            data, size = (folder, kind, rows), f"{kind}, {rows:,} rows"
            shared: dict[str, Any] = {"before": partial(pairs.pair, *data), "per": rows}
            theirs = {"datasets": partial(stock, *data, "datasets")}
            yield Case(
                f"stock DataLoader, {size}", {"loadstone": partial(stock, *data, "loadstone"), **theirs}, 5, **shared
            )
            yield Case(f"loader, {size}", {"loadstone": partial(loader, *data), **theirs}, 20, **shared)
        data = folder, kind, LITDATA_ROWS
        runs = {"loadstone": partial(loader, *data), "litdata": partial(litdata, *data)}
        name = f"loader beside LitData, {kind}, {LITDATA_ROWS:,} rows"
        yield Case(name, runs, 2, "litdata", before=partial(litdata_folder, *data), per=LITDATA_ROWS)
