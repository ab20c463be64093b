"""Files that may have several pages: PDF and TIFF. Any other image is a document of one page."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

from PIL import ExifTags, Image

from vse.media import images
from vse.media.addresses import local_file
from vse.media.images import ImageSource, Picture, open_header, open_picture, pixels_of_frame, reading, size_of_frame
from vse.media.pdf.client import HEADER_BYTES, Pdf, is_pdf
from vse.media.views import Size
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.records.limits import MAX_IMAGES, MAX_PAGES

SUFFIXES = (*images.SUFFIXES, ".pdf")
MAX_PIXELS_OF_ALL_PAGES = 320_000_000
MAX_PIXELS_TO_KEEP = 8_000_000  # Two pages.
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PREVIEW_OR_MASK = 0b101  # Bits of a TIFF frame's NewSubfileType.


@dataclass(frozen=True)
class Page:
    """One page of a file."""

    path: str
    number: int


Source: TypeAlias = ImageSource | Page
Images: TypeAlias = ImageSource | list[Any] | tuple[Any, ...]
"""What a user may give for one question."""


def sources_of(item: Item) -> list[Source]:
    return [path if item.page is None else Page(path, item.page) for path in item.images]


def as_sources(given: Images) -> list[ImageSource]:
    return list(given) if isinstance(given, list | tuple) else [given]


def open_pages(sources: Sequence[Source], most: int = MAX_IMAGES) -> tuple[Picture, ...]:
    """Every page of each, in order. A document's pages are not drawn yet, and too many are refused."""
    pictures: list[Picture] = []
    for source in sources:
        whole = source.path if isinstance(source, Page) else source
        with reading(whole):
            if (file := _as_document(whole)) is None:
                pictures.append(open_picture(whole))
                continue
            sizes, pdf = _page_sizes(file), Pdf(file) if is_pdf(_start(file)) else None
            numbers = [source.number] if isinstance(source, Page) else _all_pages(sizes, len(pictures), most)
            if max(numbers) > len(sizes):
                raise ValueError(f"it has no page {max(numbers)}")
            pictures += [
                Picture(sizes[number - 1], partial(_draw, whole, file, number), images.name_of(whole), number, pdf)
                for number in numbers
            ]
    if len(pictures) > most:
        raise InputError(f"A question takes 1 to {most} images, not {len(pictures)}.")
    return tuple(pictures)


def draw_all(pictures: Sequence[Picture]) -> None:
    """Draw the pages that a model will see, so that a bad one is its item's error and not the model's.

    Those of a long document are not kept. Each is drawn again to be shrunk.
    """
    if len(pictures) > MAX_IMAGES:
        raise InputError(f"A question takes 1 to {MAX_IMAGES} images, not {len(pictures)}.")
    of_several = sum(math.prod(picture.size) for picture in pictures) if len(pictures) > 1 else 0
    if of_several > MAX_PIXELS_OF_ALL_PAGES:
        raise InputError(f"The pages are over the limit of {MAX_PIXELS_OF_ALL_PAGES:,} pixels in all.")
    for picture in pictures:
        _ = picture.pixels if of_several <= MAX_PIXELS_TO_KEEP else picture.digest


def page_sizes(content: bytes) -> list[Size]:
    """In pixels, without drawing any."""
    with reading(content):
        return _page_sizes(content) if _as_document(content) else [open_header(content).size]


def count_pages(path: str) -> int | None:
    """None for an image that is no document: any but a PDF, or a TIFF of several pages."""
    with reading(path):
        if (file := _as_document(path)) is None:
            return None
        count = len(_page_sizes(file))
        return count if count > 1 or is_pdf(_start(file)) else None


def _as_document(source: ImageSource) -> Path | bytes | None:
    file: Path | bytes
    if isinstance(source, bytes | bytearray):
        file, size = bytes(source), len(source)
    elif isinstance(source, str | os.PathLike) and (path := local_file(source)).is_file():
        file, size = path, path.stat().st_size
    else:
        return None
    images.check_file_size(size)
    return file if is_pdf(_start(file)) or _start(file).startswith(_TIFF_STARTS) else None


def _start(file: Path | bytes) -> bytes:
    if isinstance(file, bytes):
        return file[:HEADER_BYTES]
    with file.open("rb") as opened:
        return opened.read(HEADER_BYTES)


def _all_pages(sizes: Sequence[Size], before: int, most: int) -> list[int]:
    if before + len(sizes) > most:
        raise ValueError(
            f"it has {len(sizes):,} pages, and a question takes {most} in all; "
            "vse run --per-page asks about each by itself"
        )
    return list(range(1, len(sizes) + 1))


def _page_sizes(file: Path | bytes) -> list[Size]:
    return Pdf(file).page_sizes() if is_pdf(_start(file)) else list(_tiff_frames(file).values())


def _draw(given: ImageSource, file: Path | bytes, number: int) -> Image.Image:
    with reading(given):
        if is_pdf(_start(file)):
            return Pdf(file).draw(number)
        with open_header(file) as image:
            image.seek(list(_tiff_frames(file))[number - 1])
            content = partial(images.read_image_file, file) if isinstance(file, Path) else lambda: file
            return pixels_of_frame(image, content)


def _tiff_frames(file: Path | bytes) -> dict[int, Size]:
    """The size of each frame that is a page. A file is walked once for all of its pages' items."""
    return _walk_tiff(file) if isinstance(file, bytes) else _walk_unchanged_tiff(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _walk_unchanged_tiff(path: Path, _changed_at: int) -> dict[int, Size]:
    return _walk_tiff(path)


def _walk_tiff(file: Path | bytes) -> dict[int, Size]:
    sizes: dict[int, Size] = {}
    image: Any
    with open_header(file) as image:
        for frame in range(MAX_PAGES + 1):
            try:
                image.seek(frame)
            except EOFError:
                return sizes or {0: size_of_frame(image)}
            if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                sizes[frame] = size_of_frame(image)
    raise ValueError(f"it is over the limit of {MAX_PAGES:,} pages")
