"""From a spec's bytes to a checked JSON document, or to all of its problems at once."""

import inspect
import json
import os
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

from loadstone.builders.base import Builder
from loadstone.builders.lookup import builder_class
from loadstone.errors import LoadstoneError, suggest
from loadstone.registry import check_body
from loadstone.registry.check_params import name_faults, param_faults
from loadstone.registry.configs import Config
from loadstone.registry.declared import listed
from loadstone.registry.document import Document, KeyPath, Plain
from loadstone.registry.files import file_count, written_entries
from loadstone.registry.find import BUILT_IN, is_remote
from loadstone.registry.remote.rules import script_refusal
from loadstone.registry.scalars import NULLS, typed
from loadstone.registry.schema import Fault, faults
from loadstone.registry.template import TEMPLATED, fill
from loadstone.store.records import hash_file

SCHEMA_PATH = os.path.join(BUILT_IN, "spec.schema.json")
NAMES_COMPARED = 100_000


def parse_spec(path: str, content: bytes, find_files: bool = False, trusted: bool = False) -> dict[str, Any]:
    """The spec with each config complete in itself, and the hashes of the builders' code that shaped it.

    A load looks only for the local files that it needs. `find_files` looks for all.
    """
    document = Document(path, content)
    with open(SCHEMA_PATH, encoding="utf-8") as file:
        schema = json.load(file)
    # That part is for editors. Here the options are still text, and each builder checks its own.
    schema["$defs"]["options_by_builder"] = {}
    for fault in faults(document.root, schema):
        document.report(fault.path, fault.message, key=fault.key)
    root = document.root
    if not isinstance(root, dict) or not isinstance(root.get("configs", {}), dict):
        document.raise_problems()
    entries = root.get("configs", {"default": {}})
    drafts = [_Draft(document, key, trusted) for key, entry in entries.items() if isinstance(entry, dict)]
    for draft in drafts:
        draft.check(os.path.dirname(path) if find_files else None)
    default = root.get("default_config", "default")
    if "default_config" in root and document.is_sound(("default_config",)) and default not in entries:
        document.report(("default_config",), f"There is no config {default!r}. {suggest(default, entries)}")
    _check_names_differ(drafts)
    document.raise_problems()
    parsed = {
        "name": root["name"],
        "version": root["version"],
        "default": default,
        "configs": {draft.key: draft.body for draft in drafts},
        "code": {file: hash_file(file) for draft in drafts for file in draft.code},
    }
    # Through JSON, so that a fresh result is the same as a remembered one.
    return dict(json.loads(json.dumps(parsed)))


class _Draft:
    """A config under inspection. A part of it that has a problem is looked at no further."""

    def __init__(self, document: Document, key: str, trusted: bool) -> None:
        self.trusted = trusted
        self.document = document
        self.key = key
        self.own = document.root.get("configs", {}).get(key, {})
        # A copy, because configs that share a value may have builders that type it differently.
        self.body = deepcopy({name: value for name, value in (document.root | self.own).items() if name != "configs"})
        document.expand(len(repr(self.body)))
        self.config: Config | None = None
        self.code: list[str] = []

    def origin(self, path: KeyPath) -> KeyPath:
        return ("configs", self.key, *path) if path[0] in self.own else path

    def report(self, found: Iterable[Fault]) -> None:
        for fault in found:
            self.document.report(self.origin(fault.path), fault.message, key=fault.key)

    def has(self, *path: str) -> bool:
        return path[0] in self.body and self.document.is_sound(self.origin(path))

    def entries(self, key: str) -> list[tuple[str, Any]]:
        """The sound entries of one of the top-level mappings."""
        mapping = self.body.get(key)
        return [(name, mapping[name]) for name in mapping if self.has(key, name)] if isinstance(mapping, dict) else []

    def check(self, folder: str | None) -> None:
        for key, example in ("builder", "builder: csv"), ("files", "files: {train: train.csv}"):
            if key not in self.body:
                where = ("configs", self.key, key) if "configs" in self.document.root else (key,)
                self.document.report(where, f"Add the missing key {key!r}, such as {example}.")
        samples = self._check_params()
        for key in TEMPLATED if samples else ():
            self.report(check_body.template_faults((key,), self.body.get(key), samples[0]))
        self._check_entries(samples or [{}], folder)
        self._check_references()
        if builder := self._builder():
            self._type_options(builder, samples or [{}])
        for holder in self.body, *(source for _, source in self.entries("files") if isinstance(source, dict)):
            _read_nulls(holder)

    def _check_params(self) -> list[dict[str, str]]:
        """Sets of variables in which every choice occurs. None, when the parameters themselves are at fault."""
        if self.has("params"):
            self.report(param_faults(Config(self.key, self.body)))
        if "params" in self.body and not self.has("params"):
            return []
        config = Config(self.key, self.body)
        if "config_name" not in self.body:
            names = ["config"] * ("configs" in self.document.root or not config.params) + list(config.params)
            self.body["config_name"] = ".".join(f"${{{name}}}" for name in names)
        if self.has("config_name"):
            self.body["config_name"] = listed(self.body["config_name"])
            self.report(name_faults(config))
            self.config = config if self.has("config_name") else None
        templates = [value for key in TEMPLATED if "${" in repr(value := self.body.get(key))]
        tables = [name for param in config.params.values() for name in (param.name, *param.declared.get("tables", ()))]
        size, samples = len(repr([templates, tables])), []
        for sample in _samples(config):
            self.document.expand(size)
            samples.append(sample)
        return samples

    def _check_entries(self, samples: list[dict[str, str]], folder: str | None) -> None:
        for name, source in self.entries("files"):
            filled = _filled(source, samples)
            self.document.expand(max(map(_written_out_size, filled), default=0))
            self.report(_first(check_body.file_faults(("files", name), each, folder) for each in filled))
        if self.has("columns"):
            filled = _filled(self.body["columns"], samples)
            self.report(_first(check_body.column_faults(("columns",), each) for each in filled))
        for name, feature in self.entries("features"):
            filled = _filled(feature, samples)
            self.report(_first(check_body.feature_faults(("features", name), each) for each in filled))
        for name, split in self.entries("splits") if isinstance(self.body.get("files"), dict) else ():
            filled = _filled(split, samples)
            self.report(_first(check_body.split_faults(("splits", name), each, self.body["files"]) for each in filled))

    def _check_references(self) -> None:
        """Keys that would do nothing without another."""
        splits: Any = self.body.get("splits", self.body.get("files"))
        # A top-level entry may be meant for only some of the configs.
        is_own = "hidden" in self.own or "configs" not in self.document.root
        for name, _ in self.entries("hidden") if is_own and isinstance(splits, dict) else ():
            if name not in splits:
                self.report([Fault(("hidden", name), f"There is no split {name!r}. {suggest(name, splits)}", key=True)])
        if dict(self.entries("columns")).get("others") == "drop" and "features" not in self.body:
            self.report([Fault(("columns", "others"), "Add features, which say what columns to keep.")])
        # Without features a builder may take text for numbers, and so respell it.
        rules = {("files", name): source for name, source in self.entries("files") if isinstance(source, dict)}
        for path, holder in ({(): {"columns": dict(self.entries("columns"))}} | rules).items():
            for rule in {"join", "split"} & holder.get("columns", {}).keys() if "features" not in self.body else ():
                self.report([Fault((*path, "columns", rule), f"Add features, which {rule} needs.", key=True)])

    def _builder(self) -> type[Builder] | None:
        if not self.has("builder"):
            return None
        name = self.body["builder"]
        if name.endswith(".py"):
            if is_remote(self.document.path) and (refusal := script_refusal(name, self.trusted)):
                self.report([Fault(("builder",), refusal)])
                return None
            name = os.path.normpath(os.path.join(os.path.dirname(self.document.path), name))
        try:
            builder = builder_class(name)
        except LoadstoneError as error:
            self.report([Fault(("builder",), str(error))])
            return None
        self.body |= {"builder": name, "together": builder.together}
        self.code.append(name if name.endswith(".py") else inspect.getfile(builder))
        return builder

    def _type_options(self, builder: type[Builder], samples: list[dict[str, str]]) -> None:
        """Type and check the options of each source, which are the config's with its own in their place."""
        schema = builder.options_schema
        if not isinstance(self.body.get("options", {}), dict):
            return
        shared = typed(self.body.get("options", {}), schema)
        checked_shared = False
        for name, source in self.entries("files") or [("", {})]:
            own = typed(source.get("options", {}), schema) if isinstance(source, dict) else {}
            if checked_shared and not own:
                continue
            checked_shared |= not own
            self.document.expand(len(repr(shared)) * (len(samples) if "${" in repr(shared) else 1))
            for fault in _first(faults(each, schema, "option") for each in _filled(shared | own, samples)):
                if fault.path[:1] and fault.path[0] in own:
                    holder: KeyPath = ("files", name, "options")
                else:
                    holder = ("options",) if "options" in self.body else ("builder",)
                self.report([fault._replace(path=(*holder, *fault.path))])
            if own:
                source["options"] = own
        if shared:
            self.body["options"] = shared


def _samples(config: Config) -> Iterator[dict[str, str]]:
    choices = {}
    for name, param in config.params.items():
        # Where any two languages make a pair, the first few pairs hold them all.
        values = param.values()[: len(param.declared.get("languages", ())) or None]
        choices[name] = ["20000101"] if param.is_open and "choices" not in param.declared else values
    for index in range(max(map(len, choices.values()), default=1)):
        yield config.variables({name: values[index % len(values)] for name, values in choices.items()})


def _filled(value: Any, samples: list[dict[str, str]]) -> list[Any]:
    """The distinct forms that `value` takes. There are none to judge while a variable is unknown."""
    if any(check_body.template_faults((), value, samples[0])):
        return []
    if "${" not in repr(value):
        return [value]
    return list({repr(each): each for each in (fill(value, sample) for sample in samples)}.values())


def _written_out_size(source: Any) -> int:
    return sum(len(entry.url) * file_count(entry.url) for entry in written_entries(source))


def _first(attempts: Iterable[Iterable[Fault]]) -> list[Fault]:
    """The faults of the first sample that has any, as the others would repeat them."""
    return next(filter(None, map(list, attempts)), [])


def _read_nulls(holder: dict[str, Any]) -> None:
    """A constant is the one value outside the options that may be null."""
    columns = holder.get("columns")
    if isinstance(columns, dict) and isinstance(constants := columns.get("constants"), dict):
        constants |= {name: None for name, value in constants.items() if isinstance(value, Plain) and value in NULLS}


def _check_names_differ(drafts: list[_Draft]) -> None:
    owners: dict[str, str] = {}
    for draft in drafts if len(drafts) > 1 else ():
        for name in islice(draft.config.names(), NAMES_COMPARED // len(drafts) + 1) if draft.config else ():
            if owners.setdefault(name, draft.key) != draft.key:
                message = f"{name!r} names both {owners[name]} and {draft.key}. Add ${{config}} to config_name."
                draft.report([Fault(("config_name",), message)])
                break
