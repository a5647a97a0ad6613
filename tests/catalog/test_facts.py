"""Every config of every spec agrees with the recorded facts, and no lock holds a figure that they lack."""

import json

import pytest

from loadstone.features import ClassLabel, List, Translation, Value
from loadstone.registry.lock import Lock
from loadstone.registry.resolve import Request
from loadstone.registry.spec import open_spec
from loadstone.store.cache import Cache
from tests.catalog.contract import SPECS, spec_names

# Its files come and go, so it has no fixed facts.
NAMES = [name for name in spec_names() if name != "wikipedia"]
DOUBTFUL_COUNTS = {"iris", "news_commentary", "wikiann"}
WIDENED = {("go_emotions", "created_utc"): "float64"}


@pytest.fixture
def facts(name, shared):
    return json.loads((shared / "sources" / f"{name}.json").read_bytes())


def recorded_files(facts):
    """Each URL, and its sha256 and size, wherever the facts give them."""
    if isinstance(facts, dict):
        if "url" in facts and "sha256" in facts:
            yield facts["url"], {"sha256": facts["sha256"], "size": facts["size"]}
        if "url_pattern" in facts and "columns" in facts:
            for key, cells in facts["rows"].items():
                row = dict(zip(facts["columns"], cells, strict=True))
                yield facts["url_pattern"].format(config=key, file=key), {"sha256": row["sha256"], "size": row["size"]}
        for language, entry in facts["languages"].items() if facts.get("name") == "oscar" else ():
            for file, (size, digest) in entry["shards"].items():
                yield facts["url_pattern"].format(language=language, file=file), {"sha256": digest, "size": size}
    for inner in facts.values() if isinstance(facts, dict) else facts if isinstance(facts, list) else ():
        yield from recorded_files(inner)


def recorded_configs(facts):
    """Each config's rows by split, None where they are unknown."""
    configs = {config: entry.get("splits") for config, entry in facts.get("configs", {}).items()}
    table = facts.get("config_table", {"rows": {}})
    for config, cells in table["rows"].items():
        row = dict(zip(table["columns"], cells, strict=True))
        configs[config] = row.get("splits", row)
    match facts["name"]:
        case "cc100":
            return dict.fromkeys(facts["languages"], {"train": None}) | configs  # noqa: RUF024
        case "multi30k":
            return {"de-en": {"train": 29000, "validation": 1014, "test": 1000, "test_2017_mscoco": 461}}
        case "ntrex":
            return {"eng-zho-CN": facts["splits"]}
        case "omniglot":  # Only the counts of the small splits were read from files.
            return {"default": configs["default"] | {"train": None, "test": None}}
        case "opus100":
            return configs | facts["zero_shot"]["splits"]
        case "oscar":
            return {
                f"unshuffled_deduplicated_{code}": {"train": of["train"]} for code, of in facts["languages"].items()
            }
        case "tydiqa":
            gold = facts["gold_passage_languages"]["rows"].items()
            return configs | {f"secondary_task.{code}": {"train": None, "validation": row[2]} for code, row in gold}
    return configs


def as_fact(feature):
    if isinstance(feature, ClassLabel):
        return {"class_label": feature.names}
    if isinstance(feature, Translation):
        return {"translation": ["<first code of the config>", "<second code of the config>"]}
    if isinstance(feature, List):
        return {"list": as_fact(feature.feature)}
    if isinstance(feature, dict):
        return {"struct": {name: as_fact(field) for name, field in feature.items()}}
    if isinstance(feature, Value):
        return feature.dtype
    return {"audio": feature.sampling_rate} if hasattr(feature, "sampling_rate") else type(feature).__name__.lower()


def as_presented(fact):
    """A list of structs is presented as a struct of lists."""
    match fact:
        case {"list": {"struct": fields}}:
            return {"struct": {name: {"list": field} for name, field in fields.items()}}
    return fact


@pytest.mark.parametrize("name", NAMES)
def test_the_lock_has_only_recorded_checksums(name, facts, shared):
    held = json.loads((shared / "sources" / "files.json").read_bytes())["files"]
    recorded = dict(recorded_files([facts, held]))
    lock = Lock.read(str(SPECS / f"{name}.lock.json"))
    lock.check()
    assert lock.version == open_spec(name, Cache.at(None)).version
    assert lock.files == {url: recorded[url] for url in lock.files}


@pytest.mark.parametrize("name", NAMES)
def test_every_config_has_the_recorded_files_rows_and_columns(name, facts):
    cache = Cache.at(None)
    spec, files, configs = open_spec(name, cache), dict(recorded_files(facts)), recorded_configs(facts)
    lock = Lock.read(spec.lock_path)
    assert configs
    for config, splits in configs.items():
        info = Request.of(spec, name, config, {}, cache).describe(lock)
        entry = facts.get("configs", {}).get(config, {})
        for split, rows in (splits or {}).items():
            assert info.splits[split].num_examples == (None if name in DOUBTFUL_COUNTS else rows), (config, split)
        for url, file in info.download_checksums.items():
            digest = files.get(url, {}).get("sha256")
            assert file["checksum"] == (digest and f"sha256:{digest}") or url not in files, url
            assert url in files or url in lock.files or name in ("cc100", "spoken_digit") or "://" not in url, url
        if columns := entry.get("features", facts.get("features")):
            expected = [(key, WIDENED.get((name, key), as_presented(fact))) for key, fact in columns.items()]
            assert [(key, as_fact(feature)) for key, feature in info.features.items()] == expected, config
