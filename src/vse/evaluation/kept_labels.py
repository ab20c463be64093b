"""Keep the labels that a user has filled into an export, when that file is written again."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import cast

from pydantic import JsonValue

from vse.evaluation.judged import Answered, is_same_cell
from vse.evaluation.labels import CORRECTION, LABEL_COLUMNS, PARTS, LabelKey, LabelKeys, as_label, label_value
from vse.io.cells import Cells, as_answer, as_text
from vse.io.tables import TABLE_SUFFIXES, read_table
from vse.io.workbook_export import in_sentences
from vse.records.errors import InputError
from vse.records.results import Row
from vse.system.own_outputs import set_aside

# It moves whenever a run grows, and nobody edits it.
UNSTEADY_COLUMNS = ("percentile",)


class KeptLabels:
    """Reads an edited export, and carries each label over to the row that has the same answer."""

    def __init__(self, path: Path | None, answers: Mapping[str, Answered], *, is_sample: bool) -> None:
        self._path, self._answers, self._is_sample = path, answers, is_sample
        self._waiting: dict[LabelKey, Cells] = {}
        """The old rows that the new ones do not yet hold in full."""
        self._is_understood = self._is_read_whole = False
        self.carried = 0
        if path is not None and path.suffix.lower() in TABLE_SUFFIXES:
            key_of = LabelKeys(answers)
            with suppress(InputError):
                rows = [Cells(as_label(row)) for row in read_table(path, LABEL_COLUMNS)]
                self._waiting = {key_of(row): row for row in rows}
                self._is_understood = len(rows) == len(self._waiting) > 0
                # A title above the header, like a workbook's other sheets and its formatting, is never read.
                starts_at_the_top = any(row.place.endswith((" 1", " 2")) for row in rows[:1])
                self._is_read_whole = starts_at_the_top and path.suffix.lower() != ".xlsx"
        self._has_labels = any(map(self._is_labelled, self._waiting.values()))

    def filled_in(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self._fill_in(row, (row["id"], next((row[part] or "" for part in PARTS if part in row), "")))
            # A workbook of items is labelled on its sheet of fields.
            is_workbook = self._path is not None and self._path.suffix.lower() == ".xlsx"
            for unit in row.get("units") or () if is_workbook and row.get("part_kind") else ():
                unit[CORRECTION] = None
                self._fill_in(unit, (row["id"], unit["name"]), unread=("id", "field", "printed", "page"))
            yield row

    @property
    def holds_every_edit(self) -> bool:
        """Once the rows are through: whether the old file differs only by labels, which the new rows now have."""
        return self._is_understood and self.carried > 0 and not self._waiting

    def set_aside(self) -> str | None:
        """Once the rows are through: copy a labelled file that may hold more than they do, and say so."""
        is_in_doubt = self._has_labels or (self._is_sample and not self._is_understood)
        if self._path is None or not is_in_doubt or (self.holds_every_edit and self._is_read_whole):
            return None
        return f"{self._path} may hold work that has no place in the new rows. It is kept as {set_aside(self._path)}."

    def _is_labelled(self, old: Cells) -> bool:
        """Outside a sample, a `correct` beside a reference is our own grade, which the new export may change."""
        is_marked = bool(as_text(old.peek("correct"))) and (self._is_sample or not as_text(old.peek("reference")))
        return is_marked or bool(as_text(old.peek(CORRECTION)))

    def _fill_in(self, row: Row, key: LabelKey, unread: tuple[str, ...] = ("id",)) -> None:
        if (old := self._waiting.get(key)) is None:
            return
        item_id, part = key
        if self._is_labelled(old) and item_id in self._answers and self._answers[item_id].is_subject_of(old, part):
            if CORRECTION in row and as_text(old.peek(CORRECTION)):
                row[CORRECTION] = as_answer(old.take(CORRECTION))
                self.carried += 1
            with suppress(InputError):
                label = label_value(as_text(old.peek("correct")), old.place)
                row["correct"] = label >= 0.5
                self.carried += 1
                if label in (0, 1):
                    old.take("correct")
        cells = {name: old.peek(name) for name in old.rest() if name not in (*unread, *UNSTEADY_COLUMNS)}
        if all(is_same_cell(cell, _cell_of(row, name, cell)) for name, cell in cells.items()):
            del self._waiting[key]


def _cell_of(row: Row, column: str, cell: object) -> JsonValue:
    """What a new row has in a column, in the form of an old file's cell."""
    if column.startswith("score:"):
        return cast(JsonValue, (row.get("scores") or {}).get(column.removeprefix("score:")))
    return in_sentences(row["reasons"]) if column == "reasons" and not str(cell).startswith("[") else row.get(column)
