"""The sheets of an OpenDocument workbook. It stores each cell's text as shown, and says how often one repeats."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from vse.datasets.workbooks import FormattedNumber, NumberedRows, Sheet, as_typed, check_unpacked_size

MAX_COLUMNS, MAX_REPEATS, MAX_SPACES = 16_384, 100_000, 1000
TABLE, OFFICE, TEXT, STYLE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("table", "office", "text", "style")
)


def open_document_sheets(path: Path) -> list[Sheet]:
    check_unpacked_size(path)
    with zipfile.ZipFile(path) as archive:
        settings = archive.read("settings.xml") if "settings.xml" in archive.namelist() else b"<none/>"
    active = next(
        (each.text for each in ElementTree.fromstring(settings).iter() if "ActiveTable" in each.attrib.values()), None
    )
    hidden_styles, sheets = set(), list[Sheet]()
    for element in _elements(path):
        if element.tag == f"{STYLE}style" and any(each.get(f"{TABLE}display") == "false" for each in element):
            hidden_styles.add(element.get(f"{STYLE}name"))
        elif element.tag == f"{TABLE}table":
            name, is_visible = element.get(f"{TABLE}name", ""), element.get(f"{TABLE}style-name") not in hidden_styles
            sheets.append(Sheet(name, partial(_rows, path, len(sheets)), is_visible, name == active))
    return sheets


def _elements(path: Path) -> Iterator[ElementTree.Element]:
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            yield element
            if element.tag == f"{TABLE}table-row":
                element.clear()


def _rows(path: Path, sheet: int) -> NumberedRows:
    sheets_before, number = 0, 1
    for element in _elements(path):
        sheets_before += element.tag == f"{TABLE}table"
        if sheets_before > sheet:
            return
        if sheets_before == sheet and element.tag == f"{TABLE}table-row":
            cells, repeats = _cells(element), int(element.get(f"{TABLE}number-rows-repeated", 1))
            if cells and repeats > MAX_REPEATS:
                raise ValueError(f"row {number} is repeated more than {MAX_REPEATS:,} times")
            yield from ((number + repeat, cells) for repeat in range(repeats if cells else 0))
            number += repeats


def _cells(row: ElementTree.Element) -> list[Any]:
    cells: list[Any] = []
    column = 0
    for cell in row:
        repeats = min(int(cell.get(f"{TABLE}number-columns-repeated", 1)), MAX_COLUMNS - column)
        if (value := _value(cell)) != "":
            cells += [""] * (column - len(cells)) + [value] * repeats
        column += repeats
    return cells


def _value(cell: ElementTree.Element) -> Any:
    kind, shown = cell.get(f"{OFFICE}value-type"), "\n".join(map(_text, cell.findall(f"{TEXT}p")))
    if kind == "boolean":
        return cell.get(f"{OFFICE}boolean-value") == "true"
    if kind == "date":
        return as_typed(datetime.fromisoformat(cell.get(f"{OFFICE}date-value", "")), "")
    if kind not in ("float", "percentage", "currency"):
        return shown
    number = float(cell.get(f"{OFFICE}value", 0))
    return FormattedNumber.of(number, shown) if re.fullmatch(r".*%|0\d[\d -]*", shown) else as_typed(number, "")


def _text(element: ElementTree.Element) -> str:
    spaces = " " * min(int(element.get(f"{TEXT}c", 1)), MAX_SPACES)
    own = {f"{TEXT}s": spaces, f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(each) + (each.tail or "") for each in element)
