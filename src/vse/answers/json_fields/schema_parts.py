"""Walk a JSON Schema. A `$ref` is followed only within it: no address is fetched and no file is read."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from vse.records.json_values import Step

Schema = dict[str, Any]
MAX_ALTERNATIVES = 10_000
NUMBER_TYPES = {"number", "integer"}
ORDERED, PRINTED, CRITICAL = SWITCHES = ("x-ordered", "x-printed", "x-critical")
LABELS, RULES = LISTS_OF_TEXTS = ("x-labels", "x-rules")
_REFERENCES = ("$ref", "$dynamicRef")


def parts_of(root: Schema) -> Iterator[Schema]:
    """The schema and each one that it holds or refers to, once. A part is yielded before it is looked into."""
    from referencing.jsonschema import DRAFT202012, specification_with

    dialect = specification_with(root.get("$schema", ""), default=DRAFT202012)
    seen, waiting = set(), [root]
    refers = has_own_address = False
    while waiting:
        if isinstance(part := waiting.pop(), dict) and id(part) not in seen:
            seen.add(id(part))
            yield part
            targets = referred_to(root, part)
            waiting += [*dialect.subresources_of(part), *targets]
            refers |= bool(targets)
            has_own_address |= part is not root and bool(dialect.id_of(part))
    if refers and has_own_address:
        raise ValueError("with $ref, only the whole schema may have an $id")


def check_alternatives(root: Schema) -> None:
    """Raises ValueError if checking one value would never end, or would take very many of the parts."""
    counts: dict[int, int | None] = {}

    def count(part: object) -> int:
        if not isinstance(part, dict):
            return 1
        if id(part) not in counts:
            counts[id(part)] = None
            conditions = [*map(part.get, part.keys() & {"not", "if", "then", "else"})]
            counts[id(part)] = 1 + sum(map(count, [*_beside(root, part), *conditions]))
        if (total := counts[id(part)]) is None:
            raise ValueError("a $ref leads back to itself")
        if total > MAX_ALTERNATIVES:
            raise ValueError(f"one value has over {MAX_ALTERNATIVES:,} alternatives")
        return total

    for each in parts_of(root):
        count(each)


def schemas_at(schema: Schema, path: Sequence[Step]) -> list[Schema]:
    """Every part of the schema that may describe the value at a path."""
    found = _alternatives(schema, [schema])
    for step in path:
        found = _alternatives(schema, [_inside(match, step) for match in found])
    return found


def keys_of(root: Schema, part: Schema) -> set[str]:
    """Those that a part names for an object."""
    return {key for found in _alternatives(root, [part]) for key in found.get("properties", ())}


def types_in(schemas: Sequence[Schema]) -> set[str]:
    return {
        str(name)
        for schema_part in schemas
        if "type" in schema_part
        for name in _listed(schema_part, "type") or [schema_part["type"]]
    }


def takes_dates(schemas: Sequence[Schema]) -> bool:
    return any(schema_part.get("format") in ("date", "date-time") for schema_part in schemas)


def is_ordered(schemas: Sequence[Schema]) -> bool:
    """Whether a list's order matters: the schema says so, or gives each place a schema of its own."""
    return any(
        schema_part.get(ORDERED) is True or _listed(schema_part, "prefixItems") or _listed(schema_part, "items")
        for schema_part in schemas
    )


def without_own_keywords(root: Schema) -> Schema:
    """They are for scoring, and some servers refuse a keyword that they do not know."""
    plain = copy.deepcopy(root)
    for part in parts_of(plain):
        for keyword in (*SWITCHES, *LISTS_OF_TEXTS):
            part.pop(keyword, None)
    return plain


def referred_to(root: Schema, part: Schema) -> list[Any]:
    return [_follow(root, str(part[key])) for key in _REFERENCES if key in part]


def _inside(schema: Schema, step: Step) -> object:
    if isinstance(step, str):
        return schema.get("properties", {}).get(step, schema.get("additionalProperties"))
    items = schema.get("items")
    first = items if isinstance(items, list) else _listed(schema, "prefixItems")
    return first[step] if step < len(first) else items


def _alternatives(root: Schema, waiting: list[Any]) -> list[Schema]:
    found: dict[int, Schema] = {}
    while waiting:
        if isinstance(each := waiting.pop(), dict) and id(each) not in found:
            found[id(each)] = each
            waiting += _beside(root, each)
    return list(found.values())


def _beside(root: Schema, part: Schema) -> list[Any]:
    """The parts that describe the same value."""
    return [*_listed(part, "anyOf"), *_listed(part, "oneOf"), *_listed(part, "allOf"), *referred_to(root, part)]


def _listed(part: Schema, key: str) -> list[Any]:
    """A keyword that the schema's draft does not know may hold anything."""
    return listed if isinstance(listed := part.get(key), list) else []


def _follow(root: Schema, reference: str) -> Any:
    start, *steps = reference.split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        inner = {str(place): each for place, each in enumerate(target)} if isinstance(target, list) else target
        target = inner.get(key) if isinstance(inner, dict) else None
    if not isinstance(target, dict | bool):
        raise ValueError(f"the $ref {reference!r} names no part of it, and other files are not read")
    return target
