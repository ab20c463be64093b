"""Write over a file only if this program wrote it and nobody has changed it since.

The cache keeps an empty file for each output, named by a digest of its kind and its bytes.
"""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from vse.records.errors import InputError, VseError
from vse.system.files import cache_path, private_cache_folder, replacing, writing

OUTPUTS = "outputs"


def is_replaceable(path: Path, kind: str) -> bool:
    """Whether nothing is lost with a file: it is absent, empty, or our own unchanged output of this kind."""
    with writing(path):
        return not (path.is_file() and path.stat().st_size) or cache_path(OUTPUTS, _mark_of(path, kind)).exists()


@contextmanager
def replacing_own(
    path: Path, kind: str, may_replace: Callable[[], bool], is_only_ours: Callable[[], bool] = lambda: True
) -> Iterator[BinaryIO]:
    """Like `replacing`, and raises `InputError` in place of losing somebody's work.

    Both questions are put once the new content is written. `may_replace` decides on a file that is not replaceable.
    `is_only_ours` says whether the new one will be, which it is not if it carries people's labels.
    """
    is_ours = is_replaceable(path, kind)
    with replacing(path) as file:
        yield file
        file.flush()
        if not (is_ours or _mark_of(Path(file.name), kind) == _mark_of(path, kind) or may_replace()):
            raise InputError(
                f"{path} was edited, or is no {kind} of ours, so it is left as it is. "
                "Write to another file, or give --force."
            )
    if path.is_file() and is_only_ours():
        with suppress(VseError, OSError):  # With no mark, the next command only asks for --force.
            (private_cache_folder(OUTPUTS) / _mark_of(path, kind)).touch()


def set_aside(path: Path) -> Path:
    """Copy a file to the first free name such as `labels-earlier.csv`, and return that."""
    endings = ("earlier" if number == 1 else f"earlier-{number}" for number in count(1))
    copy = next(name for ending in endings if not (name := path.with_stem(f"{path.stem}-{ending}")).exists())
    with writing(copy):
        shutil.copy2(path, copy)
    return copy


def _mark_of(path: Path, kind: str) -> str:
    with path.open("rb") as file:
        return f"{kind}-{hashlib.file_digest(file, 'sha256').hexdigest()}"
