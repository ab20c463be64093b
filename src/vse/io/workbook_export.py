"""Write rows as an Excel workbook in which the doubtful values stand out. Text is never written as a formula."""

import io
import json
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

from vse.records.errors import InputError
from vse.records.results import Row
from vse.records.units import needs_a_look

UNIT_KEYS = ("units", "part_kind")
MAX_ROWS, MAX_CELL_CHARACTERS, MAX_EXACT_INTEGER = 1_048_576, 32_767, 10**15  # Excel's own limits.
MAX_FIELD_COLUMNS = 200
DOUBTFUL_STYLE = {"bg_color": "#FFD9B3", "font_color": "#7A2E00", "bold": True}
WIDE_COLUMNS = (
    "id",
    "image",
    "question",
    "answer",
    "value",
    "text",
    "words",
    "sentence",
    "reference",
    "reasons",
    "error",
)
WIDE, NARROW = 32, 13
VALUE_COLUMNS = ("answer", "value", "text", "uncertainty", "verdict")
SHOWN_OF_A_FIELD = ("value", "verdict", "reasons", "suggestion", "uncertainty", "abstain", "p_wrong")


class _Sheet:
    """Takes its rows in order, and holds none of them."""

    def __init__(self, book: Any, name: str, styles: Mapping[str, Any]) -> None:
        self._sheet, self._styles = book.add_worksheet(name), styles
        self._columns: list[str] = []
        self._written = 0

    def start(self, columns: list[str], wide: Any = WIDE_COLUMNS) -> None:
        self._columns = columns
        for place, name in enumerate(columns):
            self._sheet.set_column(place, place, WIDE if name in wide else NARROW)
            self._sheet.write_string(0, place, name[:MAX_CELL_CHARACTERS], self._styles["header"])
        self._sheet.freeze_panes(1, 1)

    def add(self, row: Row, doubtful: Any = ()) -> None:
        if not self._columns:
            self.start([key for key in row if key not in UNIT_KEYS])
        self._written += 1
        if self._written >= MAX_ROWS:
            raise InputError(f"A workbook holds {MAX_ROWS - 1:,} rows; export this run as Parquet or CSV.")
        for place, name in enumerate(self._columns):
            self._write(place, row.get(name), self._styles["doubtful"] if name in doubtful else None)
        self._sheet.autofilter(0, 0, self._written, len(self._columns) - 1)

    def _write(self, place: int, value: object, style: Any) -> None:
        where = (self._written, place)
        if value is None:
            self._sheet.write_blank(*where, None, style)
        elif isinstance(value, bool):
            self._sheet.write_boolean(*where, value, style)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < MAX_EXACT_INTEGER):
            self._sheet.write_number(*where, value, style)
        else:
            self._write_text(where, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), style)

    def _write_text(self, where: tuple[int, int], text: str, style: Any) -> None:
        text = text if len(text) <= MAX_CELL_CHARACTERS else text[: MAX_CELL_CHARACTERS - 1] + "…"
        if text.startswith("<r>") and text.endswith("</r>"):  # The library would take that for its own markup.
            self._sheet.write_rich_string(*where, text[:1], text[1:2], text[2:], *filter(None, [style]))
        else:
            self._sheet.write_string(*where, text, style)


def write_workbook(rows: Iterator[Row], file: BinaryIO, fields: list[str]) -> None:
    """Items that have these `fields` get two sheets more, which come first: a column for each, and a row for each."""
    with _workbook(file) as new_sheet:
        columns = _column_names(fields[:MAX_FIELD_COLUMNS])
        by_item, by_field = (new_sheet(name) if fields else None for name in ("Documents", "Fields"))
        if by_item:
            by_item.start(["id", *columns.values(), "doubtful fields", "error"], {"id", "error", *columns.values()})
        whole = new_sheet("Results")
        for row in rows:
            whole.add(row, VALUE_COLUMNS if _is_doubtful(row) else ())
            if by_item and by_field:
                _add_fields(row, columns, by_item, by_field)


def write_sheets(sheets: Mapping[str, Iterator[Row]], file: BinaryIO) -> None:
    with _workbook(file) as new_sheet:
        for name, rows in sheets.items():
            sheet = new_sheet(name)
            for row in rows:
                sheet.add(row)


@contextmanager
def _workbook(file: BinaryIO) -> Iterator[Callable[[str], _Sheet]]:
    """Yields the function that adds a sheet."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()  # The library cannot clean up after a file that fails.
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book,
        ):
            formats = {"header": {"bold": True, "bottom": 1}, "doubtful": DOUBTFUL_STYLE}
            styles = {name: book.add_format(style) for name, style in formats.items()}
            yield lambda name: _Sheet(book, name, styles)
    except FileCreateError as error:
        raise error.args[0] from None  # That of its scratch files.
    file.write(packed.getbuffer())


def _column_names(fields: list[str]) -> dict[str, str]:
    return {name: f"field:{name}" if name in ("id", "doubtful fields", "error") else name for name in fields}


def _add_fields(row: Row, columns: Mapping[str, str], by_item: _Sheet, by_field: _Sheet) -> None:
    fields = {unit["name"]: unit for unit in row["units"] or ()}
    doubtful = [name for name, field in fields.items() if _is_doubtful(field)]
    values = {columns[name]: field["value"] for name, field in fields.items() if name in columns}
    marked = [*(columns.get(name) for name in doubtful), *(["error"] if row["error"] else [])]
    by_item.add(
        {**values, "id": row["id"], "doubtful fields": len(doubtful) if fields else None, "error": row["error"]}, marked
    )
    for name, field in fields.items():
        source = field["source"] or {}
        cells = {"id": row["id"], "field": name, **{key: field[key] for key in SHOWN_OF_A_FIELD}}
        cells |= {"reasons": in_sentences(field["reasons"]), "printed": source.get("text"), "page": source.get("page")}
        cells |= {"reference": field["reference"], "correct": field["correct"], "correction": field.get("correction")}
        by_field.add(cells, VALUE_COLUMNS if _is_doubtful(field) else ())


def in_sentences(reasons: list[Row] | None) -> str | None:
    return " ".join(reason["text"] for reason in reasons) if reasons else None


def _is_doubtful(row: Row) -> bool:
    return needs_a_look(row["verdict"], row["abstain"])
