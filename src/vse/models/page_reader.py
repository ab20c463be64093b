"""The page as a witness: whatever it is asked, it replies with the text that is printed on the pictures."""

from collections.abc import Sequence

from cachetools import LRUCache

from vse.core.errors import InputError, ModelError, one_line
from vse.core.records import Box, ModelCard, PrintedText, Sample
from vse.media.images import Picture
from vse.media.ocr import Ocr
from vse.models.capabilities import Capabilities
from vse.models.contract import Reply, Request
from vse.models.replies import failed
from vse.models.specs import PageReaderSpec

PAGES_REMEMBERED = 64


class PageReader:
    parallel_requests = 1
    capabilities: Capabilities = frozenset()

    def __init__(self, spec: PageReaderSpec) -> None:
        self.spec = spec
        self.card = ModelCard(name=spec.name, backend="reader")
        self._ocr = Ocr()
        self._remembered: LRUCache[str, list[tuple[str, Box]]] = LRUCache(PAGES_REMEMBERED)

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        return [Reply([self._read(request.pictures)] * request.samples) for request in requests]

    def _read(self, pictures: Sequence[Picture]) -> Sample:
        # A page that is asked about by itself keeps its number in the document.
        numbers = [pictures[0].page] if len(pictures) == 1 else range(1, len(pictures) + 1)
        try:
            lines = [
                PrintedText(page=number, box=_rounded(box), text=text)
                for number, picture in zip(numbers, pictures, strict=True)
                for text, box in picture.own_text or self._recognised(picture)
            ]
        except InputError as missing_extra:
            raise ModelError(f"A page has no text of its own, and must be read by OCR. {missing_extra}") from None
        except Exception as error:  # The OCR's libraries raise errors of many types.
            return failed(f"the OCR raised {type(error).__name__}: {one_line(error)}")
        return Sample(lines=lines) if lines else Sample(status="empty", problem="no printed text was found")

    def _recognised(self, picture: Picture) -> list[tuple[str, Box]]:
        if (lines := self._remembered.get(picture.digest)) is None:
            lines = self._remembered[picture.digest] = self._ocr.lines_of(picture.pixels)
        return lines


def _rounded(box: Box) -> Box:
    left, top, right, bottom = (round(edge, 4) for edge in box)
    return left, top, right, bottom
