"""Small specs, with their files beside them."""

from textwrap import dedent

HEAD = "name: toy\nversion: 1.0.0\n"


def write_spec(folder, body, files=()):
    """The path of a new `toy.yaml`, which has `body` from its third line on."""
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    (folder / "toy.yaml").write_text(HEAD + dedent(body).lstrip("\n"), "utf-8")
    return str(folder / "toy.yaml")
