"""The pages of a PDF as pictures, each with its own text. Problems are raised as ValueError."""

import io
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from vse.media import pdf_process
from vse.media.images import Picture
from vse.records.limits import MAX_PAGES

HEADER_BYTES = 1024  # Readers allow this much before the signature.
SECONDS_TO_OPEN, SECONDS_FOR_A_PAGE = 10, 5


def is_pdf(start: bytes) -> bool:
    before, signature, _ = start[:HEADER_BYTES].partition(b"%PDF-")
    return bool(signature) and b"\0" not in before  # An image may quote the signature in its tags.


def pdf_page_sizes(file: Path | bytes) -> list[tuple[int, int]]:
    document = _next_message(_run(file, MAX_PAGES, ()))
    if document["count"] > MAX_PAGES:
        raise ValueError(f"it has {document['count']:,} pages, and the limit is {MAX_PAGES:,}")
    return [(width, height) for width, height in document["sizes"]]


def draw_pdf_pages(file: Path | bytes, numbers: Sequence[int], name: str) -> list[Picture]:
    output = _run(file, 0, numbers)
    if max(numbers) > _next_message(output)["count"]:
        raise ValueError(f"it has no page {max(numbers)}")
    pictures = []
    for number in numbers:
        page = _next_message(output)
        content = output.read(page["stride"] * page["size"][1])
        pixels = Image.frombytes(page["mode"], page["size"], content, "raw", page["mode"], page["stride"])
        lines = tuple((text, tuple(box)) for text, box in page["lines"])
        facts = {"name": name, "page": number, "own_text": lines, "has_pictures": page["has_pictures"]}
        pictures.append(Picture.of(pixels.convert("RGB"), **facts))
    return pictures


def _run(file: Path | bytes, most_pages: int, numbers: Sequence[int]) -> io.BytesIO:
    source, content = (str(file.absolute()), b"") if isinstance(file, Path) else ("-", file)
    # -P keeps the modules beside the script from hiding those of the same name elsewhere.
    command = [sys.executable, "-P", pdf_process.__file__, source, *map(str, (most_pages, *numbers))]
    seconds = SECONDS_TO_OPEN + SECONDS_FOR_A_PAGE * len(numbers)
    try:
        done = subprocess.run(command, input=content, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise ValueError(f"drawing it takes over the limit of {seconds} s") from None
    if done.returncode:
        raise ValueError(f"the PDF is damaged, or takes over {pdf_process.MAX_MEMORY_BYTES // 2**20} MiB to draw")
    return io.BytesIO(done.stdout)


def _next_message(output: io.BytesIO) -> Any:
    message = json.loads(output.readline())
    if "error" in message:
        raise ValueError(message["error"])
    return message
