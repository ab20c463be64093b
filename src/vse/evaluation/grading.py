"""Decide whether answers are right: by a rule, by a language model's verdict, or by the user's labels."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from vse.datasets.cells import Cells, as_references, as_text
from vse.datasets.tables import read_table
from vse.errors import InputError
from vse.evaluation import matching
from vse.evaluation.structured import FieldGrade, grade_choice, grade_fields
from vse.records import Item
from vse.structured.schemas import Schema

JUDGE, LABELS = "judge", "labels"
TRUE_WORDS = ("true", "1", "yes", "y", "right", "correct")
FALSE_WORDS = ("false", "0", "no", "n", "wrong", "incorrect")
LONG_ANSWER_RATIO = 3


@dataclass(frozen=True)
class Rule:
    score: Callable[[str, Sequence[str]], float | None]
    cutoff: float
    description: str


RULES = {
    "match": Rule(matching.match, 1, "a normalised match with a reference, or with two where there are five or more"),
    "vqa": Rule(matching.vqa, 0.5, "VQA soft accuracy"),
    "vqa-verbatim": Rule(matching.vqa_verbatim, 0.5, "VQA soft accuracy, with the texts compared as they are"),
    "aokvqa": Rule(matching.aokvqa, 0.5, "A-OKVQA's direct answers, min(1, matches / 3), normalised"),
    "vilp": Rule(matching.vilp, 1, "the one word of the reference, singular or plural"),
    "braces": Rule(matching.braces, 1, "the last group in curly brackets, or else the whole answer"),
    "mmvet": Rule(matching.mmvet, 1, "the share of <AND> parts in the answer, for the best <OR> alternative"),
}


@dataclass(frozen=True)
class Grades:
    rule: str
    description: str
    cutoff: float
    scores: dict[str, float]
    """By id, from 0 to 1. An item that could not be graded is absent."""
    warnings: tuple[str, ...] = ()
    fields: dict[str, dict[str, FieldGrade]] = field(default_factory=dict)
    """By id and path, where fields were graded. An item's score is then the share of them that are right."""

    def is_correct(self, item_id: str) -> bool | None:
        return self.scores[item_id] >= self.cutoff if item_id in self.scores else None


def grade_by_rule(name: str, answered: Sequence[tuple[Item, str]], cutoff: float | None) -> Grades:
    if name not in RULES:
        raise InputError(f"Unknown grading {name!r}. Choose from: {', '.join([*RULES, JUDGE])}.")
    rule = RULES[name]
    gradable = [(item, answer) for item, answer in answered if item.references]
    scores = {}
    for item, answer in gradable:
        lists = filter(None, (item.references, as_references(item.extra.get("stemmed_references"))))
        if known := [score for references in lists if (score := rule.score(answer, references)) is not None]:
            scores[item.id] = max(known)
    warnings = tuple(_mismatches(name, gradable))
    return Grades(name, rule.description, rule.cutoff if cutoff is None else cutoff, scores, warnings)


def grade_as_suits(
    rule: str, answered: Sequence[tuple[Item, str]], cutoff: float | None, choices: Sequence[str], schema: Schema | None
) -> Grades:
    """By field with a schema, by choice for items that have choices, and otherwise by the rule."""
    if schema is not None:
        return _grade_by_field(answered, cutoff, schema)
    closed = [(item, answer) for item, answer in answered if (choices or item.choices) and item.references]
    others = grade_by_rule(rule, [each for each in answered if not (choices or each[0].choices)], cutoff)
    if not closed:
        return others
    marks = {item.id: grade_choice(answer, item.references, choices or item.choices) for item, answer in closed}
    # No choice is right, but the answer would still be taken, so it counts as an error.
    outside = sum(mark is None for mark in marks.values())
    warnings = [f"{outside} references are none of the choices, so their answers count as wrong."] * bool(outside)
    scores = others.scores | {item_id: mark or 0.0 for item_id, mark in marks.items()}
    return Grades("choice", "the choice that the reference names", others.cutoff, scores, (*others.warnings, *warnings))


def grade_by_labels(
    path: Path, answered: Sequence[tuple[Item, str]], cutoff: float | None, *, has_fields: bool = False
) -> Grades:
    known = {item.id for item, _ in answered}
    # An id may be a file's name, and macOS writes an accent there as a character of its own.
    by_spelling = {unicodedata.normalize(form, each): each for each in known for form in ("NFC", "NFD")}
    by_spelling |= {each: each for each in known}
    labels: dict[tuple[str, str], float] = {}
    for row in map(Cells, read_table(path, ("id", "field", "correct"))):
        item_id, written = as_text(row.need("id")), as_text(row.need("correct"))
        # Our own CSV puts an apostrophe before what a spreadsheet would run; pandas may write the id 7 as 7.0.
        spellings = (item_id, item_id.removeprefix("'"), re.sub(r"^(\d+)\.0$", r"\1", item_id))
        name = as_text(row.take("field")).removeprefix("'") if has_fields else ""
        key = (next((by_spelling[each] for each in spellings if each in by_spelling), item_id), name)
        if written and labels.setdefault(key, value := _label_value(written, row.place)) != value:
            problem = f"the id {item_id!r} already has another label" if item_id else "the label has no id"
            raise InputError(f"{row.place}: {problem}.")
    used = {key: value for key, value in labels.items() if key[0] in known}
    if not used:
        raise InputError(f"No label in {path} belongs to an answered item of the run.")
    unused = len(labels) - len(used)
    warnings = (f"{unused} labels belong to no answered item of the run.",) if unused else ()
    description, least = f"the labels in {path.name}", 0.5 if cutoff is None else cutoff
    if not all(name for _, name in used):
        if len(used) > len({item_id for item_id, _ in used}):
            raise InputError(f"{path} labels both fields and whole items; give each row a 'field', or none.")
        return Grades(LABELS, description, least, {item_id: value for (item_id, _), value in used.items()}, warnings)
    by_field: dict[str, dict[str, FieldGrade]] = {}
    for (item_id, name), value in used.items():
        by_field.setdefault(item_id, {})[name] = FieldGrade(value >= least)
    return replace(_of_fields(LABELS, description, by_field, None), warnings=warnings)


def _grade_by_field(answered: Sequence[tuple[Item, str]], cutoff: float | None, schema: Schema) -> Grades:
    graded: dict[str, dict[str, FieldGrade]] = {}
    unclear = []
    for item, answer in answered:
        for name, grade in grade_fields(item, answer, schema).items():
            if grade is None:
                unclear.append(f"{name} of the item {item.id!r}")
            else:
                graded.setdefault(item.id, {})[name] = grade
    warnings = [
        f"{len(unclear)} references are not clearly a number or a date, and are left out, such as {first}. "
        "Write them as 1234.5 or 2024-03-05."
        for first in unclear[:1]
    ]
    grades = _of_fields("fields", "each field by value, and text normalised", graded, cutoff)
    return replace(grades, warnings=tuple(warnings))


def _of_fields(rule: str, description: str, graded: dict[str, dict[str, FieldGrade]], cutoff: float | None) -> Grades:
    scores = {item_id: fmean(each.correct for each in fields.values()) for item_id, fields in graded.items()}
    return Grades(rule, description, 1 if cutoff is None else cutoff, scores, fields=graded)


def _label_value(written: str, place: str) -> float:
    if written.lower() in (*TRUE_WORDS, *FALSE_WORDS):
        return float(written.lower() in TRUE_WORDS)
    number = written.replace(",", ".", 1)
    if number.replace(".", "", 1).isdecimal() and float(number) <= 1:
        return float(number)
    raise InputError(f"{place}: 'correct' must be true, false, or a number from 0 to 1, not {written[:40]!r}.")


def _mismatches(rule: str, gradable: Sequence[tuple[Item, str]]) -> Iterator[str]:
    """Signs that the rule does not suit the answers, and so marks right ones wrong."""
    if rule in ("mmvet", "braces"):
        return
    if any("<AND>" in item.references[0] or "<OR>" in item.references[0] for item, _ in gradable):
        yield "Some references hold <AND> or <OR>, which only --grading mmvet and --grading judge understand."
    long = sum(
        len(answer.split()) > LONG_ANSWER_RATIO * max(len(each.split()) for each in item.references)
        for item, answer in gradable
    )
    if long > len(gradable) / 10:
        yield (
            f"{long} of {len(gradable)} answers are much longer than their references, so right ones may be marked "
            "wrong. Consider --grading judge, or your own --labels."
        )
