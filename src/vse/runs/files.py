"""Writing that survives a crash: whole files are swapped in, and lines are appended."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import ValidationError

from vse.errors import VseError, check_format_version, one_line
from vse.runs.formats import FORMAT_VERSION, RecordHead, Versioned, head_of

Line = TypeVar("Line", bound=Versioned)
TAIL_BYTES = 2**16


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
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Readers see the old file or the new one, never a part."""
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be swapped out.
        with writing(path), path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def as_line(record: Versioned) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode() + b"\n"


def drop_torn_line(path: Path) -> None:
    """Cut off what a crash left after the last newline. Only the file's one writer may do this."""
    with writing(path), path.open("a+b") as file:
        end = file.seek(0, os.SEEK_END)
        while end > 0:
            start = file.seek(max(0, end - TAIL_BYTES))
            newline = file.read(end - start).rfind(b"\n")
            end = start + newline + 1
            if newline >= 0:
                break
        file.truncate(end)


def append_line(path: Path, record: Versioned) -> int:
    """Returns the line's offset, once it is on the disk."""
    with writing(path), path.open("ab") as file:
        offset = file.tell()
        file.write(as_line(record))
        file.flush()
        os.fsync(file.fileno())
    return offset


def read_lines(path: Path, kind: type[Line]) -> Iterator[tuple[int, Line | None]]:
    """Each whole line's offset and content; None for a line that is damaged."""
    offset = 0
    with path.open("rb", buffering=2**20) as file:
        for line in file:
            if line.endswith(b"\n") and not line.isspace():
                yield offset, parse(head_of(line) if kind is RecordHead else line, kind, path)
            offset += len(line)


def parse(content: bytes, kind: type[Line], path: Path) -> Line | None:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        check_format_version(error, path, FORMAT_VERSION)
        return None
