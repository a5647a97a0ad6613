"""A spec as YAML that people can read, in which no value from the data is taken for syntax."""

from collections.abc import Mapping
from typing import Any

import yaml

SCHEMA_NAME = "spec.schema.json"

_TO_FILL_IN = """\
# description: What the rows are.
# homepage: The publisher's page.
# license: An SPDX identifier, such as CC-BY-4.0.
"""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def spec_text(name: str, body: Mapping[str, Any]) -> str:
    head = _dumped({"name": name, "version": "1.0.0"})
    return f"# yaml-language-server: $schema=./{SCHEMA_NAME}\n{head}{_TO_FILL_IN}{_dumped(body)}"


def _dumped(mapping: Mapping[str, Any]) -> str:
    return yaml.serialize(_node(mapping, ()), Dumper=_Dumper, allow_unicode=True, width=110)


def _node(value: Any, path: tuple[str, ...]) -> yaml.Node:
    """Files and columns get a line each. Options and types go on one."""
    flow = bool(path) and path[0] != "files" and path != ("features",) and path[-1] != "struct"
    if isinstance(value, Mapping):
        pairs = [(_node(key, path), _node(item, (*path, key))) for key, item in value.items()]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=flow and "'struct': " not in repr(value))
    if isinstance(value, list):
        return yaml.SequenceNode("tag:yaml.org,2002:seq", [_node(item, path) for item in value], flow_style=flow)
    if isinstance(value, str):
        text = value if path == ("builder",) else value.replace("${", "$${")
        return yaml.ScalarNode("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')
    return yaml.representer.SafeRepresenter().represent_data(value)
