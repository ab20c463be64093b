"""Small copies of a run's pictures, and sharp crops of the places that matter, to embed in the page."""

import io
import math
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from vse.media.addresses import file_name, is_address, without_secrets
from vse.media.documents import Page, count_pages, open_pages
from vse.media.previews import crop_of, data_url
from vse.records.errors import InputError
from vse.records.evidence import Box
from vse.records.limits import MAX_PAGES_TO_READ

# The fewer the pictures, the larger each, so that the file's size stays about the same.
PIXEL_BUDGET = 160_000_000
LEAST_SIDE, MOST_SIDE = 256, 2000
MAX_THREADS = 4

Source = str | Page
Shown = dict[str, Any]


def count_all(sources: Collection[Source]) -> dict[Source, int]:
    """How many pictures each gives. One that cannot be read gives one, which says so."""
    with _threads() as pool:
        return dict(zip(sources, pool.map(_pages_in, sources), strict=True))


def thumbnails(
    counts: Mapping[Source, int], regions: Mapping[tuple[Source, int], Collection[Box]]
) -> dict[Source, list[Shown]]:
    """For each page its `name`, and either the `problem` with its file or `image`, `original` and `crops`.

    `regions` are those to crop, by source and index of the page. A page with none there has no text to read.
    """
    side = max(LEAST_SIDE, min(MOST_SIDE, math.isqrt(PIXEL_BUDGET // max(sum(counts.values()), 1))))

    def shown(source: Source) -> list[Shown]:
        return _thumbnails_of(source, side, [regions.get((source, index)) for index in range(counts[source])])

    with _threads() as pool:
        return dict(zip(counts, pool.map(shown, counts), strict=True))


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))


def _pages_in(source: Source) -> int:
    with suppress(InputError):
        count = 1 if isinstance(source, Page) else count_pages(source) or 1
        return count if count <= MAX_PAGES_TO_READ else 1
    return 1


def _thumbnails_of(source: Source, side: int, regions: list[Collection[Box] | None]) -> list[Shown]:
    path = source.path if isinstance(source, Page) else source
    name, original = file_name(path), without_secrets(path) if is_address(path) else Path(path).absolute().as_uri()
    is_paged = isinstance(source, Page) or len(regions) > 1
    try:
        return [
            {
                "name": f"{name}, page {picture.page}" if is_paged else name,
                "original": original + f"#page={picture.page}" * is_paged,
                **_copies(picture.glance(), side, own),
            }
            for picture, own in zip(open_pages([source], MAX_PAGES_TO_READ), regions, strict=False)
        ]
    except InputError as error:
        return [{"name": name, "problem": str(error)} for _ in regions]


def _copies(pixels: Image.Image, side: int, regions: Collection[Box] | None) -> Shown:
    """A picture with no text to read needs only half the side."""
    crops = {region: _as_url(crop_of(pixels, region)) for region in regions or ()}
    pixels.thumbnail((side, side) if regions is not None else (max(LEAST_SIDE, side // 2),) * 2)
    return {"image": _as_url(pixels), "width": pixels.width, "height": pixels.height, "crops": crops}


def _as_url(pixels: Image.Image) -> str:
    encoded = io.BytesIO()
    pixels.save(encoded, "WEBP", quality=65, method=2)
    return data_url("image/webp", encoded.getvalue())
