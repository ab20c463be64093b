"""The cache on disk: files that can be made again, and so may be deleted at any time."""

import os
import stat
from pathlib import Path

from platformdirs import user_cache_path

from vse.core.files import writing

PRIVATE_FOLDER = 0o700


def cache_path(*steps: str) -> Path:
    return Path(os.environ.get("VSE_CACHE") or user_cache_path("vse")).absolute().joinpath(*steps)


def private_cache_folder(name: str) -> Path:
    """A folder of the cache that only its owner can enter, for copies of users' files."""
    folder = cache_path(name)
    with writing(folder):
        folder.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
        if stat.S_IMODE(folder.stat().st_mode) != PRIVATE_FOLDER:
            folder.chmod(PRIVATE_FOLDER)
    return folder
