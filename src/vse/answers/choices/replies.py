"""Which of the choices a reply is."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

from vse.records.json_values import json_in, parse_json

# Most servers can be held only to a JSON object, so they give their choice under this key.
CHOICE_KEY = "answer"
_LEAD_IN = re.compile(
    r"(?:(?:so|thus|therefore|i think|based on the \w+),? )?(?:the |my )?(?:(?:correct|best|right|final) )?"
    r"(?:answer|option|choice)(?: is:?| would be| ?:| -)? (?:option )?",
    re.IGNORECASE,
)
_LETTER = re.compile(r"[(\[]?([A-Z])(?:[)\]]|[.:] | - )")
_ANOTHER_LETTER = re.compile(r"(?:\b(?:or|and)|[,/]) ?\(?[A-Z](?:[).]|$)|\([A-Z]\)")


def pick_choice(reply: str, choices: Sequence[str], question: str = "") -> str | None:
    """The one choice that the reply is, whatever its case and wrapping. Never one that it merely contains."""
    with suppress(ValueError):
        wrapper = parse_json(json_in(reply))
        if isinstance(wrapper, dict) and isinstance(wrapper.get(CHOICE_KEY), str | int | float):
            reply = str(wrapper[CHOICE_KEY])
    if (choice := _as_a_whole(reply, choices, question)) is not None:
        return choice
    # A line of its own may give the answer, with the reasons before or after it.
    lines = [line for line in map(_without_emphasis, reply.splitlines()) if line]
    stated = {_as_a_whole(line, choices, question) for line in lines if _LEAD_IN.match(line)}
    return stated.pop() if len(stated) == 1 else None


def _as_a_whole(reply: str, choices: Sequence[str], question: str) -> str | None:
    for form in (str.strip, _unwrapped, _loose):
        said = form(reply)
        if len(found := [choice for choice in choices if form(choice) == said]) == 1:
            return found[0]
    letters = [letter for letter, text in lettered_options(question).items() if _loose(text) == said]
    if not letters and (opening := _LETTER.match(text := _unwrapped(reply))):
        letters = [] if _ANOTHER_LETTER.search(text, opening.end()) else [opening[1]]
    return letters[0] if len(letters) == 1 and letters[0] in choices else None


def lettered_options(question: str) -> dict[str, str]:
    """The options that a question lists as `A. cat`, by their letters."""
    return dict(re.findall(r"^\(?([A-Z])[.)] (.*)", question, re.MULTILINE))


def _unwrapped(text: str) -> str:
    text = _without_emphasis(text) or " ".join(text.split())
    text = text[lead_in.end() :] if (lead_in := _LEAD_IN.match(text)) else text
    text = re.sub(r"^\$*\\boxed\{(?:\\text\{)?([^{}]*)\}+\$*", r"\1", text)
    return text.lstrip("\"'`*“‘ ").rstrip("\"'`*”’.! ") or text


def _without_emphasis(text: str) -> str:
    return " ".join(re.sub(r"\*\*|^#+ ", "", text).split())


def _loose(text: str) -> str:
    return unicodedata.normalize("NFC", _unwrapped(text)).casefold()
