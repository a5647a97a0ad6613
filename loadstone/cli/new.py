import click

from loadstone.cli.arguments import by_split, cache_option, option_value, param_option
from loadstone.cli.output import echo
from loadstone.errors import counted, some


@click.command("new")
@click.argument("name")
@click.argument("locations", nargs=-1, required=True, metavar="[SPLIT=]URL_OR_FILE...")
@click.option("--builder", metavar="NAME", help="A builder or a script. By default, what the files call for.")
@click.option("--member", metavar="GLOB", help="Of each archive, only the members that match.")
@click.option("-o", "--output", default=".", metavar="FOLDER", help="Where to write. By default, here.")
@param_option
@cache_option
def command(
    name: str,
    locations: tuple[str, ...],
    builder: str | None,
    member: str | None,
    output: str,
    params: dict[str, str],
    cache_dir: str | None,
) -> None:
    """Look at some data and write NAME.yaml, a spec that loads it.

    Takes files, folders, globs, archives and URLs. Splits come from the files' names, unless each is given as
    SPLIT=FILE. No file that exists is changed.
    """
    from loadstone.authoring.new import new_spec

    options = {key: option_value(text) for key, text in params.items()}
    draft = new_spec(
        name, by_split(locations), options, builder=builder, member=member, folder=output, cache_dir=cache_dir
    )
    splits = ", ".join(f"{counted(rows, 'row')} in {split}" for split, rows in draft.rows.items())
    echo(f"Wrote {draft.path}, with the builder {draft.builder}: {splits}.")
    if draft.left_out:
        echo(f"Left out {some(draft.left_out)}. Add any that you need under `files` in the spec.")
    echo(f"Fill in its description and licence, then run `loadstone lock` and `loadstone check` on {draft.path}.")
