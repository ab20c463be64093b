"""Read what is printed on pages: a PDF's own text, and by OCR whatever else is needed."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import metadata, util
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from rapidfuzz import fuzz

from vse.meaning.spelling import squeezed
from vse.media.geometry import corners_of, turned
from vse.media.images import Picture, reading
from vse.media.ocr import Ocr, busy_regions, can_read
from vse.media.pdf.client import OwnText
from vse.records.digests import digest_bytes
from vse.records.evidence import ModelCard, PrintedLine, PrintedPages

LINES_REMEMBERED = 20_000  # Some 200 pages, in about 25 MB.
LARGE_PICTURE = 0.05  # As a share of the page.
MAX_FONTS_TO_TRY, LEAST_LETTERS_TO_TRY = 12, 4
SURE_READING, LIKENESS_OF_A_SOUND_FONT = 0.9, 60

Read = TypeVar("Read")


class PageReader:
    card = ModelCard(name="printed text", backend="reader")

    def __init__(self) -> None:
        self._ocr = Ocr() if util.find_spec("rapidocr") else None
        self._remembered: LRUCache[object, Any] = LRUCache(LINES_REMEMBERED, getsizeof=_weight)
        self._lock = threading.Lock()

    def read(
        self, pictures: Sequence[Picture], needs_more: Callable[[PrintedPages, bool], bool] = lambda *_: True
    ) -> PrintedPages:
        """`needs_more` is told what was read so far, and whether a large picture is among the rest."""
        # A page that is asked about by itself keeps its number in the document.
        numbers = [pictures[0].page] if len(pictures) == 1 else range(1, len(pictures) + 1)
        numbered = dict(zip(numbers, pictures, strict=True))
        own = {number: text for number, picture in numbered.items() if (text := self._own_text(picture))}
        lines = {number: own[number].lines if number in own else [] for number in numbered}
        with_more = [number for number in numbered if number not in own or own[number].has_more]
        large = [number for number in with_more if not lines[number] or own[number].picture_share > LARGE_PICTURE]
        if self._ocr is None:
            return _as_pages(numbered, lines, unread=with_more)
        for number in (number for number in with_more if not lines[number]):
            lines[number] = self._recognised(numbered[number], None)
        with_text = [number for number in own if own[number].lines]
        pages = _as_pages(numbered, lines, recognised=[number for number in large if number not in with_text])
        if not with_text or not needs_more(pages, any(number in large for number in with_text)):
            return pages
        lines |= {number: self._recognised(numbered[number], own[number]) for number in with_text}
        shrunk = [
            number for number in with_text if own[number].garbled_fonts or own[number].lines[0] not in lines[number]
        ]
        return _as_pages(numbered, lines, recognised=sorted({*large, *shrunk}))

    def _once(self, job: str, picture: Picture, read: Callable[[], Read]) -> Read:
        key = job, (picture.pdf.identity(), picture.page) if picture.pdf else digest_bytes(picture.glance().tobytes())
        with self._lock:
            known = self._remembered.get(key)
        if known is None:
            with reading(picture.name or b""):
                known = read()
            with self._lock:
                self._remembered[key] = known
        return known

    def _own_text(self, picture: Picture) -> OwnText | None:
        return self._once("own", picture, partial(picture.pdf.own_text, picture.page)) if picture.pdf else None

    def _recognised(self, picture: Picture, own: OwnText | None) -> list[PrintedLine]:
        ocr = self._ocr
        assert ocr is not None
        if own is None:
            whole = picture if picture.pdf else Picture.of(picture.glance(), name=picture.name)
            return self._once("whole", whole, lambda: ocr.lines_of(whole.glance(), picture.page))
        return self._once("rest", picture, lambda: _with_the_rest(ocr, picture, own))


def _weight(read: OwnText | list[PrintedLine]) -> int:
    return min(LINES_REMEMBERED, 1 + len(read.lines if isinstance(read, OwnText) else read))


def _with_the_rest(ocr: Ocr, picture: Picture, own: OwnText) -> list[PrintedLine]:
    """The page's own text in the fonts that are sound, and what OCR finds on the page without that text."""
    assert picture.pdf is not None
    garbled = _garbled_fonts(ocr, picture, own)
    lines = [line for line, font in zip(own.lines, own.fonts, strict=True) if font not in garbled]
    if not (garbled or own.has_more):
        return lines
    rest = picture.pdf.draw(picture.page, only_fonts={*garbled, *own.garbled_fonts})
    found = ocr.lines_of(rest, picture.page, busy_regions(rest))
    # A drawing that the own text is a little skewed against would otherwise be on a sheet of its own.
    return lines + [
        line.model_copy(update={"angle": 0}) if min(line.angle, 360 - line.angle) < 0.7 else line for line in found
    ]


def _garbled_fonts(ocr: Ocr, picture: Picture, own: OwnText) -> set[str]:
    """Those of which OCR clearly reads a line as something else."""
    samples: dict[str, PrintedLine] = {}
    for line, font in sorted(zip(own.lines, own.fonts, strict=True), key=lambda pair: abs(len(pair[0].text) - 20)):
        if len(line.text) >= LEAST_LETTERS_TO_TRY:
            samples.setdefault(font, line)
    if not samples:
        return set()
    pixels, garbled = picture.glance(), set()
    for font, line in list(samples.items())[:MAX_FONTS_TO_TRY]:
        read = ocr.line_at(pixels, turned(corners_of(np.array(line.box)) * pixels.size, line.angle, pixels.size))
        # Letters of another script can look like Latin ones, so that takes a surer reading.
        is_sure = (
            read.confidence > (SURE_READING if can_read(line.text) else 0.99) and len(read.text) > len(line.text) / 2
        )
        if is_sure and fuzz.ratio(squeezed(read.text), squeezed(line.text)) < LIKENESS_OF_A_SOUND_FONT:
            garbled.add(font)
    return garbled


def _as_pages(pictures: dict[int, Picture], lines: dict[int, list[PrintedLine]], **facts: list[int]) -> PrintedPages:
    numbered = [
        line if line.page == number else line.model_copy(update={"page": number})
        for number, on_page in lines.items()
        for line in on_page
    ]
    engines = {"rapidocr" if line.sureness else "pypdfium2" for line in numbered}
    aspects = {number: round(picture.size[0] / picture.size[1], 4) for number, picture in pictures.items()}
    return PrintedPages(lines=numbered, aspects=aspects, engines=sorted(map(_with_version, engines)), **facts)


@cache
def _with_version(engine: str) -> str:
    return f"{engine} {metadata.version(engine)}"
