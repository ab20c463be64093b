"""Grade answers by the user's own labels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, multimode

from pydantic import JsonValue

from vse.answers.base.units import UnitGrade, kind_of_part
from vse.evaluation.grades import LABELS, Grades
from vse.evaluation.judged import Answered, is_same_cell
from vse.io.cells import Cells, as_answer, as_shown, as_text
from vse.io.label_studio import (
    FIRST_ANSWER,
    OUR_ANSWER,
    OUR_ID,
    VERDICT,
    annotations_of,
    annotators_of,
    is_task,
    last_text_in,
)
from vse.io.tables import Row, SheetChoice, read_table
from vse.io.workbooks import FormattedNumber
from vse.records.errors import InputError, one_line
from vse.system.user_text import column_key

TRUE_WORDS = ("true", "1", "yes", "y", "right", "correct")
FALSE_WORDS = ("false", "0", "no", "n", "wrong", "incorrect")
SKIP_WORDS = ("skip", "skipped")

LABEL_COLUMNS = ("id", "field", "claim", "correct", "correction")
PARTS = ("field", "claim")
CORRECTION = "correction"
"""The right value. Where it stands with no `correct`, ours is right if it is the same."""
MAX_WARNINGS = 5
AUTHORS = ("reviewer", "annotator")
LabelKey = tuple[str, str]
"""An id, and the name of a part, which is empty for a whole answer."""


@dataclass
class Labels:
    values: dict[LabelKey, float] = field(default_factory=dict)
    """From 0 to 1."""
    unused: int = 0
    """How many are for items that the run has not answered."""
    misplaced: list[str] = field(default_factory=list)
    """Where those stand that were given to another answer, question or image than the run has under their id."""
    corrections: dict[LabelKey, tuple[str, JsonValue]] = field(default_factory=dict)
    """Each as it was typed, after where it stands."""
    authors: dict[LabelKey, str] = field(default_factory=dict)
    skipped: set[LabelKey] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)


def read_labels(rows: Iterable[Row], answers: Mapping[str, Answered]) -> Labels:
    key_of, labels = LabelKeys(answers), Labels()
    known_kinds = {kind_of_part(name) for answered in answers.values() for name in answered.parts}
    lists = {kind[: found.start()] for kind in known_kinds for found in re.finditer(r"\[\]|$", kind)}
    votes: dict[LabelKey, list[float]] = defaultdict(list)
    offers: dict[LabelKey, list[tuple[str, JsonValue]]] = defaultdict(list)
    for row in (Cells(as_label(row)) for row in rows):
        written_id, correction = as_text(row.need("id")), _correction_in(row)
        written = as_text(row.peek("correct") if row.has(CORRECTION) else row.need("correct"))
        if not written and correction is None:
            continue
        if not written_id:
            raise InputError(f"{row.place}: the label has no id.")
        item_id, name = key = key_of(row)
        is_skip = written.lower() in SKIP_WORDS
        value = label_value(written, row.place) if written and not is_skip else None
        if (answered := answers.get(item_id)) is None:
            labels.unused += 1
            continue
        if name and kind_of_part(name) not in known_kinds and kind_of_part(name).removesuffix("[+]") not in lists:
            raise InputError(f"{row.place}: {_no_such_part(name, known_kinds)}")
        if correction is not None and _is_ours(correction, answered, name):
            value, correction = 1 if value is None else value, None
        elif correction is not None and value is not None and value >= 0.5 and not row.has(OUR_ID):
            raise InputError(f"{row.place}: the value is marked correct, and has a correction too.")
        value = value or 0
        # A part that the answer lacks can be marked as missing, but not as right.
        if not answered.is_subject_of(row, name) or (name and name not in answered.parts and value > 0):
            labels.misplaced.append(row.place)
            continue
        if is_skip:
            labels.skipped.add(key)
        elif row.has(OUR_ID):
            votes[key].append(value)
        elif labels.values.setdefault(key, value) != value:
            raise InputError(f"{row.place}: the id {written_id!r} already has another label.")
        if correction is not None:
            offers[key].append((row.place, correction))
        if author := as_text(row.take(*AUTHORS)):
            labels.authors[key] = ", ".join(dict.fromkeys([*filter(None, [labels.authors.get(key)]), author]))
    labels.values |= {key: _by_majority(values) for key, values in votes.items()}
    for key, offered in offers.items():
        if (agreed := _agreed([correction for _, correction in offered])) is not None:
            labels.corrections[key] = (offered[0][0], agreed)
        else:
            labels.warnings.append(f"{offered[0][0]}: the corrections differ, so the value is only marked wrong.")
    del labels.warnings[MAX_WARNINGS:]
    return labels


def _correction_in(row: Cells) -> JsonValue:
    """None for a blank cell. The word null stands for no value."""
    cell = row.peek(CORRECTION)
    if not as_text(cell):
        return None
    is_data = isinstance(cell, bool | int | float | list | dict) and not isinstance(cell, FormattedNumber)
    return cell if is_data else as_shown(cell)


def _is_ours(correction: JsonValue, answered: Answered, name: str) -> bool:
    """Stricter than for a cell that we wrote: 7 for 007, or another spelling of a date, may be the correction."""
    value = answered.parts.get(name) if name else answered.answer
    if isinstance(value, str):
        return as_answer(correction).split() == value.split()
    return is_same_cell(correction, value)


def _agreed(corrections: Sequence[JsonValue]) -> JsonValue:
    """The one that most give, or None if there is a tie."""
    commonest = multimode(map(as_answer, corrections))
    return next(found for found in corrections if as_answer(found) == commonest[0]) if len(commonest) == 1 else None


def _no_such_part(name: str, known_kinds: Collection[str]) -> str:
    others = f"only {one_line(', '.join(sorted(known_kinds)), 120)}" if known_kinds else "only whole answers"
    return f"the run has no {one_line(name, 60)!r} to label, {others}."


class LabelKeys:
    """Finds what a row is about, however a spreadsheet or another system has respelled its id."""

    def __init__(self, answers: Mapping[str, Answered]) -> None:
        # An id may be a file's name, and macOS writes an accent there as a character of its own.
        self._by_spelling = {
            unicodedata.normalize(form, answer): answer for answer in answers for form in ("NFC", "NFD")
        }
        self._by_spelling |= {answer: answer for answer in answers}
        self._answers = answers

    def __call__(self, row: Cells) -> LabelKey:
        written = as_text(row.take("id"))
        # Our own CSV puts an apostrophe before what a spreadsheet would run; pandas may write the id 7 as 7.0.
        spellings = (written, written.removeprefix("'"), re.sub(r"^(\d+)\.0$", r"\1", written))
        item_id = next(
            (self._by_spelling[spelling] for spelling in spellings if spelling in self._by_spelling), written
        )
        name = as_text(row.take(*PARTS)).removeprefix("'")
        parts = self._answers[item_id].parts if item_id in self._answers else {}
        if name in parts or not name:
            return item_id, name
        in_another_case = [part for part in parts if part.casefold() == name.casefold()]
        return item_id, in_another_case[0] if len(in_another_case) == 1 else name


def as_label(row: Row) -> Row:
    """A task of Label Studio is right if its annotators say so, or else if they left our answer as it was."""
    if OUR_ID in row.cells:
        return _flat_annotation_as_label(row)
    if not is_task(row.cells):
        return row
    data, verdicts, corrections = row.cells["data"], list[float](), []
    for answers in filter(None, annotations_of(row.cells)):
        texts = list(map(as_text, answers.get(OUR_ANSWER, ())))
        is_unchanged = texts == [as_text(data.get(OUR_ANSWER))]
        verdicts.append(label_value(as_text(answers[VERDICT][0]), row.place) if answers.get(VERDICT) else is_unchanged)
        # A text that was added under ours, and not in its place, is the last.
        corrections += texts[-1:] if verdicts[-1] < 0.5 and not is_unchanged else []
    item_id = data.get(OUR_ID, data.get("id", row.cells.get("id")))
    label = {"correct": _by_majority(verdicts) if verdicts else None, AUTHORS[0]: ", ".join(annotators_of(row.cells))}
    return Row(row.place, {**data, "id": item_id, **label, CORRECTION: _agreed(corrections)})


def _flat_annotation_as_label(row: Row) -> Row:
    """A flat export has a row for each annotation, whose `answer` is the annotator's and no longer ours."""
    cells = {name: cell for name, cell in row.cells.items() if name != OUR_ANSWER}
    theirs, verdict = row.cells.get(OUR_ANSWER), as_text(cells.get(VERDICT))
    is_called_right = bool(verdict and label_value(verdict, row.place))
    if FIRST_ANSWER in cells:
        cells[OUR_ANSWER] = cells[FIRST_ANSWER]
    elif is_called_right:
        cells[OUR_ANSWER] = theirs
    if as_text(cells.get("annotation_id", cells.get("annotator", True))) and not is_called_right:
        is_unchanged = FIRST_ANSWER in cells and as_text(theirs) == as_text(cells[FIRST_ANSWER])
        cells[CORRECTION] = None if is_unchanged else last_text_in(theirs)
        verdict = verdict or ("right" if is_unchanged and as_text(theirs) else "")
    return Row(row.place, {**cells, "id": cells[OUR_ID], "correct": verdict})


def _by_majority(verdicts: Sequence[float]) -> float:
    """The share that call an answer right. A tie does not make it so."""
    share = round(fmean(verdicts), 6)
    return 0 if share == 0.5 else share


def labels_in_table(path: Path, answers: Mapping[str, Answered], *, is_table_of_run: bool = False) -> Labels:
    """In the table that the run was made from, `answer` may be the reference, so it names no judged value."""
    sheet = SheetChoice()
    rows = read_table(path, LABEL_COLUMNS, sheet=sheet)
    labels = read_labels(map(_without_answer, rows) if is_table_of_run else rows, answers)
    labels.warnings += [note.removesuffix(" See --sheet.") for note in sheet.notes]
    return labels


def grade_by_labels(path: Path, answers: Mapping[str, Answered], cutoff: float | None) -> Grades:
    return grades_from(labels_in_table(path, answers), path, answers, cutoff)


def grades_from(labels: Labels, path: Path, answers: Mapping[str, Answered], cutoff: float | None) -> Grades:
    used, warnings = labels.values, list(labels.warnings)
    misplaced = None
    if labels.misplaced:
        misplaced = (
            f"{len(labels.misplaced)} labels were given to other answers or images than this run has under their ids, "
            f"such as {labels.misplaced[0]}"
        )
        warnings.insert(0, f"{misplaced}. They are left out.")
    if not (used or labels.skipped):
        raise InputError(f"{misplaced or f'No label in {path} belongs to an answered item of the run'}.")
    if labels.unused:
        warnings.insert(0, f"{labels.unused} labels belong to no answered item of the run.")
    description, least = f"the labels in {path.name}", 0.5 if cutoff is None else cutoff
    if not all(name for _, name in used):
        if len(used) > len({item_id for item_id, _ in used}):
            raise InputError(f"{path} labels both parts and whole items; give each row a 'field' or 'claim', or none.")
        scores = {item_id: value for (item_id, _), value in used.items()}
        return Grades(LABELS, description, least, scores, tuple(warnings), misplaced_labels=misplaced)
    by_part: dict[str, dict[str, UnitGrade]] = {}
    for (item_id, name), value in used.items():
        by_part.setdefault(item_id, {})[name] = UnitGrade(value >= least)
    partly = frozenset(item_id for item_id, graded in by_part.items() if set(answers[item_id].own_parts) - set(graded))
    grades = Grades.of_parts(LABELS, description, by_part, None, tuple(warnings))
    return replace(grades, partly_labelled=partly, misplaced_labels=misplaced)


def _without_answer(row: Row) -> Row:
    return Row(row.place, {name: cell for name, cell in row.cells.items() if column_key(name) != "answer"})


def label_value(written: str, place: str) -> float:
    if written.lower() in (*TRUE_WORDS, *FALSE_WORDS):
        return float(written.lower() in TRUE_WORDS)
    number = written.replace(",", ".", 1)
    if number.replace(".", "", 1).isdecimal() and float(number) <= 1:
        return float(number)
    raise InputError(f"{place}: 'correct' must be true, false, or a number from 0 to 1, not {written[:40]!r}.")
