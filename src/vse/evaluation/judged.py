"""Whether a label is about what a run answered, or was given to another value, question or image."""

import json
import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePosixPath
from urllib.parse import unquote

from pydantic import JsonValue

from vse.io.cells import Cells, as_answer, as_list, as_text
from vse.meaning.dates import possible_dates
from vse.meaning.money import read_amount
from vse.records.evidence import Item

JUDGED = "judged"
"""The column in which a report's labels name their answer by its key."""
LONGEST_CELL = 32_767
_READ_AS_BLANK = ("", "null", "none", "na", "n/a", "nan")  # By pandas, for one.
_NUMBER = re.compile(r"[+-]?\d{1,40}(?:\.\d{1,40})?(?:[eE][+-]?\d{1,2})?")


@dataclass(frozen=True)
class Answered:
    """What a run said about one item."""

    item: Item
    answer: str
    key: str
    """Changes with the question, the image's bytes and the answer."""
    parts: Mapping[str, JsonValue]
    """The value of each field, or the text of each claim."""
    own_parts: Collection[str]
    """Those that the answer has itself, and not only some sample."""

    def is_subject_of(self, row: Cells, part: str) -> bool:
        """Whether all that the row names is ours. `part` is empty for the whole answer."""
        if as_text(row.peek(JUDGED)) not in ("", self.key) or self._shows_another_image(row):
            return False
        if as_text(row.peek("question")) and not is_same_cell(row.peek("question"), self.item.question):
            return False
        if part and (column := next(filter(row.has, ("value", "text")), None)):
            return part in self.parts and is_same_cell(row.peek(column), self.parts[part])
        values = [self.answer, *([self.parts[part]] if part in self.parts else [])]
        return not as_text(row.peek("answer")) or any(is_same_cell(row.peek("answer"), value) for value in values)

    def _shows_another_image(self, row: Cells) -> bool:
        """By the files' names, since their folder may move. A page's picture has another ending than its document."""
        named = {_file_named(as_text(image)) for image in as_list(row.peek("image")) if as_text(image)}
        own = {_file_named(image) for image in self.item.images}
        return named.isdisjoint(own) and bool({file.suffix for file in named} & {file.suffix for file in own} - {""})


def is_same_cell(cell: object, value: JsonValue) -> bool:
    """Whether a cell holds this value, as an export wrote it or as a spreadsheet has respelled that."""
    written, as_json = _plain(as_answer(cell)), json.dumps(value, ensure_ascii=False)
    wanted = _plain(value if isinstance(value, str) else as_json)
    if wanted in (written, written.removeprefix("'")) or written == as_json:
        return True
    if not written or wanted.lower() in ("true", "false"):
        return wanted.lower() in (_READ_AS_BLANK if not written else [written.lower()])
    if len(str(cell)) == LONGEST_CELL:
        return wanted.startswith(written[:-1].rstrip())
    if wanted.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return bool(json.loads(written) == json.loads(wanted))
    return _is_same_number(written, wanted) or _is_same_day(written, wanted)


def _is_same_number(written: str, wanted: str) -> bool:
    if re.match(r"0\d", written):  # A spreadsheet drops leading zeros, and adds none.
        return False
    with_point = written.replace(",", ".", 1)
    if with_point == wanted or not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", written):  # 1,250 is no 1.25.
        written = with_point if _NUMBER.fullmatch(with_point) else written
    if _NUMBER.fullmatch(written) and _NUMBER.fullmatch(wanted):
        number, other = Decimal(written), Decimal(wanted)
        digits = len(number.as_tuple().digits)
        is_rounded = "E" in written or digits >= 9  # Long numbers are shown with fewer digits.
        return number == other or (is_rounded and "." in written and number == Decimal(f"{other:.{digits}g}"))
    amount, other_amount = read_amount(written), read_amount(wanted)
    return amount is not None and other_amount is not None and amount.may_equal(other_amount)


def _is_same_day(written: str, wanted: str) -> bool:
    days = possible_dates(re.sub(r"[ T]00:00(?::00)?$", "", written))
    # 03/05/2024 and 05/03/2024 may each be either day, and are two answers all the same.
    if re.sub(r"\d+", "", written) == re.sub(r"\d+", "", wanted):
        return bool(days) and [*map(int, re.findall(r"\d+", written))] == [*map(int, re.findall(r"\d+", wanted))]
    return not set(days).isdisjoint(possible_dates(wanted))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _file_named(source: str) -> PurePosixPath:
    path = unquote(source).replace("\\", "/").removeprefix("/data/local-files/?d=").partition("?")[0]
    return PurePosixPath(PurePosixPath(_plain(path).lower()).name)
