"""Small copies of a run's pictures, to embed in the page."""

import io
import math
import os
import warnings
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from vse.core.errors import InputError
from vse.media.images import open_picture
from vse.report.embedding import data_url

# The fewer the pictures, the larger each, so that the file's size stays about the same.
PIXEL_BUDGET = 80_000_000
LEAST_SIDE, MOST_SIDE = 256, 1024
MAX_THREADS = 4


def thumbnails(paths: Collection[str]) -> list[dict[str, str]]:
    """For each path its `name`, and either `source` and `original`, two URLs, or the `problem` with it."""
    side = max(LEAST_SIDE, min(MOST_SIDE, math.isqrt(PIXEL_BUDGET // max(len(paths), 1))))
    # Opening a picture swaps the process's warning filters, and threads would put the wrong ones back.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as pool:
        return list(pool.map(partial(_thumbnail, side=side), paths))


def _thumbnail(path: str, side: int) -> dict[str, str]:
    name = Path(path).name
    try:
        pixels = open_picture(path).pixels
    except InputError as error:
        return {"name": name, "problem": str(error)}
    pixels.thumbnail((side, side))
    encoded = io.BytesIO()
    pixels.save(encoded, "WEBP", quality=65, method=2)
    return {
        "name": name,
        "source": data_url("image/webp", encoded.getvalue()),
        "original": Path(path).absolute().as_uri(),
    }
