"""Write a run's rows in each format of vse export, a few at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal

from vse.io.cells import Cells
from vse.io.tables import read_table
from vse.io.workbook_export import UNIT_KEYS, in_sentences, write_workbook
from vse.media.addresses import is_address
from vse.records.errors import InputError, import_extra
from vse.records.results import Row
from vse.store.folder import OWN_FILES, RunFolder

Format = Literal["jsonl", "csv", "parquet", "xlsx", "tsv", "json"]
ROWS_PER_GROUP = 2000
JSON_COLUMNS = (
    "extra",
    "probabilities",
    "parsed",
    "fields",
    "claims",
    "value",
    "rivals",
    "source",
    "reasons",
    "suggestion",
)
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")


def write_rows(
    rows: Iterable[Row], methods: list[str], file: BinaryIO, form: Format, fields: Sequence[str] = ()
) -> None:
    """`fields` are the names of those that the rows hold, for a workbook's columns."""
    rows = rows if form == "xlsx" else map(for_users, rows)  # A workbook makes a sheet of the units.
    writers: dict[Format, Callable[[], None]] = {
        "jsonl": lambda: file.writelines(as_json(row).encode() + b"\n" for row in rows),
        "json": lambda: write_json(rows, file),
        "csv": lambda: write_separated(_with_score_columns(rows, methods), file, ","),
        "tsv": lambda: write_separated(_with_score_columns(rows, methods), file, "\t"),
        "xlsx": lambda: write_workbook(_with_score_columns(rows, methods), file, list(fields)),
        "parquet": lambda: _write_parquet(iter(rows), methods, file),
    }
    writers[form]()


def for_users(row: Row) -> Row:
    """A row without its units, which its fields or claims already show."""
    return {key: value for key, value in row.items() if key not in UNIT_KEYS}


def write_json(rows: Iterable[Row], file: BinaryIO) -> None:
    file.write(b"[")
    for number, row in enumerate(rows):
        file.write(b"," * (number > 0) + b"\n" + as_json(row).encode())
    file.write(b"\n]\n")


def _with_score_columns(rows: Iterable[Row], methods: list[str]) -> Iterator[Row]:
    """Give each score its own column, so that a spreadsheet can sort by it, and write the reasons out."""
    for row in rows:
        scores = {f"score:{name}": (row["scores"] or {}).get(name) for name in methods}
        yield row | {"reasons": in_sentences(row["reasons"])} | scores


def write_separated(rows: Iterator[Row], file: BinaryIO, separator: str) -> None:
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text, delimiter=separator)
    for number, row in enumerate(rows):
        if number == 0:
            writer.writerow(row)
        writer.writerow(map(as_cell, row.values()))
    text.detach()


def as_cell(value: object) -> object:
    if isinstance(value, bool | list | dict):
        return as_json(value)
    # A spreadsheet would run such text as a formula; the apostrophe is its own mark for "this is text".
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(value):
        return "'" + value
    return value


def _write_parquet(rows: Iterator[Row], methods: list[str], file: BinaryIO) -> None:
    arrow, parquet = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))

    text, real, whole = arrow.string(), arrow.float64(), arrow.int64()
    types = {
        **dict.fromkeys(("uncertainty", "answer_support", "support", "seconds", "percentile", "p_wrong"), real),
        "scores": arrow.struct(dict.fromkeys(methods or ["none"], real)),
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
        reference = [as_json(reference) if "field" in row else reference]
    written = {name: as_json(row[name]) for name in JSON_COLUMNS if row.get(name) is not None}
    return row | written | {"image": as_json(image) if isinstance(image, list) else image, "reference": reference}


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def check_not_own(folder: RunFolder, out: Path) -> None:
    """Refuse to write over a file of the run, its table or one of its images."""
    target = out.expanduser().resolve()
    if target.parent == folder.path.resolve() and any(out.match(file) or target.match(file) for file in OWN_FILES):
        raise InputError(f"{out} could be taken for one of the run's own files; write it elsewhere.")
    if target.is_file() and folder.exists() and _is_made_from(folder, target):
        raise InputError(f"{out} is the table that the run was made from; write to another file.")
    if target.is_file() and folder.exists() and _has_image(folder, target):
        raise InputError(f"{out} is one of the run's images; write to another file.")


def _has_image(folder: RunFolder, file: Path) -> bool:
    images = map(Path, {image for item in folder.items() for image in item.images if not is_address(image)})
    return any(image.is_file() and image.samefile(file) for image in images)


def _is_made_from(folder: RunFolder, file: Path) -> bool:
    """Also where the run does not name its table, or the table has moved: by its name, if it is no export."""
    manifest = folder.manifest()
    if manifest.table and Path(manifest.table).exists() and file.samefile(manifest.table):
        return True
    if file.stem not in (manifest.data, "items", Path(manifest.table or "").stem):
        return False
    with suppress(InputError, StopIteration):
        return not Cells(next(read_table(file, ("id", "image", "question", "uncertainty")))).has("uncertainty")
    return False
