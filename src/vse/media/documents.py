"""Files that may have several pages: PDF and TIFF. Any other image is a document of one page."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeAlias

from PIL import ExifTags

from vse.media import images
from vse.media.addresses import local_file
from vse.media.images import ImageSource, Picture, open_header, open_picture, picture_of_frame, reading
from vse.media.pdf import HEADER_BYTES, draw_pdf_pages, is_pdf, pdf_page_sizes
from vse.media.views import Size
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.records.limits import MAX_IMAGES, MAX_PAGES

SUFFIXES = (*images.SUFFIXES, ".pdf")
MAX_PIXELS_OF_ALL_PAGES = 320_000_000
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


def open_pages(sources: Sequence[Source]) -> tuple[Picture, ...]:
    """Every page of each, in order. Too many are refused before they are drawn."""
    pictures: list[Picture] = []
    for source in sources:
        whole = source.path if isinstance(source, Page) else source
        with reading(whole):
            if (file := _as_document(whole)) is None:
                pictures.append(open_picture(whole))
            else:
                numbers = [source.number] if isinstance(source, Page) else _all_pages(file, len(pictures))
                pictures += (draw_pdf_pages if is_pdf(_start(file)) else _tiff_pages)(
                    file, numbers, images.name_of(whole)
                )
    if len(pictures) > MAX_IMAGES:
        raise InputError(f"A question takes 1 to {MAX_IMAGES} images, not {len(pictures)}.")
    return tuple(pictures)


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


def _all_pages(file: Path | bytes, before: int) -> list[int]:
    sizes = _page_sizes(file)
    if before + len(sizes) > MAX_IMAGES:
        raise ValueError(
            f"it has {len(sizes):,} pages, and a question takes {MAX_IMAGES} in all; "
            "vse run --per-page asks about each by itself"
        )
    if len(sizes) > 1 and sum(width * height for width, height in sizes) > MAX_PIXELS_OF_ALL_PAGES:
        raise ValueError(f"its pages are over the limit of {MAX_PIXELS_OF_ALL_PAGES:,} pixels in all")
    return list(range(1, len(sizes) + 1))


def _page_sizes(file: Path | bytes) -> list[Size]:
    return pdf_page_sizes(file) if is_pdf(_start(file)) else list(_tiff_frames(file).values())


def _tiff_pages(file: Path | bytes, numbers: Sequence[int], name: str) -> Iterator[Picture]:
    frames = list(_tiff_frames(file))
    content = partial(images.read_image_file, file) if isinstance(file, Path) else lambda: file
    for number in numbers:
        if number > len(frames):
            raise ValueError(f"it has no page {number}")
        with open_header(file) as image:
            image.seek(frames[number - 1])
            yield picture_of_frame(image, content, name=name, page=number)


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
                return sizes or {0: image.size}
            if not image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                sizes[frame] = image.size
    raise ValueError(f"it is over the limit of {MAX_PAGES:,} pages")
