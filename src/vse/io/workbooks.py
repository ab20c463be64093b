"""The sheets of a workbook, each read only when it is asked for, and a row at a time."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from pathlib import Path
from typing import Any

from vse.system.quiet import no_warnings

MAX_UNPACKED_BYTES = 2 * 2**30
MAX_PACKING_RATIO, SMALL_BYTES = 200, 32 * 2**20

NumberedRows = Iterator[tuple[int, Sequence[Any]]]


class FormattedNumber(float):
    """A number that the workbook shows as other text, such as 50% or 007."""

    shown: str

    @classmethod
    def of(cls, value: float, shown: str) -> "FormattedNumber":
        number = cls(value)
        number.shown = shown
        return number


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Callable[[], NumberedRows]
    is_visible: bool = True
    is_active: bool = False


def check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = [member for member in archive.infolist() if member.filename.endswith(".xml")]
    size = sum(part.file_size for part in parts)
    if size > min(MAX_UNPACKED_BYTES, max(SMALL_BYTES, MAX_PACKING_RATIO * sum(part.compress_size for part in parts))):
        raise ValueError(f"it unpacks to {size // 2**20:,} MiB, which is over the limit; save it as CSV")


def excel_sheets(path: Path) -> list[Sheet]:
    import openpyxl

    check_unpacked_size(path)
    with no_warnings():  # Of styles and extensions that play no part here.
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True, keep_links=False)
    return [
        Sheet(
            worksheet.title,
            partial(_excel_rows, worksheet),
            worksheet.sheet_state == "visible",
            worksheet is book.active,
        )
        for worksheet in book.worksheets
    ]


def has_formatted_numbers(path: Path) -> bool:
    """Whether an OpenDocument workbook shows some number as a percentage, or with leading zeros."""
    with zipfile.ZipFile(path) as archive:
        return re.search(rb'type="percentage"|type="float"[^>]*><text:p>0\d', archive.read("content.xml")) is not None


def plain_sheets(path: Path) -> list[Sheet]:
    """The sheets of an xls or ods file. Their reader gives neither the active sheet nor the formats of numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
    book = CalamineWorkbook.from_path(path)

    def rows(name: str) -> NumberedRows:
        for number, cells in enumerate(book.get_sheet_by_name(name).iter_rows(), 1):
            yield number, [as_typed(cell, "") for cell in cells]

    return [
        Sheet(each.name, partial(rows, each.name), each.visible == SheetVisibleEnum.Visible)
        for each in book.sheets_metadata
    ]


def _excel_rows(sheet: Any) -> NumberedRows:
    sheet.reset_dimensions()  # One stray cell would otherwise pad every row out to its column.
    with no_warnings():
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if cells:
                yield (
                    number,
                    [
                        "" if cell.value is None or cell.data_type == "e" else as_typed(cell.value, cell.number_format)
                        for cell in cells
                    ],
                )


def as_typed(value: Any, number_format: str) -> Any:
    """A workbook has only floats and instants, where the user typed 3, 50%, 007, 10:30 or a date."""
    pattern = re.sub(r'"[^"]*"|\[[^\]hms]*\]|\[\$[^\]]*\]|[_*].|\\', "", number_format).partition(";")[0].lower()
    if isinstance(value, datetime):
        return value.date() if value.time() == time() else value
    if isinstance(value, time):
        value = timedelta(hours=value.hour, minutes=value.minute, seconds=value.second, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        return _as_clock(round(value.total_seconds()), pattern)
    if type(value) not in (int, float):
        return value
    if percent := re.fullmatch(r"[#,0]*(?:\.(0*)#*)? ?%", pattern):
        step = Decimal(1).scaleb(-len(percent[1] or ""))
        if abs(value) < 1e15:
            return FormattedNumber.of(value, f"{(100 * Decimal(repr(value))).quantize(step, ROUND_HALF_UP)}%")
    if not float(value).is_integer():
        return value
    if re.fullmatch(r"0[0 -]*0", pattern) and 0 <= value < 10 ** pattern.count("0"):
        digits = iter(str(int(value)).zfill(pattern.count("0")))
        return FormattedNumber.of(value, "".join(next(digits) if mark == "0" else mark for mark in pattern))
    return int(value)


def _as_clock(seconds: int, pattern: str) -> str:
    hours, (minutes, rest) = seconds // 3600, divmod(seconds % 3600, 60)
    if "s" in pattern and "h" not in pattern:
        return f"{60 * hours + minutes:02}:{rest:02}"
    noon = "" if "am/pm" not in pattern else " AM" if hours < 12 else " PM"
    shown_hours = f"{(hours - 1) % 12 + 1 if noon else hours:0{2 if 'hh' in pattern else 1}}"
    return f"{shown_hours}:{minutes:02}" + f":{rest:02}" * ("s" in pattern or bool(rest and not pattern)) + noon
