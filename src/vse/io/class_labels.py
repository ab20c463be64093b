"""The hub's data sets store a class as its number, and the names in the table's metadata."""

import json
from collections.abc import Mapping
from typing import Any


def hub_features(metadata: Mapping[bytes, bytes] | None) -> dict[str, Any]:
    """The description of each column, from an Arrow schema's metadata. Empty if the hub's library did not write it."""
    try:
        return dict(json.loads((metadata or {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def with_class_names(cell: Any, feature: Any) -> Any:
    """A row or a cell with each class's name in place of its number. -1, which means no label, becomes None."""
    if isinstance(feature, list) and feature:
        feature = {"feature": feature[0]}
    if not isinstance(feature, dict):
        return cell
    if feature.get("_type") == "ClassLabel" and isinstance(names := feature.get("names"), list) and type(cell) is int:
        return names[cell] if 0 <= cell < len(names) else None
    if isinstance(cell, list):
        return [with_class_names(element, feature.get("feature", feature)) for element in cell]
    if isinstance(cell, dict):
        inner = feature["feature"] if isinstance(feature.get("_type"), str) and "feature" in feature else feature
        return {key: with_class_names(value, inner.get(key)) for key, value in cell.items()}
    return cell
