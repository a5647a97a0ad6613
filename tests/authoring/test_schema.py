"""The published JSON Schema, as an editor uses it: whole, on YAML whose scalars have types."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from loadstone.features import Value
from loadstone.registry.find import find_spec, spec_names
from tests.authoring import schema

SCHEMA = json.loads(schema.PATH.read_bytes())


def complaints(text):
    document = json.loads(json.dumps(yaml.load(text, yaml.CSafeLoader), default=str))
    return [error.message for error in Draft202012Validator(SCHEMA).iter_errors(document)]


def test_the_builders_options_are_current():
    Draft202012Validator.check_schema(SCHEMA)
    assert schema.PATH.read_text("utf-8") == schema.text(), "Run `python -m tests.authoring.schema`."


def test_every_key_has_a_description():
    def is_described(node):
        return "description" in node or ("$ref" in node and is_described(SCHEMA["$defs"][node["$ref"].split("/")[-1]]))

    def bare(node):
        if isinstance(node, dict) and node.get("additionalProperties") is False:
            yield from (key for key, each in node["properties"].items() if not is_described(each))
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from bare(child)

    assert list(bare(SCHEMA)) == []


def test_the_types_on_offer_exist():
    for name in set(SCHEMA["$defs"]["feature"]["else"]["examples"]) - {"json", "image", "audio"}:
        assert Value(name).dtype == name


def test_an_editor_accepts_the_built_in_specs():
    found = {name: complaints(Path(find_spec(name)).read_bytes()) for name in spec_names()}
    assert {name: each for name, each in found.items() if each} == {}


@pytest.mark.parametrize(
    "body",
    [
        "builder: csv\noptions: OPTIONS",
        "builder: csv\nfiles: {train: {url: a.csv, options: OPTIONS}}",
        "builder: csv\nconfigs: {a: {options: OPTIONS}}",
        "builder: json\nconfigs: {a: {builder: csv, options: OPTIONS}}",
    ],
)
def test_an_editor_knows_each_builder_s_options(body):
    text = f"name: toy\nversion: 1.0.0\n{body}"
    assert complaints(text.replace("OPTIONS", "{header: false, skiprows: 2}")) == []
    assert "'field' was unexpected" in complaints(text.replace("OPTIONS", "{field: data}"))[0]
