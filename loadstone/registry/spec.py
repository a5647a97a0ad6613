"""A checked spec. One that was seen before comes from the cache, without a YAML parser or a validator."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

import xxhash

from loadstone.errors import LimitError, NotFoundError, SpecError, close_matches, suggest
from loadstone.plan import is_url, redact
from loadstone.registry.configs import Config, working_call
from loadstone.registry.find import BUILT_IN, find_spec, is_remote, is_spec_path, spec_names
from loadstone.registry.versions import find_named
from loadstone.store.cache import Cache
from loadstone.store.records import hash_file, key_of
from loadstone.version import __version__

MAX_BYTES = 1 << 20
REVISION = 1
"""Raise this whenever the same spec gives another parsed document."""


class Spec(NamedTuple):
    path: str
    name: str
    version: str
    configs: list[Config]
    default: str
    """The key of the config to load when none is named, if there is such a config."""

    @classmethod
    def of(cls, path: str, parsed: dict[str, Any]) -> Spec:
        configs = [Config(name, body) for name, body in parsed["configs"].items()]
        return cls(path, parsed["name"], parsed["version"], configs, parsed["default"])

    @property
    def lock_path(self) -> str:
        return os.path.join(os.path.dirname(self.path), f"{self.name}.lock.json")


def open_spec(path: str, cache: Cache, trusted: bool = False, refresh: bool = False) -> Spec:
    """The spec with this name or path. A remote one needs `trusted` for its scripts, and `refresh` fetches it anew."""
    file = locate_spec(path, cache, refresh)
    content = read_spec(file)
    key = key_of(__version__, REVISION, file, trusted and is_remote(file), xxhash.xxh3_128_hexdigest(content))
    parsed = cache.read("specs", key)
    if parsed is None or not _is_current(parsed["code"]):
        from loadstone.registry.parse import parse_spec

        parsed = parse_spec(file, content, trusted=trusted)
        if os.path.dirname(file) == BUILT_IN or not _may_hold_credentials(parsed):
            cache.remember("specs", key, parsed)
    return Spec.of(file, parsed)


def locate_spec(path: str, cache: Cache, refresh: bool = False) -> str:
    is_name = not is_spec_path(path) and os.path.basename(path) == path
    if file := find_named(path, cache, refresh) if is_name else find_spec(path):
        return file
    raise _unknown(path, cache)


def read_spec(file: str) -> bytes:
    try:
        with open(file, "rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise SpecError(f"Cannot read {file}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise LimitError(f"{file} is over {MAX_BYTES >> 20} MiB, the limit for a spec. Keep data in files beside it.")
    return content


def _is_current(code: dict[str, str]) -> bool:
    with suppress(OSError):
        return all(hash_file(file) == digest for file, digest in code.items())
    return False


def _may_hold_credentials(parsed: dict[str, Any]) -> bool:
    """Whether a URL has a user or a query. A cache may be shared, so such a spec is parsed at each load."""
    # A part of one may stand in a parameter's table, and be joined to the rest by a template.
    texts = repr([[body["files"], body.get("params")] for body in parsed["configs"].values()])
    return re.search(r":\S*@|(://|\})\S*\?|\?\w+=", texts) is not None


def _unknown(path: str, cache: Cache) -> NotFoundError:
    if is_url(path):
        return NotFoundError(
            f"The spec {redact(path)} cannot be loaded by its URL. Put the URL of its folder in LOADSTONE_PATH and "
            "load it by name, or download it with its lock."
        )
    path = redact(path)
    if is_spec_path(path):
        folder, name = os.path.split(os.path.abspath(os.path.expanduser(path)))
        beside = sorted(filter(is_spec_path, os.listdir(folder))) if os.path.isdir(folder) else []
        hint = suggest(name, beside) if beside else "Check the path."
        return NotFoundError(f"There is no spec {name!r} in {folder}. {hint}")
    if os.path.exists(path):
        return NotFoundError(
            f"{path} is no spec, and this needs one. `loadstone new NAME {path}` writes a spec for data files."
        )
    names = spec_names()
    wanted = os.path.basename(path.rstrip("/")).partition("@")[0]
    if file := _file_like(path):
        return NotFoundError(f"There is no dataset, spec or file {path!r}. Did you mean {file!r}?")
    error = NotFoundError(f"There is no dataset, spec or file {path!r}. {suggest(wanted, names)}")
    for name in [*close_matches(wanted, names), "demo"]:
        with suppress(SpecError, LimitError):
            return error.with_example(working_call(open_spec(find_spec(name) or name, cache).configs, name))
    return error


def _file_like(path: str) -> str | None:
    """The file that was meant, if its extension was left out or mistyped. A spec comes before its data."""
    folder, name = os.path.split(path)
    with suppress(OSError, ValueError):
        stem = os.path.splitext(name)[0]
        files = sorted(file for file in os.listdir(folder or ".") if os.path.splitext(file)[0] == stem)
        if found := close_matches(name, files) if stem != name else [*filter(is_spec_path, files), *files]:
            return os.path.join(folder, found[0])
    return None
