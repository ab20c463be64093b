"""Which of the choices a reply is."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from vse.core.json_values import parse_json

# Hosted models can be held only to a JSON object, so they give their choice under this key.
CHOICE_KEY = "answer"


def pick_choice(reply: str, choices: Sequence[str], question: str = "") -> str | None:
    """The one choice that the reply is, whatever its case and wrapping. Never one that it merely contains."""
    with suppress(ValueError):
        if isinstance(wrapper := parse_json(reply), dict) and isinstance(wrapper.get(CHOICE_KEY), str | int | float):
            reply = str(wrapper[CHOICE_KEY])
    for form in (str.strip, _unwrapped, _loose):
        said = form(reply)
        if len(found := [choice for choice in choices if form(choice) == said]) == 1:
            return found[0]
    letters = [letter for letter, text in lettered_options(question).items() if _loose(text) == said]
    letters = letters or re.findall(r"^\(?([A-Z])(?:\)|[.:] )", _unwrapped(reply))
    return letters[0] if len(letters) == 1 and letters[0] in choices else None


def lettered_options(question: str) -> dict[str, str]:
    """The options that a question lists as `A. cat`, by their letters."""
    return dict(re.findall(r"^\(?([A-Z])[.)] (.*)", question, re.MULTILINE))


def _unwrapped(text: str) -> str:
    text = re.sub(r"(?i)^(?:the )?answer(?: is)?:? ", "", " ".join(text.split()))
    return text.lstrip("\"'`*“‘ ").rstrip("\"'`*”’.! ") or text


def _loose(text: str) -> str:
    return unicodedata.normalize("NFC", _unwrapped(text)).casefold()
