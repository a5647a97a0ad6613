"""Find a spec's problems without downloading anything."""

from loadstone.registry.lock import Lock
from loadstone.registry.parse import parse_spec
from loadstone.registry.problems import InvalidSpecError, Problem
from loadstone.registry.spec import Spec, locate_spec, read_spec
from loadstone.store.cache import Cache


def validate_spec(path: str) -> list[Problem]:
    """All that would stop a load, in any config, and a lock that is out of date."""
    file = locate_spec(path, Cache.at())
    try:
        spec = Spec.of(file, parse_spec(file, read_spec(file), find_files=True))
        lock = Lock.read(spec.lock_path)
        lock.check()
    except InvalidSpecError as error:
        return error.problems
    if lock.version not in (None, spec.version):
        advice = f"This locks version {lock.version}, but the spec is at {spec.version}. Run `loadstone lock`."
        return [Problem(lock.path, 1, 1, advice)]
    return []
