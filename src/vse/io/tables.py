"""Read a table in any of the formats that users have, as rows that know their place in the file."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice, repeat, takewhile
from pathlib import Path
from typing import Any

from vse.io.class_labels import hub_features, with_class_names
from vse.io.label_studio import is_task
from vse.io.workbooks import Sheet, excel_sheets, has_formatted_numbers, plain_sheets
from vse.records.errors import InputError, import_extra, one_line
from vse.system.user_text import STANDARD_INPUT, column_key, read_text

MAX_TEXT_FILE_BYTES = 4 * 2**30
HEADER_SEARCH_ROWS = 50
SEPARATORS = ",\t;|"
_PARTLY_QUOTED_CELL = re.compile(r'(?m)(?:^|\t)"(?=[^"\t\r\n])(?!(?:[^"]|"")*+"(?:\t|\r?$))')
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SEPARATED_SUFFIXES = (".csv", ".tsv", ".txt")
SHEET_READERS = {".xlsx": excel_sheets, ".xlsm": excel_sheets, ".xls": plain_sheets, ".ods": plain_sheets}
TABLE_SUFFIXES = (*JSON_SUFFIXES, *SEPARATED_SUFFIXES, *SHEET_READERS, ".parquet", ".arrow")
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
        if suffix in (".parquet", ".arrow"):
            yield from _arrow_rows(path)
        elif suffix in SHEET_READERS:
            yield from _sheet_rows(path, expected, sheet or SheetChoice())
        elif suffix in JSON_SUFFIXES:
            yield from _json_rows(path.name, read_text(path, MAX_TEXT_FILE_BYTES, encoding))
        else:
            text = read_text(path, MAX_TEXT_FILE_BYTES, encoding)
            yield from _under_header(_separated_cells(path.name, text, expected), expected)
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
            if len(tables) == 1 and not whole.keys() >= {"images", "annotations"}:  # COCO's two lists go together.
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


def _separated_cells(name: str, text: str, expected: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """Each row of a CSV or TSV file with its place. The separator is that of the header, whatever stands above it."""
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole image.
    early = text[:200_000].splitlines()[:HEADER_SEARCH_ROWS]
    header = max(early, key=lambda line: len(_header_words([re.split(f'[{SEPARATORS}"]', line)], expected)), default="")
    separator = "\t" if name.lower().endswith(".tsv") else ","
    with suppress(csv.Error):  # A table of one column shows none.
        separator = csv.Sniffer().sniff(header.replace('"', ""), SEPARATORS).delimiter
    # Many programs write TSV with no quoting at all. A cell that only starts with a quotation mark shows that.
    quoting: Any = csv.QUOTE_NONE if separator == "\t" and _PARTLY_QUOTED_CELL.search(text) else csv.QUOTE_MINIMAL
    rows = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True
    )
    line, width = 1, 0
    try:
        for cells in rows:
            if _has_swallowed_rows(cells, separator, width):
                raise csv.Error(f"it joins the rows up to line {rows.line_num}")
            yield f"{name}, line {line}", cells
            line, width = rows.line_num + 1, max(width, len(cells))
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: a quotation mark is out of place ({error}).") from None


def _has_swallowed_rows(cells: list[str], separator: str, width: int) -> bool:
    """Whether each line of a row would be a whole row, were two stray quotation marks plain text."""
    lines = separator.join(cells).splitlines()
    least_lines = 2 if separator == "\t" else 3  # Two lines with a comma each are as likely an address.
    return len(lines) >= least_lines and all(line.count(separator) == width - 1 > 0 for line in lines)


def _sheet_rows(path: Path, expected: Collection[str], choice: SheetChoice) -> Iterator[Row]:
    try:
        sheet = _choose_sheet(path, SHEET_READERS[path.suffix.lower()](path), expected, choice)
        choice.name = sheet.name
        if path.suffix.lower() == ".ods" and has_formatted_numbers(path):
            choice.notes.append(f"In {path.name}, 50% is read as 0.5 and 007 as 7. Save it as xlsx to keep them.")
        placed = ((f"{path.name}, row {number}", cells) for number, cells in sheet.rows())
        yield from _under_header(placed, expected, is_strict=False)
    except (InputError, OSError):
        raise
    except Exception as error:  # The readers refuse a damaged file with errors of many types.
        raise InputError(f"Cannot read {path} as a spreadsheet: {one_line(error).rstrip('.')}.") from None


def _choose_sheet(path: Path, sheets: list[Sheet], expected: Collection[str], choice: SheetChoice) -> Sheet:
    if choice.name is not None:
        named = (sheet for form in (str, column_key) for sheet in sheets if form(sheet.name) == form(choice.name))
        if (sheet := next(named, None)) is None:
            names = one_line(", ".join(repr(sheet.name) for sheet in sheets), 200)
            raise InputError(f"{path} has no sheet {choice.name!r}, only {names}. Name one with --sheet.")
        return sheet
    sheets = [sheet for sheet in sheets if sheet.is_visible] or sheets
    words = {
        sheet.name: _header_words(
            (cells for _, cells in takewhile(lambda row: row[0] <= LAST_HEADER_ROW, sheet.rows())), expected
        )
        for sheet in sheets
    }
    likeliest = max(sheets, key=lambda sheet: len(words[sheet.name]))
    needed = words[likeliest.name] - OPTIONAL_COLUMNS or words[likeliest.name]
    fitting = [sheet for sheet in sheets if words[sheet.name] >= needed]
    chosen = next((each for each in fitting if each.is_active), fitting[0])
    if others := [repr(each.name) for each in fitting if each is not chosen and each.is_visible]:
        listed = one_line(", ".join(others), 200)
        choice.notes.append(f"Only the sheet {chosen.name!r} of {path.name} is read, not {listed}. See --sheet.")
    return chosen


def _arrow_rows(path: Path) -> Iterator[Row]:
    """A Parquet file, or a stream of Arrow as the hub's library saves one."""
    pyarrow, parquet = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
    kind = path.suffix[1:].title()
    try:
        if kind == "Parquet":
            file = parquet.ParquetFile(path)
            batches, schema = file.iter_batches(batch_size=256), file.schema_arrow
        else:
            batches = pyarrow.ipc.open_stream(pyarrow.memory_map(str(path)))
            schema = batches.schema
        features = hub_features(schema.metadata)
        for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
            if not all(map(_is_blank, cells.values())):
                named = {key.strip(): with_class_names(cell, features.get(key)) for key, cell in cells.items()}
                yield Row(f"{path.name}, row {number}", named)
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as {kind}: {one_line(error)}") from None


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
    return max((key.intersection(expected) for key in keys), key=len, default=set())


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
