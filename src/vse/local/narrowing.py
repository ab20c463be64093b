"""A stricter copy of the user's schema, for a local model to write to. A reply that fits it fits the original."""

import copy
import re

from vse.answers.json_fields.schema_parts import Schema, parts_of

_LOOKAROUND = re.compile(r"\(\?<?[=!]")
_CONDITIONS = {"allOf", "not", "if", "dependentSchemas", "dependentRequired", "dependencies"}
_OPENINGS = {"additionalProperties", "unevaluatedProperties", "patternProperties", "minProperties"}


def narrowed(schema: Schema) -> Schema:
    schema = copy.deepcopy(schema)
    parts = list(parts_of(schema))
    can_close = not any(map(_shares_its_keys, parts))
    for part in parts:
        # If other keys are allowed, a small model invents them until it runs out of tokens.
        named = part.get("properties", {})
        if can_close and named and not part.keys() & _OPENINGS and set(part.get("required") or ()) <= set(named):
            part["additionalProperties"] = False
        # A grammar cannot look ahead, and pydantic's Decimal is a number or else a text whose pattern does.
        if usable := [each for each in part.get("anyOf", ()) if not _looks_around(each)]:
            part["anyOf"] = usable
    return schema


def _shares_its_keys(part: Schema) -> bool:
    """Whether other parts may name more keys of the same object, so that none may be closed by itself."""
    has_more = len(part.keys() & {"anyOf", "oneOf", "$ref"}) + bool(part.keys() & {"properties", "required"}) > 1
    return has_more or bool(part.keys() & _CONDITIONS)


def _looks_around(part: object) -> bool:
    return isinstance(part, dict) and _LOOKAROUND.search(part.get("pattern", "")) is not None
