"""The answer is JSON that follows a schema, and each of its leaves is a unit."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import Any

from vse.answers.base.format import (
    GIVEN_SAMPLE_KEYS,
    AnswerFormat,
    BadReply,
    Constraint,
    FormatGrading,
    FormatOption,
    answer_format,
)
from vse.answers.base.units import NoUnits, Unit, UnitGrade, UnitName
from vse.answers.json_fields.grading import grade_fields
from vse.answers.json_fields.paths import Path, path_name, paths_in, read_field
from vse.answers.json_fields.schema_parts import Schema
from vse.answers.json_fields.schemas import breach_of, check_schema
from vse.answers.json_fields.tokens import FieldTokens, in_one_line
from vse.core.json_values import MAX_LEAVES, leaves, parse_json
from vse.core.records import Draws, Item, Sample

ANY_OBJECT: Schema = {"type": "object"}


@answer_format
class JsonFields(AnswerFormat):
    name = "json"
    option = FormatOption(
        "schema",
        "A JSON Schema file. The answer follows it, and each field is scored.",
        least_max_tokens=1024,
    )
    grading = FormatGrading("fields", "each field by value, and text normalised")
    has_parts = True
    value: Schema

    @classmethod
    def read_option(cls, given: object) -> Schema:
        return check_schema(given)

    @classmethod
    def names_a_file(cls, written: str) -> bool:
        return not written.lstrip().startswith("{")

    def instruction(self, question: str) -> str:
        if self.value.keys() <= {"type"}:
            return "Answer in JSON."
        return f"Answer in JSON that follows this schema: {json.dumps(self.value, ensure_ascii=False)}"

    @property
    def constraint(self) -> Constraint:
        return Constraint(schema=self._schema_text)

    def read(self, sample: Sample, prompt: str) -> Sample:
        if (breach := breach_of(self._schema_text, sample.text)) is not None:
            raise BadReply(breach)
        return sample

    def takes_as_data(self, given: object) -> bool:
        if isinstance(given, Mapping):
            return not given.keys() <= set(GIVEN_SAMPLE_KEYS) or "text" in self.value.get("properties", ())
        return isinstance(given, list | bool)

    def spellings(self, question: str, answer: str) -> list[str]:
        """In the layout that a local model is held to. Numbers keep their digits, since 12.50 is not spelled 12.5."""
        return [in_one_line(answer)]

    def units(self, question: str, answer: Sample | None, replies: Sequence[str]) -> Iterator[Unit]:
        parsed = {text: parse_json(text) for text in replies}
        paths = paths_in(list(parsed.values()), own=int(answer is not None))
        if len(paths) > MAX_LEAVES:
            raise NoUnits(f"the samples have over {MAX_LEAVES:,} fields between them")
        tokens_of = cache(FieldTokens)

        def tokens_in(path: Path, sample: Sample) -> slice | None:
            return tokens_of(sample.text, tuple(sample.tokens or ())).of(path) if path else slice(None)

        for path in paths or [()]:
            name = path_name(path)
            readings = {text: read_field(value, path, self.value) for text, value in parsed.items()}
            yield Unit.part(name, f"What is the {name}?" if path else question, readings, partial(tokens_in, path))

    def units_in(self, answer: str) -> list[UnitName]:
        return [path_name(path) for path, _ in leaves(parse_json(answer))]

    def more_results(self, answer: str | None, samples: Draws | None) -> dict[str, Any]:
        return {} if answer is None else {"parsed": parse_json(answer)}

    def grade(self, item: Item, answer: str) -> dict[UnitName, UnitGrade]:
        return grade_fields(item, answer, self.value)

    def warn_of_unclear(self, places: Sequence[str]) -> str:
        return (
            f"{len(places)} references are not clearly a number or a date, and are left out, such as {places[0]}. "
            "Write them as 1234.5 or 2024-03-05."
        )

    @cached_property
    def _schema_text(self) -> str:
        return json.dumps(self.value)


def are_mostly_objects(texts: Sequence[str]) -> bool:
    objects = sum("{" in text and breach_of(json.dumps(ANY_OBJECT), text) is None for text in texts)
    return 2 * objects > len(texts)
