"""Write files so that a crash never leaves half of one, and find the cache, which may be deleted at any time."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from platformdirs import user_cache_path

from vse.records.errors import VseError, one_line

PRIVATE = 0o600


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VseError(
            f"Cannot write {path}: {one_line(error.strerror or error)}. What was finished is kept; "
            "mend this and run the same command again."
        ) from error


@contextmanager
def replacing(path: Path, *, durable: bool = True, mode: int | None = None) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, never a part. A `durable` file also survives a power cut.

    The file keeps its permissions and its group, unless a `mode` is given.
    """
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be swapped out.
        with writing(path), path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _new_file(draft, path.stat() if path.exists() else None, mode) as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _new_file(path: Path, like: os.stat_result | None, mode: int | None) -> Iterator[BinaryIO]:
    """Create a file that is at no moment open to more people than it is meant to be."""
    if mode is None and like is not None:
        mode = stat.S_IMODE(like.st_mode)
    with open(path, "xb", opener=partial(os.open, mode=0o666 if mode is None else PRIVATE)) as file:
        if like is not None and hasattr(os, "chown"):
            with suppress(OSError):  # Only a member may give a file to a group.
                os.chown(path, -1, like.st_gid)
        if mode is not None:
            with suppress(OSError):  # Some file systems have no permissions.
                path.chmod(mode)
        yield file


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
