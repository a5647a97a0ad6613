"""A label's codes serve to read files. Applied to rows that are read already, they would shift each label again."""

from loadstone.features.schema import Features


def without_codes(features: Features) -> Features:
    """As the cache stores them."""
    return Features.from_dict(features.to_dict()) if "codes=" in repr(features) else features
