import os
from typing import Any

import click

from loadstone.cli.arguments import dataset_arguments, json_option
from loadstone.cli.output import as_json as json_value
from loadstone.cli.output import echo, echo_json, echo_table
from loadstone.errors import EmptySliceError, shortened
from loadstone.plan import Plan

VALUE_WIDTH = 500
SMALL_BYTES = 16 << 20


@click.command("show")
@dataset_arguments
@click.option("-s", "--split", help="A split or an expression, such as 'test[100:]'. By default train, or the first.")
@click.option("-n", "--rows", "count", type=click.IntRange(min=1), default=5, show_default=True, help="How many rows.")
@json_option
def command(request: dict[str, Any], split: str | None, count: int, as_json: bool) -> None:
    """Print the first rows of a dataset.

    DATASET is a name, a spec's path, a file, a folder, or a format with --data-files.
    """
    from loadstone.load import load_dataset_builder

    builder = load_dataset_builder(**request)
    splits = builder.plan.splits
    split = split or ("train" if "train" in splits else next(iter(splits)))
    if _is_small(builder.plan):
        try:
            # A slice lets the load skip the files that it does not need.
            dataset = builder.as_dataset(f"{split}[:{count}]" if split in splits else split)
        except EmptySliceError:  # The whole split may be empty, which is no error.
            dataset = builder.as_dataset(split)
    else:
        dataset = builder.as_streaming_dataset(split)
    rows = list(dataset.take(count))
    if as_json:
        echo_json(rows)
        return
    features = dataset.features  # Each use makes a copy.
    for index, row in enumerate(rows):
        echo(*[""] * (index > 0), f"{split} row {index}")
        echo_table(([name, _shown(value, features[name])] for name, value in row.items()), "  ")
    if not rows:
        echo(f"{split} has no rows.")


def _is_small(plan: Plan) -> bool:
    """Whether to load it, which checks whole files, rather than stream its head."""
    files = {each.resource for source in plan.sources.values() for part in source.parts for each in part.inputs}
    sizes = [os.path.getsize(file.location) if os.path.isfile(file.location) else file.size for file in files]
    return None not in sizes and sum(filter(None, sizes)) <= SMALL_BYTES


def _shown(value: Any, feature: object) -> str:
    import json

    from loadstone.features import ClassLabel

    if isinstance(feature, ClassLabel) and value is not None and value >= 0:
        return f"{value} ({feature.int2str(value)})"
    value = json_value(value)
    return shortened(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), VALUE_WIDTH)
