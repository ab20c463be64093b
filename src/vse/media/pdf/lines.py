"""From a page's characters to its words and lines, by where they stand and whatever their order in the file."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np

from vse.media.geometry import upright
from vse.media.pdf.characters import Characters
from vse.records.arrays import Floats

MAX_LINES = 10_000
# In heights of the text.
GAP_BETWEEN_WORDS, GAP_BETWEEN_CELLS, SAME_LINE = 0.15, 0.8, 0.35
SHARE_THAT_IS_GARBLED = 0.1
LINE_END_HYPHEN = 2  # As PDFium marks it.

_RIGHT_TO_LEFT = re.compile("[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LEFT_TO_RIGHT_RUN = re.compile(r"[\dA-Za-z](?:[\dA-Za-z.,:/@_+-]*[\dA-Za-z%])?")


@dataclass(slots=True)
class _Word:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    font: int
    is_spaced: bool
    """Whether the file has a space before it."""


def lines_of(characters: Characters, size: tuple[float, float]) -> dict[str, Any]:
    """The keys of `OwnText` that are about its lines."""
    codes = np.where(characters.codes == LINE_END_HYPHEN, ord("-"), characters.codes)
    is_shown = codes != ord(" ")
    is_odd = np.isin(codes, [code for code in np.unique(codes).tolist() if _is_no_character(code)])
    count = len(characters.font_names)
    odd, shown = (np.bincount(characters.fonts[chosen], minlength=count) for chosen in (is_odd, is_shown))
    is_garbled = odd > SHARE_THAT_IS_GARBLED * shown
    is_shown &= ~is_odd & ~is_garbled[characters.fonts]
    lines, fonts = [], []
    for angle in np.unique(characters.angles[is_shown]).tolist():
        places = np.flatnonzero(is_shown & (characters.angles == angle))
        words = _words(codes[places], upright(characters.boxes[places], angle, size), places, characters)
        for line in islice(_joined(words), MAX_LINES):
            lines.append(_as_record(line, size) | {"angle": angle})
            fonts.append(characters.font_names[max(line, key=lambda word: len(word.text)).font])
    garbled = [name for name, is_bad in zip(characters.font_names, is_garbled, strict=True) if is_bad]
    return {"lines": lines, "fonts": fonts, "garbled_fonts": garbled}


def _is_no_character(code: int) -> bool:
    return code > 0x10FFFF or code == 0xFFFD or unicodedata.category(chr(code)) in ("Cc", "Co", "Cn", "Cs")


def _words(codes: Any, boxes: Floats, places: Any, characters: Characters) -> list[_Word]:
    left, top, right, bottom = boxes.T
    height = np.maximum(bottom - top, 1e-3)[1:]
    gaps = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:])
    is_level = abs((top + bottom)[1:] - (top + bottom)[:-1]) < 2 * SAME_LINE * height
    is_spaced = np.append(False, np.diff(places) > 1)
    starts = np.flatnonzero(is_spaced | np.append(True, ~is_level | (gaps > 2 * GAP_BETWEEN_WORDS * height)))
    text, firsts = codes.astype("<u4").tobytes().decode("utf-32-le"), starts.tolist()
    spans = list(zip(firsts, [*firsts[1:], len(text)], strict=True))
    texts = [text[start:end] for start, end in spans]
    if _RIGHT_TO_LEFT.search(text):
        texts = [_in_reading_order(word, left[slice(*span)]) for word, span in zip(texts, spans, strict=True)]
    edges = [*np.minimum.reduceat(boxes[:, :2], starts).T, *np.maximum.reduceat(boxes[:, 2:], starts).T]
    columns = (*edges, characters.fonts[places[starts]], is_spaced[starts])
    return list(map(_Word, texts, *(column.tolist() for column in columns)))


def _in_reading_order(word: str, lefts: Floats) -> str:
    is_reversed = _RIGHT_TO_LEFT.search(word) is not None
    ordered = "".join(word[place] for place in np.argsort(-lefts if is_reversed else lefts, kind="stable"))
    if not is_reversed:
        return ordered
    return unicodedata.normalize("NFKC", _LEFT_TO_RIGHT_RUN.sub(lambda run: run[0][::-1], ordered)).replace(" ", "")


def _joined(words: list[_Word]) -> Iterator[list[_Word]]:
    """Words side by side, up to a gap as wide as that between columns."""
    for row in _rows(words):
        line: list[_Word] = []
        for word in sorted(row, key=lambda word: word.left):
            last = line[-1] if line else None
            height = word.bottom - word.top
            if last is None or word.left - last.right > GAP_BETWEEN_CELLS * min(height, last.bottom - last.top):
                yield from [line] if line else []
                line = [word]
            elif word.text == last.text and word.left - last.left < (last.right - last.left) / 3:
                continue  # Printed twice, to look bold.
            elif abs(word.left - last.right) < GAP_BETWEEN_WORDS * height / 2 and not word.is_spaced:
                is_reversed = _RIGHT_TO_LEFT.search(last.text + word.text)
                last.text, last.right = word.text + last.text if is_reversed else last.text + word.text, word.right
            else:
                line.append(word)
        yield line


def _rows(words: list[_Word]) -> Iterator[list[_Word]]:
    row: list[_Word] = []
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        if row:
            height = min(word.bottom - word.top, row[0].bottom - row[0].top)
            if word.top + word.bottom - row[0].top - row[0].bottom > 2 * SAME_LINE * height:
                yield row
                row = []
        row.append(word)
    yield row


def _as_record(line: list[_Word], size: tuple[float, float]) -> dict[str, Any]:
    width, height = size
    top, bottom = min(word.top for word in line), max(word.bottom for word in line)
    box = [line[0].left / width, top / height, max(word.right for word in line) / width, bottom / height]
    if _RIGHT_TO_LEFT.search("".join(word.text for word in line)):
        runs = groupby(reversed(line), key=lambda word: bool(re.search("[A-Za-z]", word.text)))
        line = [word for is_latin, run in runs for word in list(run)[:: -1 if is_latin else 1]]
    edges = [int(edge / width * 1e4) / 1e4 for word in line for edge in (word.left, word.right)]
    return {"text": " ".join(word.text for word in line), "box": [round(edge, 4) for edge in box], "words": edges}
