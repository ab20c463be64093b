"""Read a list of choices, as users write one."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from numbers import Real

from vse.records.errors import InputError, one_line
from vse.system.user_text import parse_list

MAX_CHOICES = 2000
MAX_CHOICE_CHARACTERS = 1000
_SEPARATORS = "\t|;,"
_STARTS_AS_DATA = re.compile(r"""\[\s*["'“‘\[{]|\{\s*["'“‘]""")
_NEXT_COLUMN = re.compile(r"\t|[,;|]\S")
_HEADER = re.compile(r'"?(?:(?:class|label|choice|option|answer)(?:e?s|[ _]?names?)?|categor(?:y|ies)|.*:)"?', re.I)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")


def split_choices(written: str) -> list[object]:
    """From a JSON or Python list, or from texts between line ends or else the first of tab | ; , that is there."""
    text = written.strip()
    if len(text) <= MAX_CHOICES * MAX_CHOICE_CHARACTERS and (listed := parse_list(text)) is not None:
        return listed
    if _STARTS_AS_DATA.match(text):
        raise InputError(f'The choices {one_line(text, 40)} are not a list such as ["cat", "dog"].')
    # A spreadsheet pads each line with separators, out to its widest row.
    lines = [bare for line in text.splitlines() if (bare := line.strip(_SEPARATORS + " \xa0"))]
    if len(lines) != 1:
        _check_lines(lines)
        return [line[1:-1].replace('""', '"') if re.fullmatch('".*"', line) else line for line in lines]
    unquoted = re.sub(r'"[^"]*"', "", lines[0])
    separator = next((mark for mark in _SEPARATORS if mark in unquoted), ",")
    try:
        return list(next(csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    except csv.Error as error:
        raise InputError(f"Cannot read the choices: {error}.") from None


def _check_lines(lines: Sequence[str]) -> None:
    advice = 'Give one choice on each line, or a JSON list such as ["cat", "dog"].'
    for line in lines:
        if line.startswith(("# ", "//", "```", "sep=")) or _STARTS_AS_DATA.match(line) or re.fullmatch('"[^"]*', line):
            raise InputError(f"The line {one_line(line, 40)!r} does not look like a choice. {advice}")
    if len(lines) > 2 and _HEADER.fullmatch(lines[0]):
        raise InputError(
            f"The first line, {one_line(lines[0], 40)!r}, looks like a header. Remove it or, if it is a choice, "
            'give a JSON list such as ["cat", "dog"].'
        )
    if lines and all(_NEXT_COLUMN.search(re.sub(r'"[^"]*"', "x", line)) for line in lines):
        raise InputError(f"The choices look like a table with several columns. {advice}")


def check_choices(given: object) -> list[str]:
    """The distinct choices, in their order."""
    listed = split_choices(given) if isinstance(given, str) else given
    if isinstance(listed, bytes | Mapping | os.PathLike) or not isinstance(listed, Iterable):
        raise InputError(f"The choices must be a list of texts, not {type(given).__name__}.")
    choices: dict[str, None] = {}
    for text in filter(None, map(choice_text, listed)):
        choices[text] = None
        if len(choices) > MAX_CHOICES or len(text) > MAX_CHOICE_CHARACTERS:
            raise InputError(f"The limit is {MAX_CHOICES:,} choices of {MAX_CHOICE_CHARACTERS:,} characters each.")
        if _CONTROL.search(text):
            raise InputError("The choices are not plain text; save them with one on each line.")
    if len(choices) < 2:
        raise InputError(f"Give at least two different choices, such as cat,dog, not {one_line(list(choices), 80)}.")
    # A set's order changes from one process to the next, and the prompt would with it.
    return sorted(choices) if isinstance(listed, set | frozenset) else list(choices)


def choice_text(given: object) -> str:
    """Empty for an empty cell."""
    value = given.value if isinstance(given, Enum) else given
    if not isinstance(value, str | Real | None):
        raise InputError(f"A choice must be text, not {type(value).__name__}.")
    text = "" if value is None or value != value else str(value)  # NaN is how pandas says "empty".
    return " ".join(text.encode(errors="replace").decode().split())
