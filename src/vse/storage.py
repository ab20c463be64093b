"""The cache on disk: files that can be made again, and so may be deleted at any time."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(*steps: str) -> Path:
    return Path(os.environ.get("VSE_CACHE") or user_cache_path("vse")).absolute().joinpath(*steps)


def keep(path: Path, content: bytes) -> None:
    """Write a file so that another process sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(4).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
