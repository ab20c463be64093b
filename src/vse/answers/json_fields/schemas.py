"""JSON Schemas: take one from the user, and check replies against it."""

import json
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, JsonValue, PydanticUserError

from vse.answers.json_fields.expressions import check_rule, rules_in
from vse.answers.json_fields.patterns import matches, with_key_patterns_matched
from vse.answers.json_fields.schema_parts import (
    LISTS_OF_TEXTS,
    SWITCHES,
    Schema,
    check_alternatives,
    keys_of,
    parts_of,
    referred_to,
    schemas_at,
)
from vse.records.errors import InputError, one_line
from vse.records.json_values import Step, parse_json

MAX_SCHEMA_CHARACTERS = 200_000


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
        checked = {id(schema)}
        for part in parts_of(schema):
            _check_own_keywords(schema, part)
            for target in referred_to(schema, part):  # It may lie under a key that the check above passed over.
                if id(target) not in checked:
                    checked.add(id(target))
                    validator.check_schema(target)
        check_alternatives(schema)
    except SchemaError as error:
        raise InputError(f"Cannot use the schema: at {error.json_path}, {one_line(error.message, 200)}.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"Cannot use the schema: line {error.lineno} is not valid JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError("Cannot use the schema: it is nested too deeply.") from None
    except (ValueError, TypeError, AttributeError, PydanticUserError) as error:
        raise InputError(f"Cannot use the schema: {one_line(error, 200).rstrip('.')}.") from None
    return schema


def _check_own_keywords(schema: Schema, part: Schema) -> None:
    for keyword in SWITCHES:
        if not isinstance(part.get(keyword, False), bool):
            raise ValueError(f"{keyword} must be true or false")
    for keyword in LISTS_OF_TEXTS:
        texts = part.get(keyword, [])
        if not (isinstance(texts, str | list) and all(isinstance(text, str) for text in texts)):
            raise ValueError(f"{keyword} must be a list of texts")
    for rule in rules_in(part):
        check_rule(rule, keys_of(schema, part))


def breach_of(schema: str, text: str) -> str | None:
    """Why a reply does not follow the schema, which is given as JSON text. None if it does."""
    from jsonschema.exceptions import best_match

    try:
        error = best_match(_errors(schema, parse_json(text)))
    except (ValueError, RecursionError) as problem:
        return f"the reply is not usable JSON ({one_line(problem, 100)})"
    return error and f"the reply breaks the schema at {error.json_path} ({one_line(error.message, 100)})"


def breaches_in(schema: str, answer: JsonValue) -> Iterator[tuple[tuple[Step, ...], str]]:
    """The path of each value that breaks the schema, or of each key that is missing or not allowed, and why."""
    from jsonschema.exceptions import best_match

    for error in (best_match([found]) for found in _errors(schema, answer)):
        path = tuple(error.absolute_path)
        if error.validator == "required":
            missing = (key for key in error.validator_value if key not in error.instance)
            yield from (((*path, key), "it is required") for key in missing)
        elif error.validator == "additionalProperties":
            extra = (key for key in error.instance if repr(key) in error.message)
            yield from (((*path, key), "this key is not allowed") for key in extra)
        elif not (error.instance is None and path and _is_optional(_validator(schema).schema, path)):
            yield path, one_line(error.message, 160)


def _is_optional(schema: Schema, path: tuple[Step, ...]) -> bool:
    """Models write null for a key that they may leave out."""
    parents = schemas_at(schema, path[:-1])
    return isinstance(path[-1], str) and not any(path[-1] in parent.get("required", ()) for parent in parents)


def _errors(schema: str, answer: JsonValue) -> Iterator[Any]:
    from referencing.exceptions import Unresolvable

    if '"patternProperties"' in schema:
        schema = json.dumps(with_key_patterns_matched(json.loads(schema), answer))
    try:
        yield from _validator(schema).iter_errors(answer)
    except Unresolvable as problem:
        raise ValueError(f"the schema's $ref {one_line(problem.ref, 100)!r} names no part of it") from None


@lru_cache(maxsize=16)
def _validator(written: str) -> Any:
    from jsonschema import validators
    from referencing import Registry

    schema = json.loads(written)
    draft = validators.validator_for(schema, default=validators.Draft202012Validator)
    for part in list(parts_of(schema)):
        part.pop("$schema", None)  # It would bring back the draft's own checks in place of ours.
    extended = validators.extend(draft, {"multipleOf": _multiple_of, "pattern": _pattern})  # type: ignore[no-untyped-call]
    # Given no registry, the validator would fetch an address that it does not know.
    return extended(schema, registry=Registry())


def _pattern(validator: Any, pattern: str, value: Any, _: Schema) -> Iterator[Exception]:
    from jsonschema import ValidationError

    if validator.is_type(value, "string") and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _multiple_of(validator: Any, step: float, value: object, _: Schema) -> Iterator[Exception]:
    """In decimal: as floats, 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def schema_like(example: JsonValue) -> Schema:
    """A schema for answers with the same keys, and values of the same kinds."""
    if isinstance(example, dict):
        properties = {key: schema_like(value) for key, value in example.items()}
        return {"type": "object", "properties": properties, "required": list(example)}
    if isinstance(example, list):
        kinds = list({json.dumps(each): each for each in map(schema_like, example)}.values())
        return {"type": "array", **({"items": kinds[0] if len(kinds) == 1 else {"anyOf": kinds}} if kinds else {})}
    if example is None:
        return {"type": ["string", "number", "null"]}
    return {"type": "boolean" if isinstance(example, bool) else "string" if isinstance(example, str) else "number"}
