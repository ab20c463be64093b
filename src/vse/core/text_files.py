"""Read a text file as users save it."""

import sys
from pathlib import Path

from vse.core.errors import InputError, one_line

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
STANDARD_INPUT = Path("-")


def read_text(path: Path, max_bytes: int, encoding: str | None = None) -> str:
    from charset_normalizer import from_bytes

    try:
        if path != STANDARD_INPUT and path.stat().st_size > max_bytes:
            raise InputError(f"{path} is over the limit of {max_bytes // 2**20:,} MiB for such a text file.")
        content = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {one_line(error.strerror or error)}.") from None
    if encoding is not None:
        try:
            return content.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {path} as {encoding}: {one_line(error)}.") from None
    # Sampling one byte turns off the library's guessing by language, which misjudges short files. It then takes a
    # byte-order mark, else valid UTF-8, else Windows-1252.
    guess = from_bytes(content, steps=1, chunk_size=1, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if guess is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; name its encoding with --encoding.")
    return str(guess).removeprefix("\ufeff")
