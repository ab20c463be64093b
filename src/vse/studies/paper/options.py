"""Check the options that belong to a study."""

from collections.abc import Sequence
from typing import Any

from vse.config.settings import option_name
from vse.records.errors import InputError
from vse.sources.samples.rewording import MAX_COUNT


def check_size(size: object) -> int:
    if not isinstance(size, int) or not 2 <= size <= MAX_COUNT:
        raise InputError(f"--size takes a whole number from 2 to {MAX_COUNT}, not {size!r}.")
    return size


def listed(option: str, written: str | Sequence[Any]) -> list[str]:
    """The values of a list, or of a text with commas between them."""
    parts = written if isinstance(written, list | tuple | range) else str(written).split(",")
    if not (values := [text for part in parts if (text := str(part).strip())]):
        raise InputError(f"{option_name(option)} is empty.")
    return values
