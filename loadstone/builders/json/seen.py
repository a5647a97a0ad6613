"""What the records so far have shown of their types. It only makes the later ones quicker to read."""

from collections.abc import Mapping

import pyarrow as pa

from loadstone.builders.json.fast import Parser
from loadstone.features import Feature, Features, Json, List, feature_of
from loadstone.features.infer import unify


class Seen:
    def __init__(self, declared: Mapping[str, Feature] | None) -> None:
        self.declared = declared or {}
        self.features = Features()
        self.parser = Parser(None, self.declared)
        self.wanted = self.declared
        """Or else the features on the way to each Json leaf. Later values there need not be tried as anything else."""

    def add(self, schema: pa.Schema) -> None:
        if self.parser.schema is None or not schema.equals(self.parser.schema):
            self.features = unify(self.features, {field.name: feature_of(field.type) for field in schema}, Json())
            self.parser = Parser(pa.schema(self.features.type), self.declared)
            self.wanted = self.declared or _mixed_fields(self.features)


def _mixed_fields(fields: dict[str, Feature]) -> dict[str, Feature]:
    return {name: mixed for name, field in fields.items() if (mixed := only_mixed(field))}


def only_mixed(feature: Feature) -> Feature | None:
    """A feature without the branches that lead to no Json."""
    if isinstance(feature, dict):
        return _mixed_fields(feature) or None
    if isinstance(feature, List):
        return List(item) if (item := only_mixed(feature.feature)) else None
    return feature if isinstance(feature, Json) else None
