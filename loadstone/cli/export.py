import os
import sys
from collections.abc import Iterable
from typing import Any

import click

from loadstone.cli.arguments import dataset_arguments
from loadstone.cli.output import echo
from loadstone.errors import counted
from loadstone.plan import redact

FORMATS = ("parquet", "jsonl", "json", "csv", "tsv", "xlsx", "saved")
_VERBS: dict[str, tuple[str, dict[str, Any]]] = {
    "parquet": ("to_parquet", {}),
    "jsonl": ("to_json", {}),
    "json": ("to_json", {"lines": False}),
    "csv": ("to_csv", {}),
    "tsv": ("to_csv", {"sep": "\t"}),
    "xlsx": ("to_xlsx", {}),
}
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


@click.command("export")
@dataset_arguments
@click.option(
    "-o", "--output", required=True, metavar="PATH", help="A file, a URL, or - for standard output. May hold {split}."
)
@click.option("-s", "--split", help="A split or an expression, such as 'test[:100]'. By default, all.")
@click.option("--format", type=click.Choice(FORMATS), help="By default, the output's extension.")
@click.option("-c", "--column", "columns", multiple=True, metavar="NAME", help="Only this column. Repeat for more.")
@click.option("--num-proc", type=click.IntRange(min=1), help="The number of processes.")
def command(
    request: dict[str, Any],
    output: str,
    split: str | None,
    format: str | None,
    columns: tuple[str, ...],
    num_proc: int | None,
) -> None:
    """Write a dataset as Parquet, JSON Lines, JSON, CSV, TSV or xlsx, or as a folder for load_from_disk (saved).

    DATASET is a name, a spec's path, a file, a folder, or a format with --data-files.
    """
    from loadstone.dataset.dictionary import DatasetDict

    format = format or _format_of(output)
    if format == "saved" and output == "-":
        raise click.UsageError("The format saved is a folder, so it cannot go to standard output.")
    one_file = format != "saved" and "{split}" not in output
    splits = _load(request, split, one_file, num_proc)
    for name, dataset in splits.items():
        _refuse_source(output.replace("{split}", name), dataset.info.download_checksums)
    if columns:
        splits = {name: dataset.select_columns(columns) for name, dataset in splits.items()}
    together = format == "saved" and split is None and "{split}" not in output
    if together:
        DatasetDict(splits).save_to_disk(output, num_proc=num_proc)
    for name, dataset in splits.items():
        target = os.path.join(output, name) if together else output.replace("{split}", name)
        if not together:
            verb, options = _VERBS.get(format, ("save_to_disk", {}))
            file = sys.stdout.buffer if output == "-" else target
            getattr(dataset, verb)(file, num_proc=num_proc, **options)
        if output != "-":
            echo(f"Wrote {counted(len(dataset), 'row')} of {name} to {redact(target)}")


def _refuse_source(target: str, sources: Iterable[str]) -> None:
    if os.path.isfile(target) and any(os.path.isfile(file) and os.path.samefile(file, target) for file in sources):
        raise click.UsageError(f"{target} is one of the files that the rows come from. Choose another output.")


def _format_of(output: str) -> str:
    stem, extension = os.path.splitext(output.lower())
    compressed = extension in _COMPRESSED
    format = (os.path.splitext(stem)[1] if compressed else extension)[1:]
    if output == "-" or format == "ndjson":
        return "jsonl"
    if format not in _VERBS or (compressed and format in ("parquet", "xlsx")):
        raise click.UsageError(f"Cannot tell the format from the name. Give --format: {', '.join(FORMATS)}.")
    return format


def _load(request: dict[str, Any], split: str | None, one_file: bool, num_proc: int | None) -> dict[str, Any]:
    from loadstone.load import load_dataset, load_dataset_builder

    if split is not None:
        return {split: load_dataset(**request, split=split, num_proc=num_proc)}
    if one_file and len(names := load_dataset_builder(**request).plan.splits) > 1:
        raise click.UsageError(
            f"There are several splits: {', '.join(names)}. Choose one with --split, or put {{split}} in the output."
        )
    return dict(load_dataset(**request, num_proc=num_proc))
