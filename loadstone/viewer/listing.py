"""The datasets that the viewer serves: the catalog, and the one that it was started with."""

import os
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from loadstone.cache import Item
from loadstone.cache.holders import Holders
from loadstone.cache.survey import Survey
from loadstone.dataset.saved.layout import SPLITS, STATE
from loadstone.load.functions import get_dataset_config_names, names_spec
from loadstone.plan import redact
from loadstone.registry.catalog import cards
from loadstone.registry.configs import choose
from loadstone.registry.find import is_spec_path, names_repository
from loadstone.registry.spec import open_spec
from loadstone.store.cache import Cache

_NO_PARAMETERS: tuple[str, ...] = ("data_dir", "trust_remote_code", "cache_dir")


class Listed(NamedTuple):
    key: str
    """Its name in a URL, which never stands for a path."""
    path: str
    keywords: Mapping[str, Any] = {}
    """For `load_dataset`."""
    configs: list[str] | None = None
    """Of a dataset that has no spec to tell them."""
    is_saved: bool = False

    @property
    def title(self) -> str:
        return self.key.removeprefix("~")

    @property
    def is_trusted(self) -> bool:
        return self.keywords.get("trust_remote_code") is True


def given(path: str, keywords: Mapping[str, Any], cache: Cache) -> tuple[Listed, str | None]:
    """What a command line names, and the config to begin with."""
    keywords = dict(keywords)
    wanted = keywords.pop("name", None)
    key = "~" + (os.path.basename(os.path.abspath(redact(path).partition("?")[0])) or "files")
    if any(os.path.isfile(os.path.join(os.path.expanduser(path), name)) for name in (STATE, SPLITS)):
        return Listed(key, path, configs=[], is_saved=True), None
    if names_repository(path):
        return Listed(f"~{path}", path, keywords, get_dataset_config_names(path, **keywords)), wanted
    if not names_spec(path, keywords.get("data_files")):
        get_dataset_config_names(path, **keywords)  # A slip in a path is told at once.
        return Listed(key, path, keywords, []), None
    own = {name: keywords.pop(name) for name in _NO_PARAMETERS if name in keywords}
    spec = open_spec(path, cache, "trust_remote_code" in own)
    if wanted or keywords:
        config, values = choose(spec.configs, spec.default, path, wanted, keywords)
        wanted = config.name(values)
    return Listed(key if is_spec_path(path) else path, path, own), wanted


def catalog() -> dict[str, dict[str, str]]:
    return {card["name"]: card for card in cards()}


class Cached(NamedTuple):
    """The loads of one config."""

    name: str
    config: str
    items: list[Item]

    @property
    def sources(self) -> list[str]:
        return sorted({item.name.rpartition(":")[2] for item in self.items})

    @property
    def split(self) -> str:
        """Most sources have the name of their split."""
        return "train" if "train" in self.sources else self.sources[0]

    @property
    def size(self) -> int:
        return sum(item.size for item in self.items)


def cached(cache: Cache) -> list[Cached]:
    """The most recently used first. Not by `ls`, whose search for unused leases would hold up every request."""
    survey, found = Survey(Holders(cache)), defaultdict(list)
    for thing in sorted(survey.things, key=lambda thing: -thing.used):
        if thing.kind == "load":
            name, _, config = thing.name.rpartition(":")[0].rpartition("/")
            found[name, config].append(survey.item(thing))
    return [Cached(name, config, items) for (name, config), items in found.items()]
