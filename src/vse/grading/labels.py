"""Grade answers by the user's own labels."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean

from vse.answers.base.units import UnitGrade
from vse.core.errors import InputError
from vse.core.records import Item
from vse.datasets.cells import Cells, as_text
from vse.datasets.label_studio import OUR_ANSWER, OUR_ID, VERDICT, annotations_of, is_task
from vse.datasets.tables import Row, SheetChoice, read_table
from vse.grading.grades import LABELS, Grades
from vse.meaning.wording import canonical

TRUE_WORDS = ("true", "1", "yes", "y", "right", "correct")
FALSE_WORDS = ("false", "0", "no", "n", "wrong", "incorrect")


Labels = dict[tuple[str, str], float]
"""From 0 to 1, by id and by the name of a part, which is empty for a whole answer."""
LABEL_COLUMNS = ("id", "field", "claim", "correct")


def read_labels(path: Path, known: Collection[str], part: str | None, sheet: SheetChoice | None = None) -> Labels:
    """`known` are the run's ids. `part` is the column that names a part, "field" or "claim", if there are any."""
    key_of, labels = LabelKeys(known, part), Labels()
    for row in (Cells(as_label(each)) for each in read_table(path, LABEL_COLUMNS, sheet=sheet)):
        item_id, written = as_text(row.need("id")), as_text(row.need("correct"))
        if written and labels.setdefault(key_of(row), value := label_value(written, row.place)) != value:
            problem = f"the id {item_id!r} already has another label" if item_id else "the label has no id"
            raise InputError(f"{row.place}: {problem}.")
    return labels


class LabelKeys:
    """Finds what a row is about, however a spreadsheet or another system has respelled its id."""

    def __init__(self, known: Collection[str], part: str | None) -> None:
        # An id may be a file's name, and macOS writes an accent there as a character of its own.
        self._by_spelling = {unicodedata.normalize(form, each): each for each in known for form in ("NFC", "NFD")}
        self._by_spelling |= {each: each for each in known}
        self._part = part

    def __call__(self, row: Cells) -> tuple[str, str]:
        item_id = as_text(row.take("id"))
        # Our own CSV puts an apostrophe before what a spreadsheet would run; pandas may write the id 7 as 7.0.
        spellings = (item_id, item_id.removeprefix("'"), re.sub(r"^(\d+)\.0$", r"\1", item_id))
        name = as_text(row.take(self._part)).removeprefix("'") if self._part else ""
        return next((self._by_spelling[each] for each in spellings if each in self._by_spelling), item_id), name


def as_label(row: Row) -> Row:
    """A task of Label Studio is right if its annotators say so, or else if they left our answer as it was."""
    if OUR_ID in row.cells:  # Its flat exports have a row for each annotation, and no trace of our answer.
        return Row(row.place, {**row.cells, "id": row.cells[OUR_ID], "correct": row.cells.get(VERDICT)})
    if not is_task(row.cells):
        return row
    data = row.cells["data"]
    ours = canonical(as_text(data.get(OUR_ANSWER)))
    verdicts = [
        label_value(as_text(answers[VERDICT][0]), row.place)
        if answers.get(VERDICT)
        else [canonical(as_text(each)) for each in answers.get(OUR_ANSWER, ())] == [ours]
        for answers in annotations_of(row.cells)
        if answers
    ]
    item_id = data.get(OUR_ID, data.get("id", row.cells.get("id")))
    return Row(row.place, {**data, "id": item_id, "correct": round(fmean(verdicts), 6) if verdicts else None})


def grade_by_labels(
    path: Path, answered: Sequence[tuple[Item, str]], cutoff: float | None, *, part: str | None = None
) -> Grades:
    known, sheet = {item.id for item, _ in answered}, SheetChoice()
    labels = read_labels(path, known, part, sheet)
    used = {key: value for key, value in labels.items() if key[0] in known}
    if not used:
        raise InputError(f"No label in {path} belongs to an answered item of the run.")
    unused = len(labels) - len(used)
    warnings: tuple[str, ...] = (f"{unused} labels belong to no answered item of the run.",) if unused else ()
    warnings += tuple(note.removesuffix(" See --sheet.") for note in sheet.notes)
    description, least = f"the labels in {path.name}", 0.5 if cutoff is None else cutoff
    if not all(name for _, name in used):
        if len(used) > len({item_id for item_id, _ in used}):
            raise InputError(f"{path} labels both {part}s and whole items; give each row a '{part}', or none.")
        return Grades(LABELS, description, least, {item_id: value for (item_id, _), value in used.items()}, warnings)
    by_field: dict[str, dict[str, UnitGrade]] = {}
    for (item_id, name), value in used.items():
        by_field.setdefault(item_id, {})[name] = UnitGrade(value >= least)
    return Grades.of_parts(LABELS, description, by_field, None, warnings)


def label_value(written: str, place: str) -> float:
    if written.lower() in (*TRUE_WORDS, *FALSE_WORDS):
        return float(written.lower() in TRUE_WORDS)
    number = written.replace(",", ".", 1)
    if number.replace(".", "", 1).isdecimal() and float(number) <= 1:
        return float(number)
    raise InputError(f"{place}: 'correct' must be true, false, or a number from 0 to 1, not {written[:40]!r}.")
