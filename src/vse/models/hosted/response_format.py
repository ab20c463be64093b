"""A JSON Schema as the `response_format` of a request, strict wherever OpenAI would take it so."""

from itertools import count
from typing import Any

MAX_INLINED = 1000
_ANNOTATIONS = frozenset({"description", "title", "default", "examples", "deprecated", "$comment"})
_DEFINITIONS = frozenset({"$defs", "definitions"})


def response_format(schema: Any) -> dict[str, Any]:
    if schema == {"type": "object"}:
        return {"type": "json_object"}
    inlined = _with_described_references_inlined(schema) if isinstance(schema, dict) else {}
    is_strict = inlined.get("type") == "object" and _may_be_strict(inlined)
    sent = {"name": "answer", "schema": inlined if is_strict else schema, "strict": is_strict}
    return {"type": "json_schema", "json_schema": sent}


def _with_described_references_inlined(schema: dict[str, Any]) -> Any:
    """Pydantic writes a nested model's description beside its `$ref`, and a strict schema may have nothing there."""
    targets = {
        f"#/{key}/{name}": part
        for key in _DEFINITIONS
        if isinstance(schema.get(key), dict)
        for name, part in schema[key].items()
        if isinstance(part, dict)
    }
    inlined = count()

    def rewritten(part: Any, opened: tuple[str, ...]) -> Any:
        if isinstance(part, list):
            return [rewritten(element, opened) for element in part]
        if not isinstance(part, dict):
            return part
        reference, beside = part.get("$ref"), {key: value for key, value in part.items() if key != "$ref"}
        is_described = isinstance(reference, str) and beside and beside.keys() <= _ANNOTATIONS | _DEFINITIONS
        if is_described and reference in targets and reference not in opened and next(inlined) < MAX_INLINED:
            return rewritten(targets[reference] | beside, (*opened, reference))
        return {key: rewritten(value, opened) for key, value in part.items()}

    try:
        return rewritten(schema, ())
    except RecursionError:
        return schema


def _may_be_strict(part: object) -> bool:
    """Each object must require all of its keys and allow no others, and a `$ref` must stand alone."""
    if isinstance(part, dict) and isinstance(part.get("$ref"), str) and len(part) > 1:
        return False
    if isinstance(part, dict) and (part.get("type") == "object" or "properties" in part):
        named, required = part.get("properties", {}), part.get("required", [])
        is_complete = isinstance(named, dict) and isinstance(required, list) and all(key in required for key in named)
        if part.get("additionalProperties") is not False or not is_complete:
            return False
    return all(map(_may_be_strict, part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()))
