import click

from loadstone.cli.arguments import cache_option, data_dir_option, json_option, param_option
from loadstone.cli.output import echo, echo_json
from loadstone.errors import counted


@click.command("lock")
@click.argument("spec")
@click.argument("configs", nargs=-1)
@param_option
@data_dir_option
@cache_option
@json_option
def command(
    spec: str,
    configs: tuple[str, ...],
    params: dict[str, str],
    data_dir: str | None,
    cache_dir: str | None,
    as_json: bool,
) -> None:
    """Record a spec's checksums and row counts.

    Downloads and builds every config, or only CONFIGS, and writes NAME.lock.json beside the spec. If locked bytes or
    rows have changed, the spec needs a new version first.
    """
    from loadstone.authoring.lock import lock_spec

    lock = lock_spec(spec, configs, params, data_dir=data_dir, cache_dir=cache_dir)
    if as_json:
        echo_json(lock._asdict())
    else:
        echo(f"{lock.path} locks {counted(len(lock.files), 'file')} of version {lock.version}.")
