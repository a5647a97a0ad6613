import shutil

import click

from loadstone.cli.arguments import json_option
from loadstone.cli.output import echo_json, echo_table
from loadstone.errors import shortened


@click.command("list")
@click.argument("text", default="")
@json_option
def command(text: str, as_json: bool) -> None:
    """List the datasets.

    These are the built-in ones and those in LOADSTONE_PATH, or only those with TEXT in their name or description.
    """
    from loadstone.registry.catalog import cards

    found = cards(text)
    if as_json:
        echo_json(found)
        return
    rows = [[card["name"], card["version"], shortened(card["license"], 24)] for card in found]
    used = sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    room = max(shutil.get_terminal_size((120, 0)).columns - used, 30)
    echo_table([*row, shortened(card["description"], room)] for row, card in zip(rows, found, strict=True))
