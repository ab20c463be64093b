"""Read a PDF with PDFium, as a program of its own. It imports nothing of this package, so that it starts quickly.

A few bytes of PDF can take any amount of time and memory, and PDFium cannot be stopped or shared between threads.
Its arguments are a path, or - for standard input; the most pages allowed; and the numbers of the pages to draw.
It writes a line of JSON about the document, and then for each page a line of JSON followed by its RGB pixels.
"""

import json
import math
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

MAX_MEMORY_BYTES = 900 * 2**20
MAX_SIDE_POINTS = 14_400  # 200 inches, which is the format's own limit.
DOTS_PER_INCH, POINTS_PER_INCH = 200, 72
MAX_DRAWN_PIXELS = 8_000_000
MAX_CHARACTERS, MAX_LINES = 100_000, 5_000
# A page that is mostly a picture, with less text than this, is a scan with a stamp or a footer.
LEAST_TEXT_BESIDE_A_SCAN = 200


def main(source: str, most_pages: int, numbers: list[int]) -> None:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(sys.stdin.buffer.read() if source == "-" else source)
        if "V8" not in pypdfium2.PDFIUM_INFO.flags:  # Only such a build could run a form's scripts.
            document.init_forms()
        count = len(document)
        _say({"count": count, "sizes": [_size(document, number) for number in range(count * (count <= most_pages))]})
        for number in numbers:
            _draw(document, number - 1)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        _say({"error": "it is encrypted; save a copy without a password" if is_locked else "the PDF is damaged"})
    except ValueError as error:
        _say({"error": str(error)})


def _size(document: Any, index: int) -> tuple[int, int]:
    width, height = document.get_page_size(index)
    return math.ceil(width * _scale(width, height)), math.ceil(height * _scale(width, height))


def _scale(width: float, height: float) -> float:
    return min(DOTS_PER_INCH / POINTS_PER_INCH, math.sqrt(MAX_DRAWN_PIXELS / max(1, width * height)))


def _draw(document: Any, index: int) -> None:
    page = document[index]
    if max(page.get_size()) > MAX_SIDE_POINTS:
        raise ValueError(f"page {index + 1} is over the limit of {MAX_SIDE_POINTS // POINTS_PER_INCH} inches a side")
    if page.formenv:  # What was typed into a form becomes part of the page's text.
        page.flatten()
        page.close()
        page = document[index]
    bitmap = page.render(scale=_scale(*page.get_size()), rev_byteorder=True)
    lines = list(islice(_lines(page, bitmap), MAX_LINES))
    pictured = _share_in_pictures(page)
    if sum(len(text) for text, _ in lines) < LEAST_TEXT_BESIDE_A_SCAN and pictured > 1 / 4:
        lines = []
    layout = {"size": (bitmap.width, bitmap.height), "mode": bitmap.mode, "stride": bitmap.stride}
    _say({**layout, "lines": lines, "has_pictures": pictured > 0})
    sys.stdout.buffer.write(bitmap.buffer)
    page.close()


def _lines(page: Any, bitmap: Any) -> Iterator[tuple[str, list[float]]]:
    """Each run of characters, up to a line's end or a gap as wide as that between columns."""
    from pypdfium2 import raw

    text, on_bitmap = page.get_textpage(), bitmap.get_posconv(page).to_bitmap
    letters: list[str] = []
    corners: list[tuple[int, int]] = []
    for place in range(count := min(text.count_chars(), MAX_CHARACTERS) + 1):
        letter = chr(min(raw.FPDFText_GetUnicode(text, place), sys.maxunicode)) if place < count - 1 else "\n"
        own = []
        if letter.isprintable() and not letter.isspace():
            left, bottom, right, top = text.get_charbox(place, loose=True)
            own = [on_bitmap(left, top), on_bitmap(right, bottom)]
        if corners and (letter in "\r\n" or (own and _are_apart(corners[-2:], own))):
            across, down = ([min(max(corner[axis] / side, 0), 1) for corner in corners] for axis, side in _axes(bitmap))
            if min(across) < max(across) and min(down) < max(down):  # Otherwise it lies off the page.
                yield "".join(letters).strip(), [min(across), min(down), max(across), max(down)]
            letters, corners = [], []
        letters.append(letter if letter.isprintable() else " ")
        corners += own


def _axes(bitmap: Any) -> Iterator[tuple[int, int]]:
    return enumerate((bitmap.width, bitmap.height))


def _are_apart(first: list[tuple[int, int]], second: list[tuple[int, int]]) -> bool:
    middles = [[(one + other) / 2 for one, other in zip(*corners, strict=True)] for corners in (first, second)]
    return math.dist(*middles) > 1.5 * max(math.dist(*first), math.dist(*second))


def _share_in_pictures(page: Any) -> float:
    from pypdfium2 import raw

    bounds = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / max(1, math.prod(page.get_size())))


def _say(message: dict[str, Any]) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")


if __name__ == "__main__":
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    main(sys.argv[1], int(sys.argv[2]), [int(each) for each in sys.argv[3:]])
