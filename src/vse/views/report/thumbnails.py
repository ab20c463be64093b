"""Small copies of a run's pictures, to embed in the page."""

import io
import math
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from PIL import Image

from vse.media.addresses import file_name, is_address, without_secrets
from vse.media.documents import Page, count_pages, open_pages
from vse.media.previews import data_url
from vse.records.errors import InputError
from vse.records.limits import MAX_IMAGES

# The fewer the pictures, the larger each, so that the file's size stays about the same.
PIXEL_BUDGET = 80_000_000
LEAST_SIDE, MOST_SIDE = 256, 1024
MAX_THREADS = 4


Shown = dict[str, str | int]


def thumbnails(sources: Collection[str | Page]) -> dict[str | Page, list[Shown]]:
    """For each page its `name`, and either `source` and `original`, two URLs, or the `problem` with its file."""
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        pages = sum(pool.map(_pages_in, sources))
        side = max(LEAST_SIDE, min(MOST_SIDE, math.isqrt(PIXEL_BUDGET // max(pages, 1))))
        return dict(zip(sources, pool.map(partial(_thumbnails_of, side=side), sources), strict=True))


def _pages_in(source: str | Page) -> int:
    with suppress(InputError):
        return 1 if isinstance(source, Page) else min(count_pages(source) or 1, MAX_IMAGES)
    return 1


def _thumbnails_of(source: str | Page, side: int) -> list[Shown]:
    path = source.path if isinstance(source, Page) else source
    name, original = file_name(path), without_secrets(path) if is_address(path) else Path(path).absolute().as_uri()
    try:
        pictures = open_pages([source])
    except InputError as error:
        return [{"name": name, "problem": str(error)}]
    is_paged = isinstance(source, Page) or len(pictures) > 1
    return [
        {
            "name": f"{name}, page {picture.page}" if is_paged else name,
            "original": original + f"#page={picture.page}" * is_paged,
            **_small_copy(picture.pixels, side),
        }
        for picture in pictures
    ]


def _small_copy(pixels: Image.Image, side: int) -> Shown:
    pixels.thumbnail((side, side))
    encoded = io.BytesIO()
    pixels.save(encoded, "WEBP", quality=65, method=2)
    return {"source": data_url("image/webp", encoded.getvalue()), "width": pixels.width, "height": pixels.height}
