import click

from loadstone.cli.arguments import json_option
from loadstone.cli.output import echo, echo_json


@click.command("validate")
@click.argument("specs", nargs=-1, required=True)
@json_option
@click.pass_context
def command(ctx: click.Context, specs: tuple[str, ...], as_json: bool) -> None:
    """Check specs and their locks, without downloading.

    Prints every problem as file:line:column, and exits with 1 if there is any.
    """
    from loadstone.authoring.validate import validate_spec

    found = {spec: validate_spec(spec) for spec in specs}
    if as_json:
        echo_json([problem._asdict() for problems in found.values() for problem in problems])
    else:
        for spec, problems in found.items():
            echo(*[str(problem) for problem in problems] or [f"{spec} is valid."])
    ctx.exit(1 if any(found.values()) else 0)
