"""Read a table in any of the formats that users have, as rows that know their place in the file."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from vse.core.columns import column_key
from vse.core.errors import InputError, one_line
from vse.core.text_files import STANDARD_INPUT, read_text

MAX_TEXT_FILE_BYTES = 4 * 2**30
HEADER_SEARCH_ROWS = 50
SEPARATORS = ",\t;|"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SEPARATED_SUFFIXES = (".csv", ".tsv", ".txt")
SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class Row:
    place: str
    """Such as `items.csv, line 7`, to start a message with."""
    cells: dict[str, Any]
    """By the column's name as written, less the spaces around it."""


def read_table(path: Path, expected: Collection[str], encoding: str | None = None) -> Iterator[Row]:
    """The rows that are not empty. The header is the early row with most of the `expected` column keys."""
    suffix = ".jsonl" if path == STANDARD_INPUT else path.suffix.lower()
    known = (*JSON_SUFFIXES, *SEPARATED_SUFFIXES, *SHEET_SUFFIXES, ".parquet")
    if path != STANDARD_INPUT and not path.exists():
        raise InputError(f"There is no file {path}.")
    if suffix not in known:
        raise InputError(f"Cannot tell the format of {path}: its name must end in one of {', '.join(known)}.")
    try:
        if suffix == ".parquet":
            yield from _parquet_rows(path)
        elif suffix in SHEET_SUFFIXES:
            yield from _sheet_rows(path, expected)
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
        if isinstance(whole, dict) and "question" not in map(column_key, whole):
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
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole image.

    def likeness(separator: str) -> int:
        early = islice(csv.reader(io.StringIO(text[:200_000], newline=""), delimiter=separator), HEADER_SEARCH_ROWS)
        return max((_header_likeness(cells, expected) for cells in early), default=0)

    def numbered(separator: str) -> Iterator[tuple[str, Sequence[Any]]]:
        lines = (found[0] for found in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))
        reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                yield f"{name}, line {line}", cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{name}, line {line}: a quotation mark is out of place ({error}).") from None

    return _under_header(numbered(max(SEPARATORS, key=likeness)), expected)


def _sheet_rows(path: Path, expected: Collection[str]) -> Iterator[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a spreadsheet: {one_line(error)}.") from None
    grid = max(
        sheets,
        key=lambda rows: max((_header_likeness(cells, expected) for cells in rows[:HEADER_SEARCH_ROWS]), default=0),
        default=[],
    )
    numbered = (
        # A spreadsheet has only floats; the user typed 3, not 3.0.
        (f"{path.name}, row {number}", [int(c) if isinstance(c, float) and c.is_integer() else c for c in cells])
        for number, cells in enumerate(grid, 1)
    )
    return _under_header(numbered, expected)


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    from pyarrow import parquet

    try:
        batches = parquet.ParquetFile(path).iter_batches(batch_size=256)
        for number, cells in enumerate((cells for batch in batches for cells in batch.to_pylist()), 1):
            if not all(map(_is_blank, cells.values())):
                yield Row(f"{path.name}, row {number}", {key.strip(): cell for key, cell in cells.items()})
    except pyarrow.ArrowException as error:
        raise InputError(f"Cannot read {path} as Parquet: {one_line(error)}") from None


def _under_header(lines: Iterator[tuple[str, Sequence[Any]]], expected: Collection[str]) -> Iterator[Row]:
    filled = ((place, cells) for place, cells in lines if not all(map(_is_blank, cells)))
    early = list(islice(filled, HEADER_SEARCH_ROWS))
    if not early:
        return
    at = max(range(len(early)), key=lambda index: _header_likeness(early[index][1], expected))
    header_place, header = early[at]
    names = [str(cell).strip() for cell in header]
    keys = [column_key(name) for name in names if name]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise InputError(f"{header_place}: there are two columns named {repeated!r}.")
    for place, cells in chain(early[at + 1 :], filled):
        if not all(map(_is_blank, cells[len(names) :])):
            raise InputError(f"{place}: more cells than the header has; put quotes around text with a separator in it.")
        if [str(cell).strip() for cell in cells] != names:  # Joined files repeat their header.
            padded = chain(cells, [""] * len(names))
            yield Row(place, {name: cell for name, cell in zip(names, padded, strict=False) if name})


def _header_likeness(cells: Sequence[Any], expected: Collection[str]) -> int:
    return len({column_key(cell) for cell in cells if len(str(cell)) < 200} & set(expected))


def _is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
