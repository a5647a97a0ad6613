"""Look after a cache: list what it holds, verify it, and remove what is no longer wanted."""

from loadstone.cache.items import Item
from loadstone.cache.removal import Removal, prune, rm
from loadstone.cache.survey import Listing, ls
from loadstone.cache.verification import Problem, Verification, verify

__all__ = ["Item", "Listing", "Problem", "Removal", "Verification", "ls", "prune", "rm", "verify"]
