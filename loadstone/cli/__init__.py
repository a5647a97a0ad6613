"""The command line. Commands only call the library, and import it when they run, so that `--help` is quick."""

from loadstone.cli.group import main

__all__ = ["main"]
