"""Read a table in any of the formats that users have, as rows that know their place in the file."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat, takewhile
from pathlib import Path
from typing import Any

from vse.core.columns import column_key
from vse.core.errors import InputError, one_line
from vse.core.text_files import STANDARD_INPUT, read_text
from vse.datasets.class_labels import hub_features, with_class_names
from vse.datasets.label_studio import is_task
from vse.datasets.open_document import open_document_sheets
from vse.datasets.separated import separated_cells
from vse.datasets.workbooks import Sheet, excel_sheets, old_excel_sheets

MAX_TEXT_FILE_BYTES = 4 * 2**30
HEADER_SEARCH_ROWS = 50
SEPARATORS = ",\t;|"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SEPARATED_SUFFIXES = (".csv", ".tsv", ".txt")
SHEET_READERS = {".xlsx": excel_sheets, ".xlsm": excel_sheets, ".xls": old_excel_sheets, ".ods": open_document_sheets}
TABLE_SUFFIXES = (*JSON_SUFFIXES, *SEPARATED_SUFFIXES, *SHEET_READERS, ".parquet")
LAST_HEADER_ROW = 1000
MAX_MISSING_CELLS = 20_000_000
OPTIONAL_COLUMNS = frozenset({"id", "index", "reference", "references", "answer", "answers"})
# An object with one of these is a row. Any other may hold the table.
ROW_KEYS = frozenset({"question", "conversations", "messages"})


@dataclass
class SheetChoice:
    """Which sheet of a workbook to read. Reading fills in the `name`, and `notes` on the others."""

    name: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Row:
    place: str
    """Such as `items.csv, line 7`, to start a message with."""
    cells: dict[str, Any]
    """By the column's name as written, less the spaces around it."""


def read_table(
    path: Path, expected: Collection[str], encoding: str | None = None, sheet: SheetChoice | None = None
) -> Iterator[Row]:
    """The rows that are not empty. The header is the early row with most of the `expected` column keys."""
    suffix = ".jsonl" if path == STANDARD_INPUT else path.suffix.lower()
    if path != STANDARD_INPUT and not path.exists():
        raise InputError(f"There is no file {path}.")
    if suffix not in TABLE_SUFFIXES:
        raise InputError(f"Cannot tell the format of {path}: its name must end in one of {', '.join(TABLE_SUFFIXES)}.")
    if sheet and sheet.name and suffix not in SHEET_READERS:
        raise InputError(f"{path} is no workbook, so it has no sheets; leave out --sheet.")
    try:
        if suffix == ".parquet":
            yield from _parquet_rows(path)
        elif suffix in SHEET_READERS:
            yield from _sheet_rows(path, expected, sheet or SheetChoice())
        elif suffix in JSON_SUFFIXES:
            yield from _json_rows(path.name, read_text(path, MAX_TEXT_FILE_BYTES, encoding))
        else:
            yield from _separated_rows(path.name, read_text(path, MAX_TEXT_FILE_BYTES, encoding), expected)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {one_line(error.strerror or error)}.") from None
    except RecursionError:
        raise InputError(f"Cannot read {path}: it is nested too deeply.") from None


def _json_rows(name: str, text: str) -> Iterator[Row]:
    """JSON Lines, an array of objects, an object that holds such an array, or an object of objects by id."""
    values = _json_values(name, text)
    first = list(islice(values, 2))
    entries: Iterable[tuple[str, Any]] = ((f"line {line}", value) for line, value in chain(first, values))
    if len(first) == 1:
        whole = first[0][1]
        if isinstance(whole, dict) and ROW_KEYS.isdisjoint(map(column_key, whole)) and not is_task(whole):
            tables = [each for each in whole.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
            if len(tables) == 1:
                whole = tables[0]
            elif all(isinstance(each, dict) for each in whole.values()):
                whole = [{"id": key, **each} for key, each in whole.items()]
        if isinstance(whole, list):
            entries = ((f"entry {number}", value) for number, value in enumerate(whole, 1))
    for place, value in entries:
        if not isinstance(value, dict):
            raise InputError(f"{name}, {place}: expected an object with named fields.")
        if not all(map(_is_blank, value.values())):
            yield Row(f"{name}, {place}", {key.strip(): cell for key, cell in value.items()})


def _json_values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    decoder, content = json.JSONDecoder(), re.compile(r"\S")
    start, end, line = 0, 0, 1
    while found := content.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except ValueError as error:
            where, why = getattr(error, "lineno", line), getattr(error, "msg", one_line(error, 80))
            raise InputError(f"{name}, line {where}: not valid JSON ({why}).") from None
        yield line, value


def _separated_rows(name: str, text: str, expected: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)

    def likeness(separator: str) -> int:
        start = io.StringIO(text[:200_000], newline="")
        early = csv.reader(
            start, delimiter=separator, quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        )
        return len(_header_words(([cell.strip('"') for cell in cells] for cells in early), expected))

    usual_first = sorted(SEPARATORS, key=lambda each: each != "\t" or not name.lower().endswith(".tsv"))
    return _under_header(separated_cells(name, text, max(usual_first, key=likeness)), expected)


def _sheet_rows(path: Path, expected: Collection[str], choice: SheetChoice) -> Iterator[Row]:
    try:
        sheet = _choose_sheet(path, SHEET_READERS[path.suffix.lower()](path), expected, choice)
        choice.name = sheet.name
        placed = ((f"{path.name}, row {number}", cells) for number, cells in sheet.rows())
        yield from _under_header(placed, expected, is_strict=False)
    except (InputError, OSError):
        raise
    except Exception as error:  # The readers refuse a damaged file with errors of many types.
        raise InputError(f"Cannot read {path} as a spreadsheet: {one_line(error).rstrip('.')}.") from None


def _choose_sheet(path: Path, sheets: list[Sheet], expected: Collection[str], choice: SheetChoice) -> Sheet:
    if choice.name is not None:
        named = (each for form in (str, column_key) for each in sheets if form(each.name) == form(choice.name))
        if (sheet := next(named, None)) is None:
            names = one_line(", ".join(repr(each.name) for each in sheets), 200)
            raise InputError(f"{path} has no sheet {choice.name!r}, only {names}. Name one with --sheet.")
        return sheet
    sheets = [each for each in sheets if each.is_visible] or sheets
    words = {
        each.name: _header_words(
            (cells for _, cells in takewhile(lambda row: row[0] <= LAST_HEADER_ROW, each.rows())), expected
        )
        for each in sheets
    }
    likeliest = max(sheets, key=lambda each: len(words[each.name]))
    needed = words[likeliest.name] - OPTIONAL_COLUMNS or words[likeliest.name]
    fitting = [each for each in sheets if words[each.name] >= needed]
    chosen = next((each for each in fitting if each.is_active), fitting[0])
    if others := [repr(each.name) for each in fitting if each is not chosen and each.is_visible]:
        listed = one_line(", ".join(others), 200)
        choice.notes.append(f"Only the sheet {chosen.name!r} of {path.name} is read, not {listed}. See --sheet.")
    return chosen


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        batches, features = file.iter_batches(batch_size=256), hub_features(file.schema_arrow.metadata)
        for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
            if not all(map(_is_blank, cells.values())):
                named = {key.strip(): with_class_names(cell, features.get(key)) for key, cell in cells.items()}
                yield Row(f"{path.name}, row {number}", named)
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {one_line(error)}") from None


def _under_header(
    lines: Iterator[tuple[str, Sequence[Any]]], expected: Collection[str], *, is_strict: bool = True
) -> Iterator[Row]:
    """A workbook is not strict: a cell under no heading is a note there, and no sign of a stray separator."""
    filled = ((place, cells) for place, cells in lines if not all(map(_is_blank, cells)))
    early = list(islice(filled, HEADER_SEARCH_ROWS))
    if not early:
        return
    at = max(range(len(early)), key=lambda index: len(_header_words([early[index][1]], expected)))
    header_place, header = early[at]
    names = [str(cell).strip() for cell in header]
    counts, missing = Counter(column_key(name) for name in names if name), 0
    if repeated := next((key for key, count in counts.items() if count > 1), None):
        raise InputError(f"{header_place}: there are two columns named {repeated!r}.")
    for place, cells in chain(early[at + 1 :], filled):
        if is_strict and not all(map(_is_blank, cells[len(names) :])):
            raise InputError(f"{place}: more cells than the header has; put quotes around text with a separator in it.")
        is_header_again = [str(cell).strip() for cell in cells] == names  # As in files that were joined.
        if not is_header_again and not all(map(_is_blank, cells[: len(names)])):
            if (missing := missing + max(0, len(names) - len(cells))) > MAX_MISSING_CELLS:
                raise InputError(f"{place}: the rows so far lack over {MAX_MISSING_CELLS:,} of their cells.")
            padded = chain(cells, repeat(""))
            yield Row(place, {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _header_words(rows: Iterable[Sequence[Any]], expected: Collection[str]) -> set[str]:
    """The expected column keys in the early row that has most of them."""
    keys = ({column_key(cell) for cell in cells if len(str(cell)) < 200} for cells in islice(rows, HEADER_SEARCH_ROWS))
    return max((each.intersection(expected) for each in keys), key=len, default=set())


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
