"""Remove what verbs have made of one dataset."""

import os

from loadstone.cache.removal import removing
from loadstone.store.cache import Cache


def remove_results(cache: Cache, inputs: set[str]) -> int:
    """Remove the entries made from these inputs, and those made from them in turn. Those in use stay."""
    if not inputs or not os.access(cache.root, os.W_OK):
        return 0
    # Not by `rm`, for which it is an error that another process, such as another rank, has removed one first.
    with removing(cache, dry_run=False) as remover:
        rest = remover.survey.things
        while made := [thing for thing in rest if thing.input in inputs]:
            rest = [thing for thing in rest if thing.input not in inputs]
            inputs = {digest for thing in made for digest in thing.hashes}
            for thing in made:
                remover.remove(thing)
        return len(remover.result().removed)
