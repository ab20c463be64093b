"""JSON Schemas: take one from the user, and hold replies against it."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, JsonValue, PydanticUserError

from vse.errors import InputError, one_line

Schema = dict[str, Any]
Step = str | int
MAX_SCHEMA_CHARACTERS = 200_000
MAX_DEPTH = 64
MAX_LEAVES = 5000
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL | re.IGNORECASE)


def check_schema(given: object) -> Schema:
    """From a JSON Schema as a mapping or as text, or from a pydantic model."""
    from jsonschema import SchemaError, validators

    try:
        if isinstance(given, type) and issubclass(given, BaseModel):
            given = given.model_json_schema()
        written = given if isinstance(given, str) else json.dumps(given)
        if len(written) > MAX_SCHEMA_CHARACTERS:
            raise ValueError(f"it is over the limit of {MAX_SCHEMA_CHARACTERS:,} characters")
        schema = parse_json(written)
        if not isinstance(schema, dict):
            raise ValueError("it must be a JSON object")
        validator = validators.validator_for(schema, default=validators.Draft202012Validator)
        validator.check_schema(schema)
        if schema and not schema.keys() & validator.VALIDATORS.keys():
            raise ValueError("it has no keyword such as 'type' or 'properties'; is it an example of an answer?")
        for path, value in leaves(schema):
            if path[-1:] in (("$ref",), ("$dynamicRef",)) and isinstance(value, str):
                _follow(schema, value)
        _validator(json.dumps(schema)).is_valid({})  # A reference to itself would otherwise fail on every reply.
    except SchemaError as error:
        raise InputError(f"Cannot use the schema: at {error.json_path}, {one_line(error.message, 200)}.") from None
    except (ValueError, TypeError, RecursionError, PydanticUserError) as error:
        raise InputError(f"Cannot use the schema: {one_line(error, 200)}.") from None
    return schema


def schema_prompt(schema: Schema) -> str:
    if schema.keys() <= {"type"}:
        return "Answer in JSON."
    return f"Answer in JSON that follows this schema: {json.dumps(schema, ensure_ascii=False)}"


def parse_json(text: str) -> JsonValue:
    """The JSON value that a text is, or holds in a code fence. Raises ValueError."""
    fenced = None if text.lstrip().startswith(("{", "[", '"')) else _FENCED.search(text)
    try:
        value: JsonValue = json.loads(fenced[1] if fenced else text)
        for count, (path, _) in enumerate(leaves(value), 1):
            if len(path) > MAX_DEPTH:
                raise RecursionError
            if count > MAX_LEAVES:
                raise ValueError(f"it has over {MAX_LEAVES:,} values")
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # Python reads more than JSON can store.
    except RecursionError:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep") from None
    return value


def breach_of(schema: str, text: str) -> str | None:
    """Why a reply does not follow the schema, which is given as JSON text. None if it does."""
    from jsonschema.exceptions import best_match

    try:
        error = best_match(_validator(schema).iter_errors(parse_json(text)))
    except (ValueError, RecursionError) as problem:
        return f"the reply is not usable JSON ({one_line(problem, 100)})"
    return error and f"the reply breaks the schema at {error.json_path} ({one_line(error.message, 100)})"


def leaves(value: JsonValue, path: tuple[Step, ...] = ()) -> Iterator[tuple[tuple[Step, ...], JsonValue]]:
    """Each value that holds no others, with the way to it. An empty list or object is one."""
    if isinstance(value, dict | list) and value:
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, step))
    else:
        yield path, value


def schemas_at(schema: Schema, path: Sequence[Step]) -> list[Schema]:
    """Every part of the schema that may describe the value at a path."""
    found = _alternatives(schema, [schema])
    for step in path:
        found = _alternatives(schema, [_inside(each, step) for each in found])
    return found


def _inside(schema: Schema, step: Step) -> object:
    if isinstance(step, str):
        return schema.get("properties", {}).get(step, schema.get("additionalProperties"))
    first = schema.get("prefixItems", [])
    return first[step] if step < len(first) else schema.get("items")


def _alternatives(root: Schema, waiting: list[Any]) -> list[Schema]:
    found: dict[int, Schema] = {}
    while waiting:
        if isinstance(each := waiting.pop(), dict) and id(each) not in found:
            found[id(each)] = each
            waiting += [part for key in ("anyOf", "oneOf", "allOf") for part in each.get(key, ())]
            waiting += [_follow(root, each["$ref"])] if "$ref" in each else []
    return list(found.values())


def _follow(root: Schema, reference: str) -> Any:
    """Only within the schema: the validator would fetch any other address."""
    start, *steps = reference.split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        inner = {str(place): each for place, each in enumerate(target)} if isinstance(target, list) else target
        target = inner.get(key) if isinstance(inner, dict) else None
    if target is None:
        raise ValueError(f"the $ref {reference!r} names no part of it, and other files are not read")
    return target


@lru_cache(maxsize=16)
def _validator(written: str) -> Any:
    from jsonschema import validators

    schema = json.loads(written)
    return validators.validator_for(schema, default=validators.Draft202012Validator)(schema)
