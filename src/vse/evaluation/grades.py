"""Grade answers against their references, by a rule for texts or as their format does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from vse.answers.base.units import WHOLE, UnitGrade, UnitName
from vse.answers.selection import format_of, own_format
from vse.evaluation import matching
from vse.io.cells import as_references
from vse.meaning.short_forms import short_forms
from vse.records.errors import InputError
from vse.records.evidence import Item

JUDGE, LABELS, REFERENCES = "judge", "labels", "references"


@dataclass(frozen=True)
class Grades:
    rule: str
    description: str
    cutoff: float
    scores: dict[str, float]
    """By id, from 0 to 1. An item that could not be graded is absent."""
    warnings: tuple[str, ...] = ()
    parts: Mapping[str, Mapping[str, UnitGrade]] = field(default_factory=dict)
    """By id and name, where parts were graded. An item's score is then the share of them that are right."""
    partly_labelled: frozenset[str] = frozenset()
    """The items with a part that has no label. They may be known as wrong, but not as right."""
    misplaced_labels: str | None = None
    """Says which labels were left out for being about other answers."""

    @classmethod
    def of_parts(
        cls,
        rule: str,
        description: str,
        parts: Mapping[str, Mapping[str, UnitGrade]],
        cutoff: float | None,
        warnings: tuple[str, ...],
    ) -> "Grades":
        scores = {item_id: fmean(bool(entry.correct) for entry in own.values()) for item_id, own in parts.items()}
        return cls(rule, description, 1 if cutoff is None else cutoff, scores, warnings, parts)

    def is_correct(self, item_id: str, unit: UnitName = WHOLE) -> bool | None:
        """None if the unit has no grade."""
        if unit is WHOLE:
            is_right = self.scores[item_id] >= self.cutoff if item_id in self.scores else None
            return None if is_right and item_id in self.partly_labelled else is_right
        grade = self.parts.get(item_id, {}).get(unit)
        return None if grade is None else grade.correct

    def by_unit(self, item_id: str) -> dict[UnitName, float]:
        """The score, from 0 to 1, of each unit of a graded item."""
        if not self.parts:
            return {WHOLE: self.scores[item_id]}
        return {name: float(bool(grade.correct)) for name, grade in self.parts[item_id].items()}


LONG_ANSWER_RATIO = 3


@dataclass(frozen=True)
class Rule:
    score: Callable[[str, Sequence[str]], float | None]
    cutoff: float
    description: str
    reads_short_forms: bool = False
    """Whether a wordy answer counts as the short reply that it stands for. A benchmark's own rule has no such step."""


RULES = {
    "match": Rule(
        matching.match, 1, "a normalised match with a reference, or with two where there are five or more", True
    ),
    "vqa": Rule(matching.vqa, 0.5, "VQA soft accuracy"),
    "vqa-verbatim": Rule(matching.vqa_verbatim, 0.5, "VQA soft accuracy, with the texts compared as they are"),
    "aokvqa": Rule(matching.aokvqa, 0.5, "A-OKVQA's direct answers, min(1, matches / 3), normalised"),
    "vilp": Rule(matching.vilp, 1, "the one word of the reference, singular or plural"),
    "braces": Rule(matching.braces, 1, "the last group in curly brackets, or else the whole answer"),
    "mmvet": Rule(matching.mmvet, 1, "the share of <AND> parts in the answer, for the best <OR> alternative"),
}


def grade_by_rule(name: str, answered: Sequence[tuple[Item, str]], cutoff: float | None) -> Grades:
    if name not in RULES:
        raise InputError(f"Unknown grading {name!r}. Choose from: {', '.join([*RULES, JUDGE, REFERENCES])}.")
    rule = RULES[name]
    gradable = [(item, answer) for item, answer in answered if item.references]
    scores = {}
    for item, answer in gradable:
        lists = filter(None, (item.references, as_references(item.extra.get("stemmed_references"))))
        forms = [answer, *(short_forms(item.question, answer) if rule.reads_short_forms else ())]
        if known := [
            score for references in lists for form in forms if (score := rule.score(form, references)) is not None
        ]:
            scores[item.id] = max(known)
    warnings = tuple(_mismatches(name, gradable, scores))
    return Grades(name, rule.description, rule.cutoff if cutoff is None else cutoff, scores, warnings)


def _mismatches(rule: str, gradable: Sequence[tuple[Item, str]], scores: dict[str, float]) -> Iterator[str]:
    """Signs that the rule does not suit the answers, and so marks right ones wrong."""
    if rule in ("mmvet", "braces"):
        return
    if any("<AND>" in item.references[0] or "<OR>" in item.references[0] for item, _ in gradable):
        yield "Some references hold <AND> or <OR>, which only --grading mmvet and --grading judge understand."
    long = sum(
        len(answer.split()) > LONG_ANSWER_RATIO * max(len(reference.split()) for reference in item.references)
        for item, answer in gradable
        if not scores.get(item.id)
    )
    if long > len(gradable) / 10:
        yield (
            f"{long} of {len(gradable)} answers are much longer than their references, so right ones may be marked "
            "wrong. Consider --grading judge, or your own --labels."
        )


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
    if grader.part_kind:
        return Grades.of_parts(grader.grading.name, grader.grading.description, parts, cutoff, warnings)
    return Grades(grader.grading.name, grader.grading.description, by_rule.cutoff, by_rule.scores | wholes, warnings)
