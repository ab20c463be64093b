"""The child process: open a PDF with PDFium, and measure, draw or read its pages."""

import json
import math
import signal
import sys
from typing import Any

import pypdfium2
from pypdfium2 import raw

from vse.media.pdf.characters import PageObjects, font_of, visible_characters
from vse.media.pdf.lines import lines_of
from vse.records.limits import MAX_PDF_MEMORY_BYTES

MAX_SIDE_POINTS = 14_400  # 200 inches, which is the format's own limit.
DOTS_PER_INCH, POINTS_PER_INCH = 200, 72
MAX_DRAWN_PIXELS = 8_000_000
SECONDS_AS_AN_ORPHAN = 60

Reply = tuple[dict[str, Any], Any]


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what an interruption ends.
    if sys.platform == "linux":  # Other systems do not enforce it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_PDF_MEMORY_BYTES, MAX_PDF_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    opened, document = None, None
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        source = request.get("path") or sys.stdin.buffer.read(request["bytes"])
        _die_in(SECONDS_AS_AN_ORPHAN)
        try:
            # Reading changes a page, so what is drawn comes from a document that was opened afresh.
            if (wanted := (source, request.get("stamp"), request["job"] == "draw")) != opened:
                document = _open(source, document)
            reply, content = _JOBS[request["job"]](document, request)
            # Windows cannot move or delete a file that is open.
            opened = None if request["job"] == "draw" or sys.platform == "win32" else wanted
            if opened is None and document is not None:
                document.close()
        except pypdfium2.PdfiumError as error:
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            problem = "it is encrypted; save a copy without a password" if is_locked else "the PDF is damaged"
            reply, content = {"error": problem}, b""
        except ValueError as error:
            reply, content = {"error": str(error)}, b""
        _die_in(0)
        sys.stdout.buffer.writelines([json.dumps(reply | {"bytes": len(content)}).encode(), b"\n", content])
        sys.stdout.buffer.flush()


def _die_in(seconds: int) -> None:
    """A parent that was killed cannot end a drawing that never ends."""
    if sys.platform != "win32":
        signal.alarm(seconds)


def _open(source: str | bytes, before: Any) -> Any:
    if before is not None:
        before.close()
    document = pypdfium2.PdfDocument(source)
    if "V8" not in pypdfium2.PDFIUM_INFO.flags:  # Only such a build could run a form's scripts.
        document.init_forms()
    return document


def _sizes(document: Any, request: dict[str, Any]) -> Reply:
    sizes = map(document.get_page_size, range(len(document) if len(document) <= request["most"] else 0))
    return {
        "count": len(document),
        "sizes": [[math.ceil(side * _scale(*size)) for side in size] for size in sizes],
    }, b""


def _scale(width: float, height: float) -> float:
    return min(DOTS_PER_INCH / POINTS_PER_INCH, math.sqrt(MAX_DRAWN_PIXELS / max(1, width * height)))


def _page(document: Any, number: int, *, with_annotations_as_content: bool) -> Any:
    page = document[number - 1]
    if max(page.get_size()) > MAX_SIDE_POINTS:
        raise ValueError(f"page {number} is over the limit of {MAX_SIDE_POINTS // POINTS_PER_INCH} inches a side")
    # What was typed into a form, or stamped on the page, becomes part of its text.
    if page.formenv or (with_annotations_as_content and _has_annotations(page)):
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        page.close()
        page = document[number - 1]
    return page


def _has_annotations(page: Any) -> bool:
    for place in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, place)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind != raw.FPDF_ANNOT_LINK:
            return True
    return False


def _draw(document: Any, request: dict[str, Any]) -> Reply:
    page = _page(document, request["page"], with_annotations_as_content=request["only_fonts"] is not None)
    if request["only_fonts"] is not None:
        objects = PageObjects(page)
        objects.show([text for text in objects.texts if font_of(text) not in request["only_fonts"]], False)
    bitmap = page.render(scale=_scale(*page.get_size()), rev_byteorder=True)
    return {"size": (bitmap.width, bitmap.height), "mode": bitmap.mode, "stride": bitmap.stride}, bitmap.buffer


def _read(document: Any, request: dict[str, Any]) -> Reply:
    page = _page(document, request["page"], with_annotations_as_content=True)
    objects = PageObjects(page)
    reply = lines_of(visible_characters(page, objects), page.get_size())
    has_more = objects.has_drawings or _has_annotations(page) or bool(reply["garbled_fonts"])
    page.close()
    return reply | {"picture_share": objects.picture_share, "has_more": has_more}, b""


_JOBS = {"sizes": _sizes, "draw": _draw, "read": _read}
