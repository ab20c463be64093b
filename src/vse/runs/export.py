"""Write a run's rows as JSON Lines, CSV or Parquet, a few at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import BinaryIO, Literal

from vse.runs.rows import Row

Format = Literal["jsonl", "csv", "parquet"]
ROWS_PER_GROUP = 2000
JSON_COLUMNS = ("extra", "probabilities", "parsed", "fields", "claims", "value", "rivals")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def write_rows(rows: Iterable[Row], methods: list[str], file: BinaryIO, form: Format) -> None:
    writers: dict[Format, Callable[[Iterator[Row], list[str], BinaryIO], None]]
    writers = {"jsonl": _write_jsonl, "csv": _write_csv, "parquet": _write_parquet}
    writers[form](iter(rows), methods, file)


def _write_jsonl(rows: Iterator[Row], _: list[str], file: BinaryIO) -> None:
    for row in rows:
        file.write(_as_json(row).encode() + b"\n")


def _write_csv(rows: Iterator[Row], methods: list[str], file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text)
    for number, row in enumerate(rows):
        # A column for each score as well, so that a spreadsheet can sort by it.
        flat = row | {f"score:{name}": (row["scores"] or {}).get(name) for name in methods}
        if number == 0:
            writer.writerow(flat)
        writer.writerow(map(as_cell, flat.values()))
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
        **dict.fromkeys(("samples_valid", "views_used", "start", "end"), whole),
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
