"""The `loadstone` command: finds the subcommands, and turns every failure into a line and an exit code."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from loadstone.cli.output import echo
from loadstone.errors import LoadstoneError, close_matches, suggest
from loadstone.version import __version__

COMMANDS = (
    "list",
    "info",
    "show",
    "view",
    "prepare",
    "export",
    "new",
    "validate",
    "lock",
    "cache",
    "check",
    "mirror",
)
"""Each is a module of this package that defines `command`."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:
                return None
            ctx.fail(f"There is no command {cmd_name!r}. {_hint(cmd_name)}")
        command: click.Command = import_module(f"loadstone.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _brief_errors(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _brief_errors(ctx):
            return super().invoke(ctx)


def _hint(word: str) -> str:
    names = [*COMMANDS, "cache ls", "cache verify", "cache prune", "cache rm"]
    return suggest(word, names) if close_matches(word, names) else f"Choose from {', '.join(COMMANDS)}."


@contextmanager
def _brief_errors(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, click.Abort:
        raise
    except click.UsageError as error:
        _fail(ctx, 2, f"{error.format_message()} See `{(error.ctx or ctx).command_path} --help`.")
    except Exception as error:
        # click ends quietly when the reader of a pipe has gone.
        if ctx.params.get("traceback") or (isinstance(error, OSError) and error.errno == errno.EPIPE):
            raise
        if not isinstance(error, LoadstoneError):
            _fail(ctx, 1, f"{type(error).__name__}: {error} (`loadstone --traceback ...` shows where.)")
        if error.example:  # A call in Python is of no use here, and the help has the same arguments.
            _fail(ctx, 1, f"{error.problem} See `{ctx.command_path} {ctx.invoked_subcommand} --help`.")
        # An invalid spec has a line for each of its problems.
        _fail(ctx, 1, *getattr(error, "problems", [error]))


def _fail(ctx: click.Context, code: int, *messages: object) -> NoReturn:
    echo(*(f"Error: {message}".replace("\n", " ") for message in messages), err=True)
    ctx.exit(code)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="loadstone")
@click.option("--traceback", is_flag=True, help="Show Python's traceback for an error.")
def main(traceback: bool) -> None:
    """Find, verify and load datasets. To begin: loadstone show demo"""
