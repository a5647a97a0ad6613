"""Remove what verbs have made of one dataset."""

import os
from glob import escape, glob

from loadstone.cache.removal import removing
from loadstone.store.cache import Cache
from loadstone.store.entries import SHELF


def remove_results(cache: Cache, inputs: set[str]) -> int:
    """Remove the entries made from these inputs, and those made from them in turn. Those in use stay."""
    keys = (os.path.basename(path).removesuffix(".json") for path in glob(f"{escape(cache.path(SHELF))}/*.json"))
    manifests = {key: manifest for key in keys if (manifest := cache.read(SHELF, key))}
    doomed: set[str] = set()
    while made := [key for key, manifest in manifests.items() if manifest["about"].get("input") in inputs]:
        doomed.update(made)
        inputs = {file["hash"] for key in made for file in manifests.pop(key)["files"]}
    if not doomed:
        return 0
    # Not by `rm`, for which it is an error that another process, such as another rank, has removed one first.
    with removing(cache, dry_run=False) as remover:
        for thing in remover.survey.things:
            if thing.id in doomed:
                remover.remove(thing)
        return len(remover.result().removed)
