"""A fixed set of answers: how users write one, and which of them a reply is."""

import csv
import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from vse.errors import InputError

MAX_CHOICES = 2000
MAX_CHOICE_CHARACTERS = 1000
# Hosted models can be held only to a JSON object, so they give their choice under this key.
CHOICE_KEY = "answer"


def split_choices(written: str) -> list[str]:
    """From a JSON list, or from texts between line ends or else the first of | ; , and tab that is there."""
    with suppress(ValueError, RecursionError):
        if isinstance(listed := json.loads(written), list):
            return listed
    lines = [line for line in written.splitlines() if line.strip()]
    if len(lines) != 1:
        return [re.sub(r'^"(.*)"$', r"\1", line.strip()) for line in lines]
    separator = next((mark for mark in "\t|;" if mark in lines[0]), ",")
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"Cannot read the choices: {error}.") from None


def check_choices(given: object) -> list[str]:
    """The distinct choices, in their order."""
    listed = split_choices(given) if isinstance(given, str) else given
    if isinstance(listed, bytes | dict | os.PathLike) or not isinstance(listed, Iterable):
        raise InputError(f"The choices must be a list of texts, not {type(given).__name__}.")
    choices: dict[str, None] = {}
    for each in listed:
        if not isinstance(each, str | int | float | None):
            raise InputError(f"A choice must be text, not {type(each).__name__}.")
        if text := " ".join(str("" if each is None else each).encode(errors="replace").decode().split()):
            choices[text] = None
        if len(choices) > MAX_CHOICES or len(text) > MAX_CHOICE_CHARACTERS:
            raise InputError(f"The limit is {MAX_CHOICES:,} choices of {MAX_CHOICE_CHARACTERS:,} characters each.")
    if len(choices) < 2:
        raise InputError(f"Give at least two different choices, such as cat,dog, not {list(choices)}.")
    return list(choices)


def choices_prompt(question: str, choices: Sequence[str]) -> str:
    """The line that shows the model its options, unless the question already lists them by letter."""
    if set(choices) <= set(_listed_options(question)):
        return ""
    separator = "; " if any("," in choice for choice in choices) else ", "
    return f"Choose one of: {separator.join(choices)}."


def pick_choice(reply: str, choices: Sequence[str], question: str = "") -> str | None:
    """The one choice that the reply is, whatever its case and wrapping. Never one that it merely contains."""
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        reply = str(json.loads(reply)[CHOICE_KEY])
    for form in (str.strip, _unwrapped, _loose):
        if len(found := [choice for choice in choices if form(choice) == form(reply)]) == 1:
            return found[0]
    letters = re.findall(r"^\(?([A-Z])(?:\)|[.:] )", _unwrapped(reply))
    letters = letters or [letter for letter, text in _listed_options(question).items() if _loose(text) == _loose(reply)]
    return letters[0] if len(letters) == 1 and letters[0] in choices else None


def _listed_options(question: str) -> dict[str, str]:
    return dict(re.findall(r"^\(?([A-Z])[.)] (.*)", question, re.MULTILINE))


def _unwrapped(text: str) -> str:
    text = re.sub(r"(?i)^(?:the )?answer(?: is)?:? ", "", " ".join(text.split()))
    return text.lstrip("\"'`*“‘ ").rstrip("\"'`*”’.! ") or text


def _loose(text: str) -> str:
    return _unwrapped(text).casefold()
