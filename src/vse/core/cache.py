"""The cache on disk: files that can be made again, and so may be deleted at any time."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(*steps: str) -> Path:
    return Path(os.environ.get("VSE_CACHE") or user_cache_path("vse")).absolute().joinpath(*steps)
