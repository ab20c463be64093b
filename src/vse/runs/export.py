"""Write a run's rows in each format of vse export, a few at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import BinaryIO, Literal

from vse.runs.rows import Row
from vse.runs.workbook import write_workbook

Format = Literal["jsonl", "csv", "parquet", "xlsx", "tsv", "json"]
ROWS_PER_GROUP = 2000
JSON_COLUMNS = ("extra", "probabilities", "parsed", "fields", "claims", "value", "rivals", "source")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def write_rows(
    rows: Iterable[Row], methods: list[str], file: BinaryIO, form: Format, fields: Sequence[str] = ()
) -> None:
    """`fields` are the names of those that the rows hold, for a workbook's columns."""
    writers: dict[Format, Callable[[], None]] = {
        "jsonl": lambda: file.writelines(_as_json(row).encode() + b"\n" for row in rows),
        "json": lambda: _write_json(rows, file),
        "csv": lambda: _write_separated(_with_score_columns(rows, methods), file, ","),
        "tsv": lambda: _write_separated(_with_score_columns(rows, methods), file, "\t"),
        "xlsx": lambda: write_workbook(_with_score_columns(rows, methods), file, list(fields)),
        "parquet": lambda: _write_parquet(iter(rows), methods, file),
    }
    writers[form]()


def _write_json(rows: Iterable[Row], file: BinaryIO) -> None:
    file.write(b"[")
    for number, row in enumerate(rows):
        file.write(b"," * (number > 0) + b"\n" + _as_json(row).encode())
    file.write(b"\n]\n")


def _with_score_columns(rows: Iterable[Row], methods: list[str]) -> Iterator[Row]:
    """So that a spreadsheet can sort by each."""
    return (row | {f"score:{name}": (row["scores"] or {}).get(name) for name in methods} for row in rows)


def _write_separated(rows: Iterator[Row], file: BinaryIO, separator: str) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter=separator)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(as_cell, row.values()))
    text.detach()


def as_cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return _as_json(value)
    # A spreadsheet would run such text as a formula; the apostrophe is its own mark for "this is text".
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def _write_parquet(rows: Iterator[Row], methods: list[str], file: BinaryIO) -> None:
    import pyarrow as arrow
    from pyarrow import parquet

    text, real, whole = arrow.string(), arrow.float64(), arrow.int64()
    types = {
        **dict.fromkeys(("uncertainty", "answer_support", "support", "seconds", "percentile", "p_wrong"), real),
        "scores": arrow.struct(dict.fromkeys(methods or ["vse"], real)),
        "meanings": arrow.list_(arrow.struct({"text": text, "weight": real, "members": arrow.list_(text)})),
        "samples": arrow.list_(text),
        **dict.fromkeys(("samples_valid", "views_used", "page", "start", "end"), whole),
        "warnings": arrow.list_(arrow.struct({"code": text, "message": text})),
        "usage": arrow.struct(dict.fromkeys(("requests", "prompt_tokens", "completion_tokens"), whole)),
        "reference": arrow.list_(text),
        **dict.fromkeys(("correct", "abstain"), arrow.bool_()),
    }
    group = list(islice(rows, ROWS_PER_GROUP))
    schema = arrow.schema({name: types.get(name, text) for name in (group[0] if group else ["id"])})
    with parquet.ParquetWriter(file, schema) as writer:
        while group:
            writer.write_table(arrow.Table.from_pylist(list(map(_with_fixed_types, group)), schema))
            group = list(islice(rows, ROWS_PER_GROUP))


def _with_fixed_types(row: Row) -> Row:
    """A Parquet column has one type, which the user's own columns and a schema's fields need not."""
    image, reference = row["image"], row.get("reference")
    if reference is not None and ("field" in row or isinstance(reference, str)):
        reference = [_as_json(reference) if "field" in row else reference]
    written = {name: _as_json(row[name]) for name in JSON_COLUMNS if row.get(name) is not None}
    return row | written | {"image": _as_json(image) if isinstance(image, list) else image, "reference": reference}


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
