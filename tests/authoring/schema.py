"""`python -m tests.authoring.schema` copies the built-in builders' options into the published JSON Schema."""

import json
from pathlib import Path

from loadstone.builders.lookup import BUILT_IN, builder_class
from loadstone.registry.parse import SCHEMA_PATH

PATH = Path(SCHEMA_PATH)
START = ',\n    "builder_name": {'
"""From here on, the file is generated."""


def text():
    rules = [_rule(name) for name in sorted(BUILT_IN)]
    definitions = [
        f'"builder_name": {json.dumps({"examples": sorted(BUILT_IN)})}',
        *(f'"{name}_options": {_by_line(builder_class(name).options_schema)}' for name in sorted(BUILT_IN)),
        '"options_by_builder": {"allOf": [\n      ' + ",\n      ".join(map(json.dumps, rules)) + "\n    ]}",
    ]
    return ",\n    ".join([PATH.read_text("utf-8").partition(START)[0], *definitions]) + "\n  }\n}\n"


def _rule(name):
    own = {"properties": {"options": {"$ref": f"#/$defs/{name}_options"}}}
    of_sources = {"files": {"additionalProperties": own}}
    of_configs = {"configs": {"additionalProperties": {"if": {"not": {"required": ["builder"]}}, "then": own}}}
    return {
        "if": {"required": ["builder"], "properties": {"builder": {"const": name}}},
        "then": {"properties": own["properties"] | of_sources | of_configs},
    }


def _by_line(schema):
    """What is required may be in the spec's options or in a source's, so neither is asked for it."""
    options = ",".join(f'\n      "{name}": {json.dumps(each)}' for name, each in schema.get("properties", {}).items())
    return f'{{"additionalProperties": false, "properties": {{{options}\n    }}}}'


if __name__ == "__main__":
    PATH.write_text(text(), "utf-8")
