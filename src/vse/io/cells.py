"""Make sense of a row's cells: text, lists, images, and whatever else the user wants carried through."""

import base64
import json
import math
import os
import unicodedata
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from vse.io.label_studio import label_studio_file
from vse.io.tables import Row
from vse.io.workbooks import FormattedNumber
from vse.media.addresses import without_keys
from vse.records.decimals import as_number
from vse.records.digests import digest_bytes
from vse.records.errors import InputError
from vse.system.files import PRIVATE, private_cache_folder, replacing
from vse.system.user_text import column_key, parse_list

MAX_NESTING = 32
_key = lru_cache(maxsize=1024)(column_key)


@lru_cache(maxsize=16)
def _names_by_key(names: tuple[str, ...]) -> dict[str, str]:
    return {column_key(name): name for name in names}


class Cells:
    """A row whose cells are found whatever the case and spacing of their names. It knows which were taken."""

    def __init__(self, row: Row) -> None:
        self.place = row.place
        self._cells = row.cells
        self._names = _names_by_key(tuple(row.cells))
        self._taken: set[str] = set()

    def has(self, *columns: str) -> bool:
        return all(map(self._names.__contains__, map(_key, columns)))

    def peek(self, column: str) -> Any:
        return self._cells.get(self._names.get(_key(column), column))

    def take(self, *columns: str) -> Any:
        """The cell of the first of these columns that the row has, or None."""
        for column in columns:
            if (name := self._names.get(_key(column))) is not None:
                self._taken.add(name)
                return self._cells[name]
        return None

    def need(self, column: str, option: str | None = None) -> Any:
        if _key(column) not in self._names:
            advice = f" Name another with {option}." if option else ""
            found = ", ".join(repr(name[:40]) for name in list(self._cells)[:12])
            raise InputError(f"{self.place}: there is no column {column!r}, only {found}.{advice}")
        return self.take(column)

    def rest(self) -> dict[str, JsonValue]:
        try:
            return {name: _as_json(cell) for name, cell in self._cells.items() if name not in self._taken}
        except RecursionError:
            raise InputError(f"{self.place}: a value is nested more than {MAX_NESTING} deep.") from None


def as_question(cell: object, place: str) -> str:
    if isinstance(cell, list | tuple | dict):
        raise InputError(
            f"{place}: the question is a list or an object, not text. Name another with --question-column."
        )
    return as_text(cell)


def as_text(cell: object) -> str:
    """Only a truly empty cell is empty: `None`, `NA` and `007` written in a cell stay as they are."""
    if isinstance(cell, str):
        return _storable(cell.strip())
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, Decimal):  # Parquet pads it with zeros, and Python writes such a zero as 0E-9.
        return f"{cell:f}".rstrip("0").rstrip(".") if "." in f"{cell:f}" else f"{cell:f}"
    return str(cell)


def as_list(cell: object) -> list[Any]:
    """A list, a list that was written out as text, or one value."""
    if isinstance(cell, str) and (listed := parse_list(cell)) is not None:
        return listed
    return list(cell) if isinstance(cell, (list, tuple)) else [cell]


def as_references(cell: object) -> list[str]:
    """An object is the true answer to a schema, except that VQA's annotations list each answer in one."""
    if isinstance(cell, dict):
        return [_dumped(cell)]
    listed = (each.get("answer", each) if isinstance(each, dict) else each for each in as_list(cell))
    return [
        text
        for entry in listed
        for text in (as_references(entry) if isinstance(entry, dict) else [as_shown(entry)])
        if text
    ]


def as_answer(cell: object) -> str:
    """A given answer as text. One that is data, as in a JSON or Parquet file, is written as JSON."""
    if isinstance(cell, dict | list):
        return _storable(_dumped(cell))
    return as_shown(cell)


def as_shown(cell: object) -> str:
    """Like `as_text`, with a workbook's number as the user sees it."""
    return cell.shown if isinstance(cell, FormattedNumber) else as_text(cell)


def as_images(cell: object, folder: Path) -> list[str]:
    """Paths for a cell that holds paths, encoded images, or the hub's objects with `bytes` and `path`."""
    sources = ((each.get("bytes") or each.get("path")) if isinstance(each, dict) else each for each in as_list(cell))
    return [
        cache_image(source) if isinstance(source, bytes) else _resolve(written, folder)
        for source in sources
        if isinstance(source, bytes) or (written := as_text(source))
    ]


def cache_image(content: bytes) -> str:
    """Put an image that came inside a table into the cache, so that memory does not grow with the table."""
    digest = digest_bytes(content)
    path = private_cache_folder("images") / digest[:2] / digest
    if not path.exists():
        with replacing(path, durable=False, mode=PRIVATE) as file:
            file.write(content)
    return str(path)


def from_base64(text: object) -> bytes:
    try:
        return base64.b64decode(str(text).rpartition(",")[2] + "==")
    except ValueError:
        return b""  # Not an image, so the item gets an error record like any other with a bad one.


def _resolve(written: str, folder: Path) -> str:
    if written.startswith("data:") and ";base64," in written[:200]:
        return cache_image(from_base64(written))
    if "://" in written[:10]:
        return written
    if (from_label_studio := label_studio_file(written, folder)) is not None:
        return from_label_studio
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(written.replace("\\", "/"))))  # noqa: PTH111, PTH118
    if "\\" not in written and written[1:2] != ":":
        return path if written.isascii() else _as_spelled_on_disk(path)
    # A path from a Windows machine, whose drive is not here: find the longest end of it that is.
    steps = written.replace("\\", "/").split("/")
    ends = (folder.joinpath(*steps[start:]) for start in range(len(steps)))
    return os.path.normpath(next((end for end in (Path(path), *ends) if end.is_file()), path))


def _as_spelled_on_disk(path: str) -> str:
    """macOS may write an accent as a character of its own, in the table or in the file's name."""
    spellings = (path, *(unicodedata.normalize(form, path) for form in ("NFC", "NFD")))
    return next(filter(os.path.isfile, spellings), path)


def _dumped(cell: object) -> str:
    return json.dumps(
        cell, ensure_ascii=False, default=lambda value: as_number(value) if isinstance(value, Decimal) else str(value)
    )


def _storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _as_json(cell: object, depth: int = 0) -> JsonValue:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(cell, FormattedNumber):
        return float(cell) if cell.shown.endswith("%") else cell.shown
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if isinstance(cell, Decimal):
        return as_number(cell)
    if cell is None or isinstance(cell, int):
        return cell
    if isinstance(cell, dict):
        return {_storable(str(key)): _as_json(value, depth + 1) for key, value in cell.items()}
    if isinstance(cell, (list, tuple)):
        return [_as_json(value, depth + 1) for value in cell]
    return f"<{len(cell)} bytes>" if isinstance(cell, bytes) else without_keys(_storable(str(cell)))
