"""How an answer format splits an answer, and what each reply says about each part."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Final, TypeAlias

from pydantic import JsonValue

from vse.meaning.money import currencies_named
from vse.records.evidence import Sample
from vse.records.units import WHOLE_ANSWER, ClaimKind

UnitName: TypeAlias = str | None
WHOLE: Final = None
"""The name of the unit that is the whole answer."""
_STANDS_FOR_NOTHING = re.compile(r"[\W_]*(?:n/a|none|null|unknown|not (?:found|available|specified))?[\W_]*", re.I)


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


@dataclass(frozen=True, slots=True)
class ValueToFind:
    """A value of the answer under test, with all that helps to find it on a page."""

    value: JsonValue
    name: str = WHOLE_ANSWER
    """That of its unit."""
    is_printed: bool | None = None
    """Whether it is meant to be printed there. None where the format cannot tell."""
    names: tuple[str, ...] = ()
    """What the user calls it, which the page may print beside it."""
    expected_kind: str | None = None
    """'number', 'date', 'text', 'category' or 'list', as far as a schema tells."""
    table: str | None = None
    """The name of the list that it is in."""
    row: int = 0
    column: str = ""
    """Its path within that row."""
    is_in_answer: bool = True
    """False for a key that only the schema or another reply has."""
    is_in_other_row: bool = False
    """Whether its whole row is one that only another reply has."""
    is_critical: bool = False
    columns: tuple["ValueToFind", ...] = ()
    """For an empty list: what the schema says that its rows hold."""

    @property
    def has_value(self) -> bool:
        value = self.value
        if isinstance(value, str):
            return len(value) > 20 or not _STANDS_FOR_NOTHING.fullmatch(value) or bool(currencies_named(value))
        return value not in (None, [], {})


@dataclass(frozen=True)
class Constrained:
    """Whether some units keep to the schema, or to one of the user's rules."""

    units: list[str]
    holds: bool | None
    text: str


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
    return re.sub(r"\[(\+?)\d+\]", r"[\1]", name) if "[" in name else name
