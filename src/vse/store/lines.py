"""Files of one record a line, which are appended to and survive a crash."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from vse.records.errors import check_format_version
from vse.store.formats import FORMAT_VERSION, Versioned
from vse.store.migrate import upgraded_record
from vse.system.files import writing

Line = TypeVar("Line", bound=Versioned)
TAIL_BYTES = 2**16


def as_line(record: Versioned) -> bytes:
    return record.model_dump_json(exclude_defaults=True, exclude_computed_fields=True).encode() + b"\n"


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
    return append_lines(path, [record])


def append_lines(path: Path, records: Iterable[Versioned]) -> int:
    with writing(path), path.open("ab") as file:
        offset = file.tell()
        file.writelines(map(as_line, records))
        file.flush()
        os.fsync(file.fileno())
    return offset


def read_lines(path: Path, kind: type[Line]) -> Iterator[tuple[int, Line | None]]:
    """Each whole line's offset and content; None for a line that is damaged."""
    offset = 0
    with path.open("rb", buffering=2**20) as file:
        for line in file:
            if line.endswith(b"\n") and not line.isspace():
                yield offset, parse(line, kind, path)
            offset += len(line)


def parse(content: bytes, kind: type[Line], path: Path, newest: int = FORMAT_VERSION) -> Line | None:
    """None for a line that is damaged."""
    try:
        is_current = content.startswith(b'{"format_version":%d,' % newest)
        if (
            "result" in kind.model_fields
            and not is_current
            and Versioned.model_validate_json(content).format_version < newest
        ):
            return kind.model_validate(upgraded_record(json.loads(content)), from_attributes=True)
        return kind.model_validate_json(content)
    except ValidationError as error:
        check_format_version(error, path, newest)
    except (KeyError, TypeError, AttributeError):  # An older record with keys missing.
        pass
    return None
