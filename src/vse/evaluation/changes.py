"""What changed between two runs on the same items, and whether it got worse."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import JsonValue

from vse.answers.base.units import kind_of_part
from vse.evaluation.paired_grades import GradedPair, graded_pairs, grades_of_both
from vse.records.errors import InputError
from vse.records.evidence import Record
from vse.records.units import WHOLE_ANSWER, UnitSummary, Verdict
from vse.stats.paired import paired_interval
from vse.store.contents import RunContents

Direction = Literal["worse", "other", "better"]
DIRECTIONS: tuple[Direction, ...] = ("worse", "other", "better")


class UnitState(Record):
    """A unit in one of the two runs."""

    name: str
    value: JsonValue
    verdict: Verdict
    correct: bool | None


class Change(Record):
    """A unit whose value, verdict or grade differs. A side is None where that run has no such unit."""

    id: str
    name: str
    old: UnitState | None
    new: UnitState | None
    direction: Direction
    """By the grades where both are known, and otherwise by whether it is doubted."""


class Rate(Record):
    """A share of the units in each run."""

    old: float
    new: float
    difference: float
    ci: tuple[float, float]
    """The paired 95 % interval of the difference."""
    old_units: int
    new_units: int
    unknown: int = 0
    """Changed units with a grade in one run only. They count as unchanged, and the interval covers either truth."""


class RunChanges(Record):
    """What `vse eval NEW --against OLD --json` prints."""

    new: str
    old: str
    items: int
    """Those that both runs answered, which are all that the rates count."""
    changed_items: int
    unit: str
    """What the rates count."""
    worse: bool
    """Whether the deciding interval lies wholly above 0."""
    decided_by: Literal["error_rate", "doubted_share"]
    error_rate: Rate | None
    doubted_share: Rate
    newly_failed: list[str]
    """The ids of the items that only the old run could answer."""
    by_field: dict[str, dict[Direction, int]]
    """How many changes there are of each field, or of each kind of claim."""
    changes: list[Change]
    """The worse ones first."""
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class _Mark:
    """Whether a unit counts towards a rate in each run. None where that run has no such unit."""

    image: str
    old: bool | None
    new: bool | None
    unknown: Literal["old", "new"] | None = None


def compare_runs(new: str | os.PathLike[str], old: str | os.PathLike[str], **grading: Any) -> RunChanges:
    """Compare two run folders item by item, as `vse eval NEW --against OLD` does. `grading` is as for `evaluate`."""
    after, before = RunContents(new), RunContents(old)
    shared, other_images = _shared_items(before, after)
    grades, grade_warnings = grades_of_both(before, after, grading)
    pairs = {key: graded_pairs(key, before, after, *grades) for key in shared}
    listed = [(after.image_of(key), pair) for key, own in pairs.items() for pair in own]
    doubted = _rate([_Mark(image, _is_doubted(pair.old), _is_doubted(pair.new)) for image, pair in listed])
    if doubted is None:
        raise InputError("The answers of one run have no units, so there is nothing to compare.")
    errors = _rate([mark for image, pair in listed if (mark := _error_mark(image, pair))])
    changes = [change for key, own in pairs.items() for pair in own if (change := _change(key, pair))]
    changes.sort(key=lambda change: DIRECTIONS.index(change.direction))
    newly_failed = [key for key in before.results if key in after.by_id and key not in after.results]
    left_out = {
        "are about another image in the two runs": other_images,
        "failed in the new run only": newly_failed,
        "are answered in the old run and missing from the new": [
            key for key in before.results if key not in after.by_id
        ],
        "are answered in the new run only": [key for key in after.results if key not in before.results],
    }
    return RunChanges(
        new=str(after.folder.path),
        old=str(before.folder.path),
        items=len(shared),
        changed_items=len({change.id for change in changes}),
        unit=after.answer_format.plural,
        worse=(errors or doubted).ci[0] > 0,
        decided_by="error_rate" if errors else "doubted_share",
        error_rate=errors,
        doubted_share=doubted,
        newly_failed=newly_failed,
        by_field=_by_field(changes),
        changes=changes,
        warnings=[
            *(f"{run.folder.path}: {warning}" for run in (before, after) for warning in run.warnings),
            *grade_warnings,
            *_left_out_warnings(left_out),
            *_rate_warnings(before, after, errors, doubted),
        ],
    )


def _shared_items(old: RunContents, new: RunContents) -> tuple[list[str], list[str]]:
    """The ids that both answered about the same image, and those about another. The questions may differ."""
    both = [key for key in new.results if key in old.results]
    other_images = [key for key in both if old.image_of(key) != new.image_of(key)]
    if len(other_images) == len(both):
        why = "each id that they share is about another image" if both else "no id has an answer in both"
        raise InputError(f"{new.folder.path} and {old.folder.path} cannot be compared: {why}.")
    if old.answer_format.part_kind != new.answer_format.part_kind:
        raise InputError(f"The new run has {new.answer_format.plural}, and the old one {old.answer_format.plural}.")
    return [key for key in both if old.image_of(key) == new.image_of(key)], other_images


def _is_doubted(unit: UnitSummary | None) -> bool | None:
    return None if unit is None else unit.verdict == "doubted"


def _error_mark(image: str, pair: GradedPair) -> _Mark | None:
    old, new = (None if correct is None else not correct for correct in (pair.old_correct, pair.new_correct))
    if old is None and new is None:
        return None
    if old is None and pair.old is not None and pair.new is not None:
        return _Mark(image, new, new, "old")
    if new is None and pair.new is not None and pair.old is not None:
        return _Mark(image, old, old, "new")
    return _Mark(image, old, new)


def _rate(marks: Sequence[_Mark]) -> Rate | None:
    numbers: dict[str, int] = {}
    images = np.array([numbers.setdefault(mark.image, len(numbers)) for mark in marks], dtype=int)

    def sums(values: Iterable[object]) -> Any:
        return np.bincount(images, np.fromiter(map(bool, values), float), len(numbers))

    old_counts, new_counts = sums(mark.old is not None for mark in marks), sums(mark.new is not None for mark in marks)
    if not (old_counts.any() and new_counts.any()):
        return None

    def interval(*, at_worst: bool) -> tuple[float, float]:
        old_hits = sums(not at_worst if mark.unknown == "old" else mark.old for mark in marks)
        new_hits = sums(at_worst if mark.unknown == "new" else mark.new for mark in marks)
        return paired_interval(old_hits, old_counts, new_hits, new_counts)

    old = sum(bool(mark.old) for mark in marks) / old_counts.sum()
    new = sum(bool(mark.new) for mark in marks) / new_counts.sum()
    return Rate(
        old=old,
        new=new,
        difference=new - old,
        ci=(interval(at_worst=False)[0], interval(at_worst=True)[1]),
        old_units=int(old_counts.sum()),
        new_units=int(new_counts.sum()),
        unknown=sum(mark.unknown is not None for mark in marks),
    )


def _change(item_id: str, pair: GradedPair) -> Change | None:
    old, new = _state(pair.old, pair.old_correct, pair.name), _state(pair.new, pair.new_correct, pair.name)
    is_new_doubt = bool(_is_doubted(pair.new)) - bool(_is_doubted(pair.old))
    has_both_grades = all(side is None or side.correct is not None for side in (old, new))
    worsening = (pair.new_correct is False) - (pair.old_correct is False) if has_both_grades else is_new_doubt
    has_other_verdict = old is not None and new is not None and old.verdict != new.verdict
    if pair.is_same and not (worsening or is_new_doubt or has_other_verdict):
        return None
    direction: Direction = "worse" if worsening > 0 else "better" if worsening < 0 else "other"
    return Change(id=item_id, name=pair.name, old=old, new=new, direction=direction)


def _state(unit: UnitSummary | None, correct: bool | None, name: str) -> UnitState | None:
    if unit is None:  # A grade with no unit is that of something which the answer lacks.
        return None if correct is None else UnitState(name=name, value=None, verdict="unchecked", correct=correct)
    return UnitState(name=unit.name, value=unit.value, verdict=unit.verdict, correct=correct)


def _by_field(changes: Sequence[Change]) -> dict[str, dict[Direction, int]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for change in changes:
        if change.name != WHOLE_ANSWER:
            counts[kind_of_part(change.name)][change.direction] += 1
    worst_first = sorted(counts, key=lambda kind: counts[kind]["better"] - counts[kind]["worse"])
    return {kind: {direction: counts[kind][direction] for direction in DIRECTIONS} for kind in worst_first}


def _left_out_warnings(left_out: Mapping[str, list[str]]) -> Iterator[str]:
    for why, ids in left_out.items():
        if ids:
            yield f"{len(ids):,} items {why}, and are left out, such as {ids[0]!r}."


def _rate_warnings(old: RunContents, new: RunContents, errors: Rate | None, doubted: Rate) -> Iterator[str]:
    if old.reported_method != new.reported_method:
        yield (
            f"The old run was checked by {old.reported_method} and the new one by {new.reported_method}, which alone "
            "may change how much is doubted."
        )
    elif old.rules_version != new.rules_version:
        yield "The runs were scored under different rules, which may change how much is doubted; vse score mends that."
    if errors and errors.unknown:
        yield f"{errors.unknown:,} changed values have no label, which widens the interval. Mark them with vse review."
    if errors and 2 * errors.new_units < doubted.new_units:
        yield (
            f"Only {errors.new_units:,} of {doubted.new_units:,} {new.answer_format.plural} have a grade. Unless they "
            "were drawn at random, the error rate holds only for them."
        )
    if errors and errors.ci[0] <= 0 < doubted.ci[0]:
        yield "Clearly more is doubted in the new run, though the error rate, which decides, is not clearly higher."
