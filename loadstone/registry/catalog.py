"""A line about each spec, read without checking it: a listing must be quick, and survive a broken spec."""

from contextlib import suppress

import yaml

from loadstone.plan import is_url
from loadstone.registry.find import in_folder, places, require_folder, spec_names
from loadstone.registry.remote.copies import Registry
from loadstone.store.cache import Cache

_FIELDS = ("version", "license", "description")


def cards(text: str = "") -> list[dict[str, str]]:
    """The name, version, license, description and path of each spec that has `text` in its name or description."""
    names = spec_names()
    paths: dict[str, str] = {}
    for place in reversed(places()):
        if is_url(place):
            paths |= Registry(place, Cache.at()).listed()
        else:
            require_folder(place)
            paths |= {name: path for name in names if (path := in_folder(place, name))}
    found = [{"name": name, **heading(path), "path": path} for name, path in sorted(paths.items())]
    return [card for card in found if text.casefold() in f"{card['name']} {card['description']}".casefold()]


def heading(path: str) -> dict[str, str]:
    """The fields usually come first, and then the rest of the file is not parsed."""
    found: dict[str, str] = {}
    key: str | None = None
    depth = 0
    with suppress(OSError, yaml.YAMLError), open(path, "rb") as file:
        for event in yaml.parse(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                text = getattr(event, "value", "")
                if key and key in _FIELDS:
                    found[key] = " ".join(text.split())
                key = text if key is None else None
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if len(found) == len(_FIELDS):
                break
    return {field: found.get(field, "") for field in _FIELDS}
