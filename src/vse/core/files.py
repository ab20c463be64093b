"""Writing files so that a crash, or another process, never meets half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vse.core.errors import VseError, one_line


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
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, never a part. A `durable` file also survives a power cut."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be swapped out.
        with writing(path), path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
