"""The pages of an item as a browser can show them, sharp enough to tell 6 from 8."""

import io
import threading
from collections.abc import Hashable
from dataclasses import dataclass

from cachetools import LRUCache
from PIL import Image

from vse.media.documents import open_pages, sources_of
from vse.media.images import Picture
from vse.media.views import shrink_to
from vse.records.errors import InputError
from vse.records.evidence import Item
from vse.records.limits import MAX_PAGES_TO_READ
from vse.store.resuming import image_stamp

LONGEST_SIDE = 3200
ITEMS_KEPT_OPEN = 4
BYTES_KEPT = 64 * 2**20


@dataclass(frozen=True)
class PageHead:
    name: str
    width: int
    height: int


class Pages:
    """Keeps the latest pages, so that moving within an item, and on to the next one, needs no drawing."""

    def __init__(self) -> None:
        self._opened: LRUCache[Hashable, tuple[Picture, ...]] = LRUCache(ITEMS_KEPT_OPEN)
        self._encoded: LRUCache[Hashable, bytes] = LRUCache(BYTES_KEPT, getsizeof=len)
        self._lock = threading.Lock()

    def heads(self, item: Item) -> list[PageHead]:
        """Raises `InputError` if a file cannot be read."""
        pictures = self._pictures(item)
        is_paged = item.page is not None or len(pictures) > len(item.images)
        return [
            PageHead(f"{picture.name}, page {picture.page}" if is_paged else picture.name, *picture.size)
            for picture in pictures
        ]

    def jpeg(self, item: Item, index: int) -> bytes:
        with self._lock:
            content = self._encoded.get(key := (_identity(item), index))
        if content is None:
            if not 0 <= index < len(pictures := self._pictures(item)):
                raise InputError(f"The item has no page {index + 1}.")
            content = _as_jpeg(pictures[index].glance())
            with self._lock:
                self._encoded[key] = content
        return content

    def _pictures(self, item: Item) -> tuple[Picture, ...]:
        with self._lock:
            pictures = self._opened.get(key := _identity(item))
        if pictures is None:
            pictures = open_pages(sources_of(item), MAX_PAGES_TO_READ)
            with self._lock:
                self._opened[key] = pictures
        return pictures


def _identity(item: Item) -> Hashable:
    return *item.images, item.page, image_stamp(item)


def _as_jpeg(pixels: Image.Image) -> bytes:
    if max(pixels.size) > LONGEST_SIDE:
        pixels = pixels.resize(shrink_to(pixels.size, LONGEST_SIDE), Image.Resampling.LANCZOS, reducing_gap=2)
    encoded = io.BytesIO()
    pixels.save(encoded, "JPEG", quality=90, subsampling=0)
    return encoded.getvalue()
