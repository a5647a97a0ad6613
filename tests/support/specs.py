"""Small specs, with their files beside them."""

from textwrap import dedent

from loadstone.registry.lock import Lock
from loadstone.registry.resolve import described

HEAD = "name: toy\nversion: 1.0.0\n"


def write_spec(folder, body, files=()):
    """The path of a new `toy.yaml`, which has `body` from its third line on."""
    for name, content in dict(files).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, "utf-8")
    (folder / "toy.yaml").write_text(HEAD + dedent(body).lstrip("\n"), "utf-8")
    return str(folder / "toy.yaml")


def describe(path, config=None, params=(), **options):
    """What a spec and its lock say."""
    request = described(path, config, dict(params), **options)
    return request.describe(Lock.read(request.spec.lock_path))
