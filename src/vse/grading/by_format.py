"""Grade each answer as its format does, or by the data set's rule where the format has no grading of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from vse.answers.base.units import WHOLE, UnitGrade
from vse.answers.selection import format_of, own_format
from vse.core.records import Item
from vse.grading.grades import Grades
from vse.grading.rules import grade_by_rule


def grade_by_format(
    rule: str, answered: Sequence[tuple[Item, str]], cutoff: float | None, chosen_format: Mapping[str, Any]
) -> Grades:
    """`chosen_format` is the format option that the user gave for all items, if any."""
    free_text, unclear = [], []
    wholes: dict[str, float] = {}
    parts: dict[str, dict[str, UnitGrade]] = {}
    grader = None
    for item, answer in answered:
        answer_format = format_of(chosen_format or own_format(item))
        if answer_format.grading is None:
            free_text.append((item, answer))
            continue
        for name, grade in answer_format.grade(item, answer).items():
            grader = answer_format
            if grade.is_unclear:
                unclear.append(f"the item {item.id!r}" if name is WHOLE else f"{name} of the item {item.id!r}")
            if grade.correct is None:
                continue
            if name is WHOLE:
                wholes[item.id] = float(grade.correct)
            else:
                parts.setdefault(item.id, {})[name] = grade
    by_rule = grade_by_rule(rule, free_text, cutoff)
    if grader is None or grader.grading is None:
        return by_rule
    warnings = (*by_rule.warnings, *([grader.warn_of_unclear(unclear)] if unclear else []))
    if grader.has_parts:
        return Grades.of_parts(grader.grading.name, grader.grading.description, parts, cutoff, warnings)
    return Grades(grader.grading.name, grader.grading.description, by_rule.cutoff, by_rule.scores | wholes, warnings)
