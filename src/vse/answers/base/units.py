"""How an answer format splits an answer, and what each reply says about each part."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Final, TypeAlias

from pydantic import JsonValue

from vse.records.evidence import Sample
from vse.records.units import ClaimKind

UnitName: TypeAlias = str | None
WHOLE: Final = None
"""The name of the unit that is the whole answer."""


@dataclass(frozen=True)
class Reading:
    """What one reply says about one part."""

    value: JsonValue
    text: str
    """The same for equal values."""
    is_prose: bool = False
    """Whether other words may mean the same, which only a distance can tell."""
    currencies: frozenset[str] = frozenset()
    """The currencies that an amount may be in. `text` has only its number."""


@dataclass(frozen=True)
class ValueToFind:
    """A value of the answer under test, with all that helps to find it on a page."""

    value: JsonValue
    is_printed: bool | None = None
    """Whether it is meant to be printed there. None where the format cannot tell."""
    names: tuple[str, ...] = ()
    """What the user calls it, which the page may print beside it."""
    row: tuple[JsonValue, ...] = ()
    """The other values in its row of a list."""


@dataclass(frozen=True)
class Claim:
    """One thing that a text says about the image."""

    text: str
    """As a sentence of its own."""
    kind: ClaimKind
    start: int
    end: int
    """Offsets into the text, around the words that make the claim."""
    sentence: tuple[int, int]
    question: str
    """To be answered with yes or no by a model that looks at the image. Empty for words that are not understood."""
    denies: bool = False
    """Whether the claim is that the answer is no."""


def _no_tokens(sample: Sample) -> None:
    return None


@dataclass(frozen=True)
class AnswerPart:
    """What becomes a unit once it is judged."""

    name: UnitName
    question: str
    """What the distance model is told was asked."""
    literals: Collection[str] = ()
    """Texts that mean the same only as themselves."""
    readings: Mapping[str, Reading] = field(default_factory=dict)
    """For a part: what each reply says about it, by the reply's text."""
    tokens_in: Callable[[Sample], slice | None] = _no_tokens
    """For a part: which of a reply's tokens spell it, if that is known."""
    claim: Claim | None = None
    """For a part that is checked against the image, and not compared with other replies."""
    stated: ValueToFind | None = None

    def value_in(self, reply: str | None) -> JsonValue:
        """What a reply says about this part."""
        return reply if reply is None or self.name is WHOLE else self.readings[reply].value

    @classmethod
    def part(
        cls,
        name: str,
        question: str,
        readings: Mapping[str, Reading],
        tokens_in: Callable[[Sample], slice | None] = _no_tokens,
        stated: ValueToFind | None = None,
    ) -> "AnswerPart":
        literals = [reading.text for reading in readings.values() if not reading.is_prose]
        return cls(name, question, literals, readings, tokens_in, stated=stated)


class NoUnits(Exception):
    """An answer cannot be split. Its scores become null, and the message a warning."""


@dataclass(frozen=True, slots=True)
class UnitGrade:
    correct: bool | None
    """None leaves the unit out."""
    reference: JsonValue = None
    is_unclear: bool = False
    """Whether the reference does not fit the format, of which the user is warned."""


def kind_of_part(name: str) -> str:
    """A part's name with `[]` for any place in a list. Policies and tables treat parts of one kind alike."""
    return re.sub(r"\[\d+\]", "[]", name)
