"""How people's corrections are read, and put into an answer."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import JsonValue

from vse.answers.base.format import AnswerFormat, BadReply
from vse.records.errors import InputError, one_line
from vse.records.evidence import Sample
from vse.records.units import WHOLE_ANSWER


@dataclass(frozen=True, slots=True)
class Place:
    """What an answer has under a name."""

    value: JsonValue
    """For a row that a list lacks: the length of the list."""
    rows: tuple[str, ...] = ()
    """The names of the rows of lists that it is, or is in, the innermost last."""
    beside: dict[str, JsonValue] = field(default_factory=dict)
    """The other values of the innermost row."""
    is_new_row: bool = False


@dataclass(frozen=True, slots=True)
class Edit:
    """A person's change to an answer. Names are those of the answer as it was, whatever the other edits do."""

    name: str
    value: JsonValue = None
    is_removal: bool = False
    sentence: tuple[int, int] | None = None
    """For a claim: where its sentence is in the answer."""


class Corrector:
    """Corrects one answer. This one suits any text, whole or by the sentence."""

    def __init__(self, answer_format: AnswerFormat, answer: str) -> None:
        self._format, self._answer = answer_format, answer

    def place(self, name: str) -> Place | None:
        """What the answer has under a name, which need not be that of a unit. None if only its units can tell."""
        return Place(self._answer) if name == WHOLE_ANSWER else None

    def columns(self, table: str) -> list[str]:
        """The keys of a new row for one of the answer's lists. Empty if its rows are plain values."""
        return []

    def is_critical(self, name: str) -> bool:
        """Whether the user has marked what has this name, or something in it, as critical."""
        return False

    def read(self, name: str, typed: JsonValue) -> JsonValue:
        """The value that a person means by what they typed. Raises `InputError` if the format does not allow it."""
        text = typed.strip() if isinstance(typed, str) else json.dumps(typed, ensure_ascii=False)
        if typed is None or not text:
            raise InputError("The correction is empty.")
        try:
            return self._format.read(Sample(text=text), "").text
        except BadReply as problem:
            raise InputError(f"That cannot be the answer: {one_line(problem).removeprefix('the reply ')}.") from None

    def apply(self, edits: Sequence[Edit]) -> tuple[JsonValue, dict[str, str] | None]:
        """The answer with the edits and, if it is data, the name that each of its values had before."""
        if whole := [edit for edit in edits if edit.name == WHOLE_ANSWER]:
            return whole[-1].value, None
        # Of several edits to one sentence, the last counts.
        by_sentence, text = {edit.sentence: edit for edit in edits if edit.sentence}, self._answer
        for start, end in sorted(by_sentence, reverse=True):
            edit = by_sentence[start, end]
            text = text[:start] + (text[end:].lstrip(" \t") if edit.is_removal else f"{edit.value}{text[end:]}")
        return text.strip() if by_sentence else text, None
