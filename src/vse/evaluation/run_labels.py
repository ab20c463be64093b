"""Grade a run's answers by the labels that it holds, and elsewhere by its references."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from vse.answers.base.units import UnitGrade
from vse.evaluation.grades import LABELS, Grades
from vse.records.labels import Label
from vse.records.units import WHOLE_ANSWER
from vse.store.contents import RunContents, random_order

ByItem = Mapping[str, Mapping[str, Label]]
DESCRIPTION = "the labels in the run"


def with_run_labels(run: RunContents, grades: Grades, cutoff: float | None, *, random_only: bool = False) -> Grades:
    """`grades` are those by the references. With `random_only`, what a review or an audit picked is left out."""
    labels = _standing(run)
    picked = _picked(run, labels, grades)
    notes = []
    if picked and random_only:
        labels = {
            item: kept
            for item, own in labels.items()
            if (kept := {name: label for name, label in own.items() if label.id not in picked})
        }
        notes.append(f"{len(picked):,} labels from a review or an audit are no random sample, and are left out.")
    elif picked:
        notes.append(f"{len(picked):,} labels from a review or an audit are no random sample of the run.")
    if any(own.keys() - {WHOLE_ANSWER} for own in labels.values()):
        grades = _of_parts(run, labels, grades, cutoff)
    elif labels:
        grades = _of_whole_answers(labels, grades, cutoff)
    return replace(grades, warnings=(*grades.warnings, *notes))


def _standing(run: RunContents) -> ByItem:
    found = ((item, run.labels.of(run.labellable(item))) for item in run.labels.items if item in run.results)
    return {
        item: judged
        for item, own in found
        if (judged := {name: label for name, label in own.items() if label.is_right is not None})
    }


def _picked(run: RunContents, labels: ByItem, grades: Grades) -> set[str]:
    """The ids of the labels whose units were chosen by their scores, as far as that can be known."""

    def is_labelled_whole(item: str) -> bool:
        names = labels.get(item, {}).keys()
        own = run.scores_by_unit(item, in_parts=bool(run.results[item].parts))
        return item in grades.scores or WHOLE_ANSWER in names or (bool(names) and names >= own.keys())

    every = (label for own in labels.values() for label in own.values())
    chosen = [label for label in every if label.audit or not (label.file or label.at_random)]
    sample = set(takewhile(is_labelled_whole, random_order(run.results))) if chosen else set()
    return {label.id for label in chosen if label.item not in sample and label.item not in grades.scores}


def _of_whole_answers(labels: ByItem, grades: Grades, cutoff: float | None) -> Grades:
    wholes = {item: own[WHOLE_ANSWER] for item, own in labels.items()}
    if grades.scores and not grades.parts:
        scores = grades.scores | {item: float(bool(label.is_right)) for item, label in wholes.items()}
        return replace(grades, description=f"{DESCRIPTION}, and elsewhere {grades.description}", scores=scores)
    scores = {
        item: float(bool(label.is_right)) if label.grade is None else label.grade for item, label in wholes.items()
    }
    return Grades(LABELS, DESCRIPTION, 0.5 if cutoff is None else cutoff, scores)


def _of_parts(run: RunContents, labels: ByItem, grades: Grades, cutoff: float | None) -> Grades:
    parts, partly, unplaced = {item: dict(own) for item, own in grades.parts.items()}, set(), 0
    for item, own in labels.items():
        graded, units = parts.get(item, {}), run.results[item].parts
        if (whole := own.get(WHOLE_ANSWER)) and whole.is_right:
            graded |= dict.fromkeys(units, UnitGrade(True))
        for name, label in own.items():
            # A removed row is graded by its cells.
            if name != WHOLE_ANSWER and (name in units or label.mark != "removed"):
                reference = graded[name].reference if name in graded and label.mark != "corrected" else label.correction
                graded[name] = UnitGrade(label.is_right, reference)
        if whole and not whole.is_right and all(grade.correct for grade in graded.values()):
            unplaced += 1
            partly.add(item)
        if item not in grades.parts and run.scores_by_unit(item, in_parts=True).keys() - graded.keys():
            partly.add(item)
        if graded:
            parts[item] = graded
    warnings = list(grades.warnings)
    if unplaced:
        warnings.append(f"{unplaced:,} items are labelled wrong as a whole, which grades none of their parts.")
    rule, elsewhere = (grades.rule, f", and elsewhere {grades.description}") if grades.parts else (LABELS, "")
    merged = Grades.of_parts(rule, DESCRIPTION + elsewhere, parts, cutoff, tuple(warnings))
    return replace(merged, partly_labelled=frozenset(partly))
