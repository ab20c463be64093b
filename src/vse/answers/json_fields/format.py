"""The answer is JSON that follows a schema, and each of its leaves is a unit."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

from pydantic import JsonValue

from vse.answers.base.format import (
    GIVEN_SAMPLE_KEYS,
    AnswerFormat,
    BadReply,
    Constraint,
    FormatGrading,
    FormatOption,
    answer_format,
)
from vse.answers.base.json_tokens import FieldTokens, in_one_line
from vse.answers.base.units import AnswerPart, Constrained, NoUnits, Reading, UnitGrade, UnitName, ValueToFind
from vse.answers.json_fields.expressions import apply_rule, check_rule, rules_in
from vse.answers.json_fields.grading import grade_fields
from vse.answers.json_fields.lists import with_rows_matched
from vse.answers.json_fields.paths import NOT_THERE, Path, path_name, paths_in, read_fields
from vse.answers.json_fields.schema_parts import RULES, Schema, keys_of, schemas_at, types_in, without_own_keywords
from vse.answers.json_fields.schemas import breach_of, breaches_in, check_schema
from vse.answers.json_fields.stated import Describer
from vse.records.errors import InputError, one_line
from vse.records.evidence import Draws, Item, Sample
from vse.records.json_values import MAX_LEAVES, json_in, leaves, parse_json
from vse.records.limits import MAX_PAIRS, MAX_PAIRS_OF_TEXTS
from vse.system.tasks import until_cancelled

ANY_JSON: Schema = {"type": ["object", "array"]}
"""The schema of given answers that came with none."""
MAX_READINGS = 200_000
_OPENING = re.compile(r"""\s*(?:```\w*\s*)?(?:\{\s*(?:["'][^\n:]{0,200}|\w+\s*):|\[\s*(?:[\[{]\s*)*["'])""")


@answer_format
class JsonFields(AnswerFormat):
    name = "json"
    option = FormatOption(
        "schema",
        "A JSON Schema file. The answer follows it, and each field is scored.",
        least_max_tokens=1024,
    )
    grading = FormatGrading("fields", "each field by value, and text normalised")
    part_kind = "field"
    is_read_from_pages = True
    value: Schema

    @classmethod
    def read_option(cls, given: object) -> Schema:
        return check_schema(given)

    @classmethod
    def names_a_file(cls, written: str) -> bool:
        return not written.lstrip().startswith("{")

    def instruction(self, question: str) -> str:
        if self._for_models.keys() <= {"type"}:
            return "Answer in JSON."
        return f"Answer in JSON that follows this schema: {json.dumps(self._for_models, ensure_ascii=False)}"

    @property
    def constraint(self) -> Constraint:
        return Constraint(schema=self._schema_text)

    def read(self, sample: Sample, prompt: str) -> Sample:
        sample = _with_only_json(sample)
        if (breach := breach_of(self._schema_text, sample.text)) is not None:
            raise BadReply(breach)
        return sample

    def read_under_test(self, sample: Sample, prompt: str) -> Sample:
        """Any object or list will do, unless the schema asks for something else altogether."""
        sample = _with_only_json(sample)
        wanted = types_in(schemas_at(self.value, ())) or {"object", "array"}
        with suppress(ValueError):
            data = parse_json(sample.text)
            if isinstance(data, dict | list) and ("object" if isinstance(data, dict) else "array") in wanted:
                return sample
        return self.read(sample, prompt)

    def takes_as_data(self, given: object) -> bool:
        if isinstance(given, Mapping):
            return not given.keys() <= set(GIVEN_SAMPLE_KEYS) or "text" in self.value.get("properties", ())
        return isinstance(given, list | bool)

    def spellings(self, question: str, answer: str) -> list[str]:
        """In the layout that a local model is held to. Numbers keep their digits, since 12.50 is not spelled 12.5."""
        return [in_one_line(answer)]

    def units(self, question: str, answer: Sample | None, replies: Sequence[str]) -> Iterator[AnswerPart]:
        answers = int(answer is not None)
        # Rows are matched reply by reply. A fixed order keeps the samples' own order from moving the score.
        in_order = [*replies[:answers], *sorted(replies[answers:])]
        matched = dict(zip(in_order, with_rows_matched(list(map(parse_json, in_order)), self.value), strict=True))
        parsed = [matched[text] for text in replies]
        paths = paths_in(parsed, own=answers)
        if len(paths) > MAX_LEAVES:
            raise NoUnits(f"the samples have over {MAX_LEAVES:,} fields between them")
        tokens_of = cache(FieldTokens)

        def tokens_in(path: Path, sample: Sample) -> slice | None:
            return tokens_of(sample.text, tuple(sample.tokens or ())).of(path) if path else slice(None)

        if len(paths) * len(replies) > MAX_READINGS:
            raise NoUnits(f"{len(replies)} samples with {len(paths):,} fields between them are too many to compare")
        by_path = {path: read_fields(parsed, path, self.value) for path in until_cancelled(paths or [()])}
        _check_pairs(by_path.values())
        own_paths = {path for path, _ in leaves(parsed[0])} if parsed else set()
        for path, own in by_path.items():
            name, readings = path_name(path), dict(zip(replies, own, strict=True))
            stated = self._stated(path, own[0], own_paths) if answer is not None and parsed else None
            asked = f"What is the {name}?" if path else question
            yield AnswerPart.part(name, asked, readings, partial(tokens_in, path), stated)

    def _stated(self, path: Path, reading: Reading, own_paths: Collection[Path]) -> ValueToFind:
        is_in_other_row = reading.text == NOT_THERE and any(isinstance(step, int) for step in path)
        is_in_answer = path in own_paths and not is_in_other_row
        return self._describer.stated(path, reading.value, is_in_answer=is_in_answer, is_in_other_row=is_in_other_row)

    def values_in(self, answer: str) -> list[ValueToFind]:
        return self._describer.values_in(parse_json(answer))

    def constraints_on(self, answer: str, rules: Sequence[str]) -> Iterator[Constrained]:
        data = parse_json(answer)
        for path, why in breaches_in(self._schema_text, data) if self.value != ANY_JSON else ():
            yield Constrained([path_name(path)], False, f"It breaks the schema: {why}.")
        has_own_rules = f'"{RULES}"' in json.dumps(self.value)
        for path, inner in _objects_in(data, ()) if rules or has_own_rules else ():
            own = [rule for part in schemas_at(self.value, path) for rule in rules_in(part)] if has_own_rules else []
            for rule in (*own, *(() if path else rules)):
                outcome = apply_rule(rule, inner, path)
                fares = {True: "holds", False: "does not hold", None: f"cannot be applied: {outcome.problem}"}
                text = f"The rule {one_line(rule, 120)} {fares[outcome.holds]}."
                yield Constrained(list(map(path_name, outcome.paths or [path])), outcome.holds, text)

    def check_rules(self, rules: Sequence[str]) -> None:
        try:
            for rule in rules:
                check_rule(rule, keys_of(self.value, self.value))
        except ValueError as error:
            raise InputError(f"Cannot use --rule: {str(error).removesuffix('?')}.") from None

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
    def _describer(self) -> Describer:
        return Describer(self.value)

    @cached_property
    def _schema_text(self) -> str:
        return json.dumps(self._for_models)

    @cached_property
    def _for_models(self) -> Schema:
        return without_own_keywords(self.value)


def _with_only_json(sample: Sample) -> Sample:
    try:
        text = json_in(sample.text)
    except ValueError as problem:
        raise BadReply(f"the reply is not usable JSON ({one_line(problem, 100)})") from None
    return sample if text == sample.text else sample.model_copy(update={"text": text, "raw": sample.raw or sample.text})


def _objects_in(value: JsonValue, path: Path) -> Iterator[tuple[Path, dict[str, JsonValue]]]:
    if isinstance(value, dict):
        yield path, value
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _objects_in(inner, (*path, step))


def _check_pairs(fields: Collection[Sequence[Reading]]) -> None:
    pairs = sum(len({reading.text for reading in readings}) ** 2 for readings in fields)
    of_texts = sum(len({reading.text for reading in readings if reading.is_prose}) ** 2 for readings in fields)
    for count, limit in ((pairs, MAX_PAIRS), (of_texts, MAX_PAIRS_OF_TEXTS)):
        if count > limit:
            raise NoUnits(f"the samples' values make {count:,} pairs to compare, and the limit is {limit:,}")


def is_meant_as_json(text: str) -> bool:
    """Whether a text holds an object or a list, or starts as one and is broken."""
    if _OPENING.match(text):
        return True
    return ("{" in text or "[" in text) and JsonFields(ANY_JSON).checked(
        Sample(text=text), "", is_under_test=True
    ).valid
