"""Cut CSV or TSV text into cells. Many programs write TSV with no quoting at all, so there a quotation mark is text."""

import csv
import re
from collections.abc import Iterator

from vse.core.errors import InputError

LEAST_MERGED_ROWS_IN_CSV = 3  # Two lines that each look like a row are as likely an address with a comma.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')


def separated_cells(name: str, text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Each row with its place."""
    csv.field_size_limit(2**31 - 1)  # A cell may hold a whole image.
    position, number, width = 0, 1, 0
    while position < len(text):
        place, lines = f"{name}, line {number}", list[str]()
        try:
            cells = next(
                csv.reader(_noting(text, position, lines), delimiter=separator, strict=True, skipinitialspace=True)
            )
            if _are_rows_of_their_own(lines, separator, width):
                raise csv.Error(f"it joins the rows up to line {number + len(lines) - 1}")
        except csv.Error as error:
            if separator != "\t":
                raise InputError(f"{place}: a quotation mark is out of place ({error}).") from None
            del lines[1:]
            cells = [_unquoted(cell) for cell in lines[0].rstrip("\r\n").split("\t")]
        yield place, cells
        position, number, width = position + sum(map(len, lines)), number + len(lines), max(width, len(cells))


def _noting(text: str, position: int, lines: list[str]) -> Iterator[str]:
    for found in _LINE.finditer(text, position):
        lines.append(found[0])
        yield found[0]


def _are_rows_of_their_own(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of a cell that runs on would each be a whole row, were its quotation marks plain text."""
    if separator == "\t":
        return len(lines) > 1 and sum(line.count("\t") for line in lines) >= max(2, 2 * (width - 1))
    is_whole = all(line.count(separator) == width - 1 > 0 and '""' not in line for line in lines)
    return len(lines) >= LEAST_MERGED_ROWS_IN_CSV and is_whole


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell
