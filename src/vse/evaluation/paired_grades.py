"""Grade the paired units of two runs. What is known of a value in one run also counts in the other."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vse.answers.base.units import WHOLE
from vse.evaluation.grades import Grades
from vse.evaluation.labels import LABEL_COLUMNS
from vse.evaluation.pairing import Pair, is_same_value, paired_units
from vse.evaluation.run_grades import grades_of
from vse.io.cells import Cells
from vse.io.tables import read_table
from vse.records.errors import InputError
from vse.records.labels import Label
from vse.records.units import MISSING, WHOLE_ANSWER, UnitSummary
from vse.store.contents import RunContents

VALUE_COLUMNS = ("answer", "value", "text", "judged", "vse_answer")


@dataclass(frozen=True, slots=True)
class GradedPair:
    name: str
    old: UnitSummary | None
    new: UnitSummary | None
    is_same: bool
    old_correct: bool | None
    new_correct: bool | None


@dataclass(frozen=True)
class _Known:
    """What one run's references and labels say about an item."""

    grades: Mapping[str, bool]
    labels: Mapping[str, Label]

    def of(self, unit: UnitSummary | None) -> bool | None:
        return None if unit is None else self.grades.get(unit.name)

    def implied_for(self, theirs: UnitSummary | None, own: UnitSummary | None, pair: Pair) -> bool | None:
        """The grade of the other run's unit, as far as that of its partner in this run tells."""
        if own is None or (correct := self.of(own)) is None:
            return None
        if pair.is_same:
            return None if theirs is None else correct
        if (label := self.labels.get(own.name)) and label.mark == "corrected" and theirs is not None:
            return is_same_value(theirs.value, label.correction)
        return False if correct and pair.are_rivals and own.kind != MISSING else None


def grades_of_both(
    old: RunContents, new: RunContents, grading: Mapping[str, Any]
) -> tuple[tuple[Grades, Grades], list[str]]:
    """With the warnings. A file of labels is for whichever run has the values that it names."""
    if (file := grading.get("labels")) is None:
        both = grades_of(old, **grading), grades_of(new, **grading)
        return both, list(dict.fromkeys(warning for grades in both for warning in grades.warnings))
    _check_names_values(Path(file))
    without_file: dict[str, Any] = {**grading, "labels": None}
    with suppress(InputError):
        of_old = grades_of(old, **grading)
        with suppress(InputError):
            return (of_old, grades_of(new, **grading)), []
        return (of_old, grades_of(new, **without_file)), []
    return (grades_of(old, **without_file), grades_of(new, **grading)), []


def _check_names_values(file: Path) -> None:
    first = next(read_table(file, LABEL_COLUMNS), None)
    if first is not None and not any(map(Cells(first).has, VALUE_COLUMNS)):
        raise InputError(
            f"{file} does not say which answers it judged, so it could be about either run. Put it into its own with "
            "vse import, and leave out --labels."
        )


def graded_pairs(
    item_id: str, old: RunContents, new: RunContents, old_grades: Grades, new_grades: Grades
) -> list[GradedPair]:
    before, after = _known(item_id, old, old_grades), _known(item_id, new, new_grades)
    graded = []
    for pair in paired_units(new.answer_format, old.results[item_id], new.results[item_id]):
        old_correct, new_correct = before.of(pair.old), after.of(pair.new)
        # What an answer lacks is among its own grades already, if it has any.
        if old_correct is None and (pair.old or not before.grades):
            old_correct = after.implied_for(pair.old, pair.new, pair)
        if new_correct is None and (pair.new or not after.grades):
            new_correct = before.implied_for(pair.new, pair.old, pair)
        name = next(unit.name for unit in (pair.new, pair.old) if unit is not None)
        graded.append(GradedPair(name, pair.old, pair.new, pair.is_same, old_correct, new_correct))
    old_lacks, new_lacks = _lacking(before, old, item_id), _lacking(after, new, item_id)
    for name in {**old_lacks, **new_lacks}:
        old_correct, new_correct = old_lacks.get(name), new_lacks.get(name)
        # With no grades of its own, an answer that has no other value still lacks what the other one lacked.
        if not (before.grades and after.grades) and all(
            pair.old and pair.new for pair in graded if pair.old or pair.new
        ):
            old_correct = new_correct = (old_lacks | new_lacks)[name]
        graded.append(GradedPair(name, None, None, old_correct == new_correct, old_correct, new_correct))
    return graded


def _known(item_id: str, run: RunContents, grades: Grades) -> _Known:
    names = grades.parts.get(item_id, {}) if run.results[item_id].part_kind else [WHOLE]
    known = {
        name or WHOLE_ANSWER: correct for name in names if (correct := grades.is_correct(item_id, name)) is not None
    }
    return _Known(known, run.labels.of(run.labellable(item_id)) if known and len(run.labels) else {})


def _lacking(known: _Known, run: RunContents, item_id: str) -> dict[str, bool]:
    """The grades of what has no unit, such as a row that was left out."""
    units = {unit.name for unit in run.results[item_id].units}
    return {name: correct for name, correct in known.grades.items() if name not in units}
