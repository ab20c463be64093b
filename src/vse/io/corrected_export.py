"""Write corrected answers. JSON keeps their nesting, and a table gets a column for each of their keys."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

from vse.io.exports import Format, as_json, write_json, write_separated
from vse.io.workbook_export import write_sheets
from vse.records.errors import import_extra
from vse.records.results import Row

MAX_COLUMNS = 1000


def write_corrected(rows: Iterable[Row], file: BinaryIO, form: Format, part_kind: str | None, *, by_part: bool) -> None:
    """With `by_part` there is a row for each value. A workbook has both kinds of row."""
    if form == "xlsx":
        rows = list(rows)
        sheets = {"Corrected": _in_columns(rows)} if not by_part else {}
        write_sheets(sheets | ({"Values": _of_values(rows, part_kind)} if part_kind else {}), file)
        return
    if by_part:
        rows = _of_values(rows, part_kind)
    else:
        rows = map(without_values, rows) if form in ("jsonl", "json") else _in_columns(list(rows))
    if form == "jsonl":
        file.writelines(as_json(row).encode() + b"\n" for row in rows)
    elif form == "json":
        write_json(rows, file)
    elif form == "parquet":
        _write_parquet(list(rows), file)
    else:
        write_separated(iter(rows), file, "," if form == "csv" else "\t")


def without_values(row: Row) -> Row:
    return {key: value for key, value in row.items() if key != "values"}


def _of_values(rows: Iterable[Row], part_kind: str | None) -> Iterator[Row]:
    for row in rows:
        for value in row["values"]:
            rest = {key: cell for key, cell in value.items() if key != "name"}
            yield {"id": row["id"], part_kind or "name": value["name"], **rest}


def _in_columns(rows: list[Row]) -> Iterator[Row]:
    answers = [row["answer"] for row in rows if row["answer"] is not None]
    keys = dict.fromkeys(key for answer in answers if isinstance(answer, dict) for key in answer)
    has_columns = 0 < len(keys) <= MAX_COLUMNS and all(isinstance(answer, dict) for answer in answers)
    for row in map(without_values, rows):
        cells: Row = {}
        for column, cell in row.items():
            if column == "answer" and has_columns:
                cells |= {f"field:{key}" if key in row else key: (cell or {}).get(key) for key in keys}
            else:
                cells[column] = cell if column == "answer" or cell not in ([], {}) else None
        yield cells


def _write_parquet(rows: list[Row], file: BinaryIO) -> None:
    """A column whose cells are nested, or of several types, holds them as JSON."""
    arrow, parquet = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
    columns = {}
    for name in rows[0] if rows else ["id"]:
        cells = [row[name] for row in rows]
        types = {type(cell) for cell in cells if cell is not None}
        is_number = types <= {int, float} and all(abs(cell or 0) < 2**53 for cell in cells)
        is_plain = is_number or types in ({str}, {bool})
        columns[name] = cells if is_plain else [None if cell is None else as_json(cell) for cell in cells]
    parquet.write_table(arrow.table(columns), file)
