from typing import Any

import click

from loadstone.cli.arguments import dataset_arguments
from loadstone.cli.output import echo


@click.command("view")
@dataset_arguments
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="By default 8470, or else any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(request: dict[str, Any], port: int | None, no_browser: bool) -> None:
    """Look through datasets in a browser.

    DATASET is a name, a spec's path, a file, a folder, or a format with --data-files. Without it, the first page is
    the catalog.
    """
    import threading
    import webbrowser

    from loadstone.viewer.server import Viewer

    if not request["path"] and request.keys() - {"path", "cache_dir"}:
        raise click.UsageError("Name the dataset that these options are for.")
    viewer = Viewer(request, port)
    echo(f"Serving {viewer.url}", "Press Ctrl+C to stop.")
    if not no_browser:
        # Some browsers keep their caller waiting.
        threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
    viewer.serve()


_dataset = next(param for param in command.params if param.name == "dataset")
_dataset.required, _dataset.default = False, ""
