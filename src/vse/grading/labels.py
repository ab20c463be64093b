"""Grade answers by the user's own labels."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from vse.answers.base.units import UnitGrade
from vse.core.errors import InputError
from vse.core.records import Item
from vse.datasets.cells import Cells, as_text
from vse.datasets.tables import read_table
from vse.grading.grades import LABELS, Grades

TRUE_WORDS = ("true", "1", "yes", "y", "right", "correct")
FALSE_WORDS = ("false", "0", "no", "n", "wrong", "incorrect")


def grade_by_labels(
    path: Path, answered: Sequence[tuple[Item, str]], cutoff: float | None, *, part: str | None = None
) -> Grades:
    """`part` is the column that names a part, "field" or "claim", if the answers have any."""
    known = {item.id for item, _ in answered}
    # An id may be a file's name, and macOS writes an accent there as a character of its own.
    by_spelling = {unicodedata.normalize(form, each): each for each in known for form in ("NFC", "NFD")}
    by_spelling |= {each: each for each in known}
    labels: dict[tuple[str, str], float] = {}
    for row in map(Cells, read_table(path, ("id", "field", "claim", "correct"))):
        item_id, written = as_text(row.need("id")), as_text(row.need("correct"))
        # Our own CSV puts an apostrophe before what a spreadsheet would run; pandas may write the id 7 as 7.0.
        spellings = (item_id, item_id.removeprefix("'"), re.sub(r"^(\d+)\.0$", r"\1", item_id))
        name = as_text(row.take(part)).removeprefix("'") if part else ""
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
            raise InputError(f"{path} labels both {part}s and whole items; give each row a '{part}', or none.")
        return Grades(LABELS, description, least, {item_id: value for (item_id, _), value in used.items()}, warnings)
    by_field: dict[str, dict[str, UnitGrade]] = {}
    for (item_id, name), value in used.items():
        by_field.setdefault(item_id, {})[name] = UnitGrade(value >= least)
    return Grades.of_parts(LABELS, description, by_field, None, warnings)


def _label_value(written: str, place: str) -> float:
    if written.lower() in (*TRUE_WORDS, *FALSE_WORDS):
        return float(written.lower() in TRUE_WORDS)
    number = written.replace(",", ".", 1)
    if number.replace(".", "", 1).isdecimal() and float(number) <= 1:
        return float(number)
    raise InputError(f"{place}: 'correct' must be true, false, or a number from 0 to 1, not {written[:40]!r}.")
