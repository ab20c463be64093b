"""What a schema and an answer say about each value, and about where it may be printed."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from vse.answers.base.units import ValueToFind
from vse.answers.json_fields.paths import Path, path_name
from vse.answers.json_fields.schema_parts import (
    CRITICAL,
    LABELS,
    NUMBER_TYPES,
    PRINTED,
    Schema,
    schemas_at,
    takes_dates,
    types_in,
)
from vse.records.json_values import MAX_LEAVES, leaves

MAX_WORDS_OF_A_DESCRIPTION = 5


class Describer:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._facts: dict[Path, dict[str, Any]] = {}

    def stated(self, path: Path, value: JsonValue, **more: bool) -> ValueToFind:
        rows = [place for place, step in enumerate(path) if isinstance(step, int)]
        if not rows:
            return ValueToFind(value, path_name(path), **self._facts_at(path), **more)  # type: ignore[arg-type]
        table, row, column = path[: rows[-1]], path[rows[-1]], path[rows[-1] + 1 :]
        facts = self._facts_at(tuple(0 if isinstance(step, int) else step for step in path))
        place = {"table": path_name(table), "row": row, "column": ".".join(map(str, column))}
        return ValueToFind(value, path_name(path), **facts, **place, **more)  # type: ignore[arg-type]

    def values_in(self, answer: JsonValue) -> list[ValueToFind]:
        own = dict(leaves(answer))
        values = [self._with_columns(path, self.stated(path, value)) for path, value in own.items()]
        absent = [path for _, path in zip(range(MAX_LEAVES), self._absent(answer, ()), strict=False)]
        return values + [self._with_columns(path, self.stated(path, None, is_in_answer=False)) for path in absent]

    def _with_columns(self, path: Path, stated: ValueToFind) -> ValueToFind:
        if stated.value != [] and not (stated.value is None and stated.expected_kind == "list"):
            return stated
        columns = tuple(self.stated((*path, 0, key), None) for key in self._keys_at((*path, 0)))
        return replace(stated, expected_kind="list", columns=columns)

    def _absent(self, value: JsonValue, path: Path) -> Iterator[Path]:
        """The keys that the schema or the other rows have, and that an object lacks."""
        if isinstance(value, dict):
            yield from ((*path, key) for key in self._keys_at(path) if key not in value)
            for key, inner in value.items():
                yield from self._absent(inner, (*path, key))
        elif isinstance(value, list):
            rows = {place: row for place, row in enumerate(value) if isinstance(row, dict)}
            keys = dict.fromkeys([*(key for row in rows.values() for key in row), *self._keys_at((*path, 0))])
            for place, row in rows.items():
                yield from ((*path, place, key) for key in keys if key not in row)
                for key, inner in row.items():
                    yield from self._absent(inner, (*path, place, key)) if isinstance(inner, dict | list) else ()

    def _keys_at(self, path: Path) -> list[str]:
        return list(dict.fromkeys(key for part in schemas_at(self._schema, path) for key in part.get("properties", ())))

    def _facts_at(self, path: Path) -> dict[str, Any]:
        if path not in self._facts:
            schemas = schemas_at(self._schema, path)
            self._facts[path] = {
                "is_printed": self._inherited(path, PRINTED),
                "is_critical": bool(self._inherited(path, CRITICAL)),
                "names": tuple(dict.fromkeys(_names(path, schemas))),
                "expected_kind": _kind(schemas),
            }
        return self._facts[path]

    def _inherited(self, path: Path, keyword: str) -> bool | None:
        """What is said of an object or a list holds for all that is in it."""
        outwards = (part for length in range(len(path), -1, -1) for part in schemas_at(self._schema, path[:length]))
        return next((bool(part[keyword]) for part in outwards if keyword in part), None)


def _names(path: Path, schemas: list[Schema]) -> Iterator[str]:
    keys = [step for step in path if isinstance(step, str)]
    if len(path) > 1 and isinstance(path[-2], str):  # As in seller.name.
        yield " ".join(keys[-2:])
    yield from keys[-1:]
    for part in schemas:
        yield from [labels] if isinstance(labels := part.get(LABELS, []), str) else labels
        if isinstance(title := part.get("title"), str):
            yield title
        if isinstance(description := part.get("description"), str):
            first_clause = re.split(r"[,;:(]|\. | e\.g| such as ", description)[0]
            yield from [first_clause] if len(first_clause.split()) <= MAX_WORDS_OF_A_DESCRIPTION else []
            yield from re.findall(r"""label\w*(?: as)? ["'“‘]([^"'”’]{2,40})""", description)


def _kind(schemas: list[Schema]) -> str | None:
    types = types_in(schemas) - {"null"}
    if any(part.keys() & {"enum", "const"} for part in schemas) or types == {"boolean"}:
        return "category"
    if takes_dates(schemas):
        return "date"
    if types and types <= NUMBER_TYPES:
        return "number"
    return "text" if types == {"string"} else "list" if types == {"array"} else None
