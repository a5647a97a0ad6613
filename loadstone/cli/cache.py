from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from loadstone.cli.arguments import cache_option, json_option
from loadstone.cli.output import byte_size, echo, echo_json, echo_table
from loadstone.errors import counted

if TYPE_CHECKING:
    from loadstone.cache import Item, Removal

_SUMMED_KINDS = ("pin", "memo", "leftover")
_SHOWN = 100
_AGES = (("day", 86400), ("hour", 3600), ("minute", 60))

_names = click.argument("names", nargs=-1, metavar="[NAME]...")
_kind = click.option("--kind", help="Only items of this kind: load, download, map, pin, leftover and so on.")
_dry_run = click.option("--dry-run", is_flag=True, help="Tell what would go, and remove nothing.")
_all = click.option("-a", "--all", "show_all", is_flag=True, help=f"Show every item, not the first {_SHOWN}.")


@click.group("cache")
def command() -> None:
    """List, verify and prune the cache.

    A NAME is an item's name, such as squad or squad/plain_text:train, its origin, or the start of its id.
    """


@command.command()
@_names
@_kind
@_all
@cache_option
@json_option
def ls(names: tuple[str, ...], show_all: bool, as_json: bool, **options: Any) -> None:
    """List the items, the most recently used first."""
    from loadstone import cache

    listing = cache.ls(*names, **options)
    if as_json:
        echo_json(listing._asdict() | {"items": [item._asdict() for item in listing.items]})
        return
    _echo_items(listing.items, show_all, summed=not (names or options["kind"]))
    echo(f"{byte_size(listing.size)} in {listing.folder}")


@command.command()
@_names
@_kind
@click.option("--repair", is_flag=True, help="Remove what is damaged, so that its next use makes it anew.")
@cache_option
@json_option
def verify(names: tuple[str, ...], repair: bool, as_json: bool, **options: Any) -> None:
    """Hash every file again."""
    from loadstone import cache

    found = cache.verify(*names, repair=repair, **options)
    if as_json:
        problems = [each._asdict() | {"items": [item._asdict() for item in each.items]} for each in found.problems]
        echo_json(found._asdict() | {"problems": problems})
    else:
        for path, fault, items in found.problems:
            echo(f"{path} is {fault}: {', '.join(f'{item.kind} {item.name}'.strip() for item in items)}")
        outcome = (", repaired." if repair else ". Run again with --repair.") if found.problems else "."
        checked = f"{counted(found.files, 'file')} ({byte_size(found.size)})"
        echo(f"Checked {checked}: {counted(len(found.problems), 'problem')}{outcome}")
    if found.problems and not repair:
        raise click.exceptions.Exit(1)


@command.command()
@click.option("--older-than", metavar="TIME", help="Remove what was last used longer ago, such as 30d or 12h.")
@click.option("--max-size", metavar="SIZE", help="Remove the least recently used until the cache fits, such as 50GB.")
@click.option("--leftovers", is_flag=True, help="Remove what ended jobs left behind, and files that nothing lists.")
@click.option("--grace", metavar="TIME", default="1h", show_default=True, help="Keep all that was used so recently.")
@_dry_run
@_all
@cache_option
@json_option
def prune(show_all: bool, as_json: bool, **options: Any) -> None:
    """Remove items by age or size, or leftovers. What a running job uses stays."""
    from loadstone import cache

    if options["older_than"] is None and options["max_size"] is None and not options["leftovers"]:
        raise click.UsageError("Give --older-than, --max-size or --leftovers.")
    _echo_removal(cache.prune(**options), options["dry_run"], show_all, as_json)


@command.command()
@_names
@_kind
@_dry_run
@_all
@cache_option
@json_option
def rm(names: tuple[str, ...], show_all: bool, as_json: bool, **options: Any) -> None:
    """Remove some items. What a running job uses stays."""
    from loadstone import cache

    if not (names or options["kind"]):
        raise click.UsageError("Give a NAME or --kind.")
    _echo_removal(removal := cache.rm(*names, **options), options["dry_run"], show_all, as_json)
    if removal.kept:
        raise click.exceptions.Exit(1)


def _echo_removal(removal: Removal, dry_run: bool, show_all: bool, as_json: bool) -> None:
    if as_json:
        kept = [item._asdict() | {"reason": reason} for item, reason in removal.kept]
        echo_json(removal._asdict() | {"removed": [item._asdict() for item in removal.removed], "kept": kept})
        return
    _echo_items(removal.removed, show_all, summed=True)
    reasons: dict[str, list[Item]] = {}
    for item, reason in removal.kept:
        reasons.setdefault(reason, []).append(item)
    for reason, items in list(reasons.items())[: None if show_all else _SHOWN]:
        advice = " To shorten that, give --grace, such as --grace 0s." * ("grace" in reason)
        echo(f"Kept {counted(len(items), 'item')} ({_own_size(items)}): {reason}.{advice}")
    freed = f"{'Would free' if dry_run else 'Freed'} {byte_size(removal.freed)}"
    echo(f"{freed}, leaving {byte_size(removal.size)}.")


def _echo_items(items: Sequence[Item], show_all: bool, summed: bool) -> None:
    """Small records and leftovers can be many, so each kind of them is `summed` in a line."""
    kinds = _SUMMED_KINDS if summed and not show_all else ()
    listed, now = [item for item in items if item.kind not in kinds], datetime.now(UTC)
    rows = [
        [
            item.id[:12],
            item.kind,
            item.name,
            "" if item.rows is None else f"{item.rows:,}",
            byte_size(item.size) + " (shared)" * (2 * item.own_size < item.size),
            "in use" if item.in_use else _ago((now - item.last_used).total_seconds()),
            item.origin,
        ]
        for item in listed[: None if show_all else _SHOWN]
    ]
    if rows:
        echo_table(_fitted([["ID", "KIND", "NAME", "ROWS", "SIZE", "LAST USED", "ORIGIN"], *rows]))
    if rest := listed[len(rows) :]:
        echo(f"{counted(len(rest), 'more item')} ({_own_size(rest)}), which --all shows")
    for kind in kinds:
        if alike := [item for item in items if item.kind == kind]:
            echo(f"{counted(len(alike), kind)} ({_own_size(alike)})")


def _fitted(rows: list[list[str]]) -> list[list[str]]:
    """On a terminal, the last column keeps as much of its end as fits, or goes. A pipe gets all."""
    if not sys.stdout.isatty():
        return rows
    *columns, _ = zip(*rows, strict=True)
    room = shutil.get_terminal_size().columns - sum(max(map(len, column)) + 2 for column in columns)
    if room < 12:
        return [row[:-1] for row in rows]
    return [[*row, last if len(last) <= room else f"...{last[3 - room :]}"] for *row, last in rows]


def _own_size(items: Iterable[Item]) -> str:
    return byte_size(sum(item.own_size for item in items))


def _ago(seconds: float) -> str:
    return next((f"{counted(int(seconds // size), unit)} ago" for unit, size in _AGES if seconds >= size), "just now")
