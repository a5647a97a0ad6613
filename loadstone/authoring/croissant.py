"""A config of a spec as Croissant 1.0, MLCommons' JSON-LD description of a dataset."""

import functools
import mimetypes
import os
import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from loadstone.features import ClassLabel, Feature, List, Translation, Value
from loadstone.info import DatasetInfo
from loadstone.plan import ColumnRules, is_url, redact
from loadstone.registry import discovery
from loadstone.registry.declared import column_rules
from loadstone.registry.files import NESTING, Entry, entries_of, lock_key, matches
from loadstone.registry.listing import GLOB
from loadstone.registry.lock import Lock
from loadstone.registry.resolve import Request, described
from loadstone.store.cache import Cache

Node = dict[str, Any]

_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source "
    "subField transform"
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}

_FORMATS = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "jsonl": "application/jsonlines",
    "ndjson": "application/jsonlines",
    "parquet": "application/x-parquet",
}
_DATA_TYPES = {"bool": "sc:Boolean", "u?int": "sc:Integer", "float|decimal": "sc:Float", "date|timestamp": "sc:Date"}


def croissant(
    path: str, config: str | None = None, params: Mapping[str, Any] = {}, *, cache: Cache, trusted: bool = False
) -> Node:
    """From the spec and its lock alone. A split is a record set only if Croissant's readers would give its rows."""
    request = described(path, config, params, cache=cache, trusted=trusted)
    lock = Lock.read(request.spec.lock_path)
    info, files = request.describe(lock), _Files(request, lock)
    for entry in request.entries:
        files.add(entry)
    record_sets = [each for split in info.splits for each in _record_sets(split, request, info, files)]
    return _without_blanks(
        {
            "@context": CONTEXT,
            "@type": "sc:Dataset",
            "conformsTo": "http://mlcommons.org/croissant/1.0",
            "name": info.dataset_name,
            "alternateName": info.config_name != "default" and f"{info.dataset_name}/{info.config_name}",
            "description": " ".join(filter(None, (info.description, info.status))),
            "version": info.version,
            "url": info.homepage,
            "license": _license(info.license),
            "citeAs": info.citation,
            # Croissant wants a checksum for each file, unless the files are said to be free to change.
            "isLiveDataset": files.some_unlocked or not files.nodes,
            "variableMeasured": [
                {"@type": "sc:PropertyValue", "name": name, "description": repr(feature)}
                for name, feature in (info.features or {}).items()
            ],
            "distribution": list(files.nodes.values()),
            "recordSet": record_sets,
        }
    )


class _Files:
    """The distribution: each file once, and what is read of each archive."""

    def __init__(self, request: Request, lock: Lock) -> None:
        self.request, self.lock = request, lock
        self.nodes: dict[tuple[str, ...], Node] = {}
        self.ids = set(request.body["splits"])
        self.some_unlocked = False

    def add(self, entry: Entry) -> list[Node]:
        """The nodes that hold an entry's rows."""
        found = []
        for url in self._urls(entry):
            if (url,) not in self.nodes:
                self.nodes[url,] = self._file(url, entry)
            found += [self._member(url, *member.split(NESTING)) for member in entry.members] or [self.nodes[url,]]
        return found

    def _urls(self, entry: Entry) -> list[str]:
        if is_url(entry.url) or entry.manual:
            return [entry.url]
        return list(matches(os.path.dirname(self.request.spec.path), entry.url))

    def _file(self, url: str, entry: Entry) -> Node:
        locked = self.lock.files.get(lock_key(url), {})
        self.some_unlocked |= not locked
        path = redact(url).partition("?")[0] if is_url(url) else url
        packed = "application/zip" if path.lower().endswith(".zip") else "application/x-tar"
        return self._node(path, "cr:FileObject") | _without_blanks(
            {
                "description": entry.manual,
                "contentUrl": lock_key(url),
                "sameAs": [lock_key(mirror) for mirror in entry.mirrors],
                "contentSize": locked.get("size") and f"{locked['size']} B",
                "encodingFormat": packed if entry.members or discovery.is_archive(path) else self._format(path),
                "sha256": locked.get("sha256"),
            }
        )

    def _member(self, *key: str) -> Node:
        if key not in self.nodes:
            outer = self._member(*key[:-1])
            kind, where = ("cr:FileSet", "includes") if GLOB.search(key[-1]) else ("cr:FileObject", "contentUrl")
            place = {"containedIn": {"@id": outer["@id"]}, where: key[-1], "encodingFormat": self._format(key[-1])}
            self.nodes[key] = self._node(key[-1], kind) | place
        return self.nodes[key]

    def _format(self, path: str) -> str:
        options, extension = self.request.body.get("options", {}), discovery.extension(path)
        if self.request.body["builder"] == "csv" and (separator := options.get("sep") or options.get("delimiter")):
            extension = {",": "csv", "\t": "tsv"}.get(separator, extension)
        return _FORMATS.get(extension) or _standard_types().get(f".{extension}", "application/octet-stream")

    def _node(self, path: str, kind: str) -> Node:
        return {"@type": kind, **_named(path.rstrip("/").rpartition("/")[2], self.ids)}


def _record_sets(split: str, request: Request, info: DatasetInfo, files: _Files) -> Iterator[Node]:
    """One for each file of the split, since a field has one source."""
    body = request.body
    if (source := body["files"].get(body["splits"][split])) is None or not info.features:
        return
    own = source if isinstance(source, dict) else {}
    rules = column_rules(body.get("columns", {}) | own.get("columns", {}))
    options = body.get("options", {}) | own.get("options", {})
    entries = list(entries_of(source))
    nodes = [node for entry in entries for node in files.add(entry)]
    # mlcroissant opens no nested archive, and reads a set of members only as whole files.
    if rules.where or any(NESTING in member or GLOB.search(member) for entry in entries for member in entry.members):
        return
    if not all(_is_plain(body["builder"], options, node["encodingFormat"]) for node in nodes):
        return
    for number, node in enumerate(nodes, 1):
        named = _named(f"{split}-{number}", files.ids) if nodes[1:] else {"@id": split, "name": split}
        origin = {"fileObject": {"@id": node["@id"]}}
        if fields := list(_fields(named["@id"], info.features, rules, origin, body["builder"] == "csv")):
            yield {"@type": "cr:RecordSet", **named, "description": f"Rows of the {split} split.", "field": fields}


def _is_plain(builder: str, options: Mapping[str, Any], format: str) -> bool:
    """Whether the media type says all that there is to know about reading a file."""
    formats = {"csv": ("csv", "tsv"), "json": ("jsonl",), "parquet": ("parquet",)}.get(builder, ())
    separator = "\t" if format == _FORMATS["tsv"] else ","
    usual = {"sep": separator, "delimiter": separator, "header": True}
    return format in map(_FORMATS.get, formats) and all((key, value) in usual.items() for key, value in options.items())


def _fields(
    above: str, features: Mapping[str, Feature], rules: ColumnRules, origin: Node, flat: bool
) -> Iterator[Node]:
    """The columns that the file itself holds."""
    made = {rules.row_number, *dict(rules.constants), *dict(rules.join), *re.compile(rules.captures or "").groupindex}
    in_file, separators = {new: old for old, new in rules.rename}, dict(rules.split)
    ids: set[str] = set()
    for name, feature in features.items():
        source = origin | {"extract": {"column": in_file.get(name, name)}}
        if name in separators:
            source["transform"] = {"separator": separators[name]}
        elif flat and not isinstance(feature, Value | ClassLabel):
            continue
        if made.isdisjoint((name, in_file.get(name, name))) and (field := _field(above, name, feature, source, ids)):
            yield field


def _field(above: str, name: str, feature: Feature, source: Node, ids: set[str]) -> Node | None:
    own = _named(name, ids)
    node = {"@type": "cr:Field", **own, "@id": f"{above}/{own['@id']}"}
    if isinstance(feature, List):
        node["repeated"], feature = True, feature.feature
    if isinstance(feature, ClassLabel):
        held = zip(feature.codes, feature.names, strict=True) if feature.codes else ()
        labels = ", ".join([f"{code} ({label})" for code, label in held] or feature.names)
        return node | {"description": f"A label: {labels}.", "dataType": "sc:Text", "source": source}
    if isinstance(feature, Value):
        kinds = (kind for pattern, kind in _DATA_TYPES.items() if re.match(pattern, feature.dtype))
        return node | {"dataType": next(kinds, "sc:Text"), "source": source}
    fields = feature.storage if isinstance(feature, Translation) else feature
    if not isinstance(fields, dict) or "transform" in source:
        return None
    inner: set[str] = set()
    parts = [
        _field(node["@id"], key, field, source | {"transform": {"jsonPath": key}}, inner)
        for key, field in fields.items()
        if key.isascii() and key.isidentifier()
    ]
    return node | {"subField": list(filter(None, parts))} if any(parts) else None


def _named(name: str, taken: set[str]) -> Node:
    """An identifier and a name in the few characters that Croissant allows. The identifier is then taken."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", name)[:200] or "_"
    free = next(each for number in count(1) if (each := plain + f"-{number}" * (number > 1)) not in taken)
    taken.add(free)
    return {"@id": free, "name": free}


def _license(text: str) -> str:
    return f"https://spdx.org/licenses/{text}.html" if re.fullmatch(r"MIT|[\w.]+(-[\w.]+)*-\d\.\d", text) else text


@functools.cache
def _standard_types() -> Mapping[str, str]:
    """Python's own table, without the machine's additions."""
    return mimetypes.MimeTypes().types_map[True]


def _without_blanks(node: Node) -> Node:
    return {key: value for key, value in node.items() if value}
