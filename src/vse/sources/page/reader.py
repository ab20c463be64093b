"""Read what is printed on pages: a PDF's own text, or else by OCR where that is installed."""

from collections.abc import Sequence
from importlib import metadata, util

from cachetools import LRUCache

from vse.media.images import Picture
from vse.media.ocr import Ocr
from vse.records.evidence import Box, ModelCard, PrintedPages, PrintedText

PAGES_REMEMBERED = 64


class PageReader:
    card = ModelCard(name="printed text", backend="reader")

    def __init__(self) -> None:
        self._ocr = Ocr() if util.find_spec("rapidocr") else None
        self._remembered: LRUCache[str, list[tuple[str, Box]]] = LRUCache(PAGES_REMEMBERED)

    def read(self, pictures: Sequence[Picture]) -> PrintedPages:
        # A page that is asked about by itself keeps its number in the document.
        numbers = [pictures[0].page] if len(pictures) == 1 else range(1, len(pictures) + 1)
        pages, engines = PrintedPages(), set()
        for number, picture in zip(numbers, pictures, strict=True):
            if self._ocr is None and (picture.has_pictures or not picture.own_text):
                pages.unread.append(number)
            if picture.own_text or self._ocr:
                engines.add("pypdfium2" if picture.own_text else "rapidocr")
            lines = picture.own_text or self._recognised(picture)
            pages.lines += [PrintedText(page=number, box=_rounded(box), text=text) for text, box in lines]
        pages.engines = [f"{engine} {metadata.version(engine)}" for engine in sorted(engines)]
        return pages

    def _recognised(self, picture: Picture) -> list[tuple[str, Box]]:
        if self._ocr and picture.digest not in self._remembered:
            self._remembered[picture.digest] = self._ocr.lines_of(picture.pixels)
        return self._remembered.get(picture.digest, [])


def _rounded(box: Box) -> Box:
    left, top, right, bottom = (round(edge, 4) for edge in box)
    return left, top, right, bottom
