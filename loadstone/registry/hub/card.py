"""The YAML at the top of a repository's README, as JSON values."""

import json
import re
from itertools import accumulate, islice
from typing import Any

import yaml

from loadstone.errors import SpecError

MAX_DEPTH = 100
MAX_TOKENS = 2_000_000

_FRONT_MATTER = rb"(?ms)(?:\xef\xbb\xbf)?\s*---[ \t]*\n(.*?)^---[ \t]*$"
_NOT_OPTIONS = {"config_name", "data_files", "data_dir", "default", "description", "features", "version"}
_AS_TEXT = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_AS_TYPED = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def parse_card(repo: str, readme: bytes, overrides: bytes) -> dict[str, Any]:
    """Scalars stay text, so that a config or a label may be called `no`. Only a reader's options are typed."""
    front = re.match(_FRONT_MATTER, b"\n".join(readme.splitlines()))
    documents = [front[1] if front else b"", overrides]
    try:
        card, typed = _merged(documents, _AS_TEXT), _merged(documents, _AS_TYPED)
        configs = [
            {key: config[key] for key in config.keys() & _NOT_OPTIONS}
            | {"options": {key: value for key, value in options.items() if key not in _NOT_OPTIONS}}
            for config, options in zip(_records(card, "configs"), _records(typed, "configs"), strict=True)
        ]
        kept = {key: card.get(key, "") for key in ("license", "pretty_name")}
        return _as_json(kept | {"configs": configs, "dataset_info": _records(card, "dataset_info")})
    except (yaml.YAMLError, ValueError, TypeError) as error:
        reason = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise SpecError(f"The YAML in the README of {repo} is invalid: {reason}. Try another revision=.") from None


def _merged(documents: list[bytes], loader: Any) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for document in documents:
        # libyaml's loader recurses in C, where a deep document is a crash.
        steps = (
            isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            for event in yaml.parse(document, loader)
        )
        if any(depth > MAX_DEPTH for depth in accumulate(steps)):
            raise ValueError(f"it nests over {MAX_DEPTH} levels deep")
        if not isinstance(content := yaml.load(document, loader) or {}, dict):
            raise ValueError("it must be a mapping")
        merged |= content
    return merged


def _records(card: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Old cards list bare names under `configs`, which say nothing of files."""
    value = card.get(key)
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _as_json(card: dict[str, Any]) -> dict[str, Any]:
    tokens = list(islice(json.JSONEncoder(default=str).iterencode(card), MAX_TOKENS))
    if len(tokens) == MAX_TOKENS:
        raise ValueError(f"with its aliases written out, it has over {MAX_TOKENS:,} tokens")
    return dict(json.loads("".join(tokens)))
