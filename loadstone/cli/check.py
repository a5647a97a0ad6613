from __future__ import annotations

from typing import TYPE_CHECKING

import click

from loadstone.cli.arguments import cache_option, data_dir_option, json_option, param_option
from loadstone.cli.output import echo, echo_json
from loadstone.errors import counted

if TYPE_CHECKING:
    from loadstone.authoring.check import Report


@click.command("check")
@click.argument("spec")
@click.argument("configs", nargs=-1)
@param_option
@click.option("-s", "--split", "splits", multiple=True, help="Only this split. Repeat for more.")
@data_dir_option
@cache_option
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    spec: str,
    configs: tuple[str, ...],
    params: dict[str, str],
    splits: tuple[str, ...],
    data_dir: str | None,
    cache_dir: str | None,
    as_json: bool,
) -> None:
    """Build a spec's data and look for mistakes in it.

    Finds constant and empty columns, mass duplicates, rows shared between train and test, translations in the wrong
    script or language, and a stale lock, in every config or only CONFIGS. Exits with 1 on any finding that the spec
    does not list under `expected`.
    """
    from loadstone.authoring.check import check_spec

    report = check_spec(spec, configs, params, splits=splits, data_dir=data_dir, cache_dir=cache_dir)
    if as_json:
        findings = [
            each._asdict() | {"examples": [example._asdict() for example in each.examples]} for each in report.findings
        ]
        echo_json(report._asdict() | {"findings": findings})
    else:
        _echo_report(spec, report)
    ctx.exit(1 if report.unexpected else 0)


def _echo_report(spec: str, report: Report) -> None:
    for finding in report.findings:
        place = "/".join(name for name in (finding.config != "default" and finding.config, finding.split) if name)
        line = f"{finding.kind}{f' in {place}' if place else ''}: {finding.message}"
        if finding.reason is None:
            echo(line, *(f"  row {row}: {value}{note and f' ({note})'}" for row, value, note in finding.examples))
        else:
            echo(f"expected {line} {finding.reason.strip()}")
    rows = counted(sum(count for splits in report.rows.values() for count in splits.values()), "row")
    if report.unexpected:
        advice = "Mend the spec, or list what is true of the data under `expected`."
        echo(f"{spec} has {counted(len(report.unexpected), 'finding')} in {rows}. {advice}")
    else:
        echo(f"{spec} passes: {rows}.{'' if report.locked else ' It has no lock yet: run `loadstone lock`.'}")
