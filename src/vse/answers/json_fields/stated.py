"""What a schema and an answer say about where a field's value may be printed."""

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.answers.json_fields.paths import Path, read_field
from vse.answers.json_fields.schema_parts import PRINTED, Schema, schemas_at

MAX_ROW_VALUES = 16


def stated_at(answer: JsonValue, path: Path, schema: Schema) -> ValueToFind:
    schemas, value = schemas_at(schema, path), read_field(answer, path, schema).value
    keys = [step for step in path if isinstance(step, str)]
    titles = [schema_part["title"] for schema_part in schemas if isinstance(schema_part.get("title"), str)]
    return ValueToFind(value, _is_printed(path, schema), (*keys[-1:], *titles), _rest_of_row(answer, path, schema))


def _is_printed(path: Path, schema: Schema) -> bool | None:
    """What is said of an object or a list holds for all that is in it."""
    for length in range(len(path), -1, -1):
        for schema_part in schemas_at(schema, path[:length]):
            if PRINTED in schema_part:
                return bool(schema_part[PRINTED])
    return False if any(schema_part.keys() & {"enum", "const"} for schema_part in schemas_at(schema, path)) else None


def _rest_of_row(answer: JsonValue, path: Path, schema: Schema) -> tuple[JsonValue, ...]:
    if len(path) < 2 or not isinstance(path[-2], int):
        return ()
    row = read_field(answer, path[:-1], schema).value
    others = [value for key, value in row.items() if key != path[-1]] if isinstance(row, dict) else []
    return tuple(other for other in others if isinstance(other, str | int | float))[:MAX_ROW_VALUES]
