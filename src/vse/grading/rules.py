"""Grade free text by a rule that compares it with the references."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from vse.core.errors import InputError
from vse.core.records import Item
from vse.datasets.cells import as_references
from vse.grading import matching
from vse.grading.grades import JUDGE, Grades
from vse.meaning.short_forms import short_forms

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
        raise InputError(f"Unknown grading {name!r}. Choose from: {', '.join([*RULES, JUDGE])}.")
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
        len(answer.split()) > LONG_ANSWER_RATIO * max(len(each.split()) for each in item.references)
        for item, answer in gradable
        if not scores.get(item.id)
    )
    if long > len(gradable) / 10:
        yield (
            f"{long} of {len(gradable)} answers are much longer than their references, so right ones may be marked "
            "wrong. Consider --grading judge, or your own --labels."
        )
