from typing import Any

import click

from loadstone.cli.arguments import cache_option, json_option, param_option, trust_option
from loadstone.cli.output import echo, echo_json
from loadstone.errors import counted


@click.command("mirror")
@click.argument("dataset")
@click.argument("folder", type=click.Path(file_okay=False))
@click.option("-c", "--config", "configs", multiple=True, help="Only this config. Repeat for more.")
@param_option
@trust_option
@cache_option
@json_option
def command(dataset: str, folder: str, as_json: bool, **options: Any) -> None:
    """Fill a folder for LOADSTONE_MIRROR.

    Downloads and verifies the files of every config of DATASET, which is a name, a spec's path or a Hub repository.
    """
    from loadstone.authoring.mirror import mirror_dataset

    done = mirror_dataset(dataset, folder, **options)
    if as_json:
        echo_json(done._asdict())
        return
    echo(f"Copied {counted(len(done.copied), 'file')} to {folder}, which had {len(done.kept):,} already.")
    echo(*(f"No checksum is known for {name}." for name in done.unlocked))
    echo(*(f"Skipped {name}, which is a manual or local file." for name in done.skipped))
