"""Keep the labels that a user has filled into an export, when that file is written again."""

import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from vse.core.errors import InputError
from vse.core.files import writing
from vse.datasets.cells import Cells, as_text
from vse.datasets.tables import TABLE_SUFFIXES, read_table
from vse.grading.labels import LABEL_COLUMNS, LabelKeys, as_label, label_value
from vse.runs.rows import Row

PARTS = ("field", "claim")


class KeptLabels:
    def __init__(self, path: Path, known: Collection[str], *, is_sample: bool) -> None:
        """Outside a sample, a `correct` beside a reference is our own grade, which the new export may change."""
        self._path, self._waiting = path, dict[tuple[str, str], Cells]()
        self._is_unreadable = False
        if not path.is_file() or path.suffix.lower() not in TABLE_SUFFIXES:
            return
        keys = {part: LabelKeys(known, part) for part in (*PARTS, None)}
        try:
            for row in (Cells(as_label(each)) for each in read_table(path, LABEL_COLUMNS)):
                if as_text(row.peek("correct")) and (is_sample or not as_text(row.peek("reference"))):
                    self._waiting[keys[next(filter(row.has, PARTS), None)](row)] = row
        except InputError:
            self._is_unreadable = is_sample

    def filled_in(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            key = (row["id"], next((row[part] or "" for part in PARTS if part in row), ""))
            if (old := self._waiting.get(key)) is not None and _has_same_answer(old, row):
                with suppress(InputError):
                    row["correct"] = (label := label_value(as_text(old.peek("correct")), old.place)) >= 0.5
                    if label in (0, 1) and not _has_notes(old, row):
                        del self._waiting[key]
            self._fill_in_parts(row)
            yield row

    def set_aside(self) -> str | None:
        """Once the rows are through: copy the old file if it holds work that they do not, and say so."""
        if not (self._waiting or self._is_unreadable):
            return None
        names = (self._path.with_stem(f"{self._path.stem}-earlier{f'-{number}' * (number > 1)}") for number in count(1))
        copy = next(name for name in names if not name.exists())
        with writing(copy):
            shutil.copy2(self._path, copy)
        return f"{self._path} held labels or notes that have no place in the new rows. It is kept as {copy}."

    def _fill_in_parts(self, row: Row) -> None:
        """A workbook of items is labelled on its sheet of fields."""
        for name, field in (row.get("fields") or {}).items() if self._path.suffix.lower() == ".xlsx" else ():
            if (old := self._waiting.get((row["id"], name))) is not None:
                with suppress(InputError):
                    field["correct"] = label_value(as_text(old.peek("correct")), old.place) >= 0.5
                    del self._waiting[row["id"], name]


def _has_same_answer(old: Cells, row: Row) -> bool:
    """Loosely, since a spreadsheet may have respelled it."""
    column = next((name for name in ("answer", "value", "text") if name in row and old.has(name)), None)
    return column is None or _squeezed(old.peek(column)) == _squeezed(row[column])


def _has_notes(old: Cells, row: Row) -> bool:
    return any(as_text(cell) for name, cell in old.rest().items() if name not in row and not name.startswith("score:"))


def _squeezed(value: Any) -> str:
    return "".join(filter(str.isalnum, as_text(value).casefold())).strip("0")
