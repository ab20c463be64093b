"""A unit is what gets a score, a verdict and a label: a whole answer, a field or a claim."""

from typing import Annotated, Final, Literal

from pydantic import Field, JsonValue

from vse.records.evidence import Box, PrintedText, Record

Verdict = Literal["backed", "doubted", "unchecked"]
ClaimKind = Literal["object", "absence", "attribute", "count", "figure", "relation", "action", "text", "other"]

WHOLE_ANSWER: Final = "$"
"""The name of the one unit of an answer that has no parts."""
MISSING: Final = "missing"
"""The kind of a unit that stands for a key or a row which the answer left out."""
NEW_ROW = "[+]"
BACKED_BELOW, DOUBTED_FROM = 0.4, 0.5
"""Between these, the evidence is too mixed for either verdict."""
UNCHECKED_SCORE = 0.45
"""Where a unit that nothing could check ranks among those with a score."""


def verdict_for(doubt: float | None) -> Verdict:
    """The verdict that a doubt from 0 to 1 stands for."""
    if doubt is None or BACKED_BELOW <= doubt < DOUBTED_FROM:
        return "unchecked"
    return "backed" if doubt < BACKED_BELOW else "doubted"


def short_of_doubted(doubt: float) -> float:
    """A doubt that is not sure, kept in its order but below the doubted ones."""
    room = 0.99 * (DOUBTED_FROM - BACKED_BELOW) / (1 - BACKED_BELOW)
    return min(doubt, BACKED_BELOW + room * (doubt - BACKED_BELOW))


class Finding(Record):
    """What one source has to say about some units of an answer."""

    units: list[str] = []
    """Their names, or `items[+]` for a row that a list lacks. A source that judges one unit leaves this empty."""
    doubt: Annotated[float, Field(ge=0, le=1)] | None = None
    """From 0 for evidence that backs them to 1 for evidence against them. None if the source cannot tell."""
    is_sure: bool = True
    """False for a doubt that may be mere ignorance. It ranks the unit among the unchecked, and never doubts it."""
    signals: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    """In place of a doubt: what was seen, each with its strength. Fitted weights then give the doubt."""
    text: str
    """Why, in a plain sentence."""
    place: PrintedText | None = None
    """The printed text that the sentence is about."""
    value_at: PrintedText | None = None
    """Where the unit's own value is printed, or the text that it seems to misread."""
    suggestion: JsonValue = None
    """A better value for the first of the units."""


class Reason(Record):
    """Why a unit has its verdict."""

    source: str
    """The name of the source or the method that says so."""
    text: str
    """A plain sentence."""
    verdict: Verdict
    """What this reason alone would make of the unit."""
    page: int | None = None
    """The page that it points to, counted from 1."""
    box: Box | None = None
    """Left, top, right and bottom there, as shares of the page."""


class Rival(Record):
    """Another value for a unit."""

    value: JsonValue
    """What some samples say."""
    weight: float
    """The share of the valid samples that give this value."""


class UnitSummary(Record):
    """What ranking, grading and calibrating need of a unit."""

    name: str
    """A JSON path such as items[0].price, a claim's kind and place such as object[3], or $ for the whole answer."""
    kind: str
    """'answer', 'field', 'missing' for what the answer left out, or the kind of a claim."""
    value: JsonValue = None
    """The answer, a field's value or a claim as a sentence. Null too where only samples have this field."""
    uncertainty: float | None = None
    """Its score under the result's method. Higher is less trustworthy."""
    verdict: Verdict = "unchecked"
    """Whether the evidence backs it, speaks against it, or cannot tell."""
    support: float | None = None
    """The share of the valid samples that agree with the value."""
    scores: dict[str, float | None] = {}
    """Its score under each method."""
    unchecked_by: list[str] = []
    """The methods that have no score because they cannot judge it, as opposed to those that failed."""
    is_critical: bool = False
    """Whether the schema marks it with x-critical."""

    @property
    def has_value(self) -> bool:
        return self.value not in (None, "", [], {})

    @property
    def ranking_scores(self) -> dict[str, float | None]:
        """Its scores for comparing methods. Leaving out what a method cannot judge would flatter it."""
        return self.scores | dict.fromkeys(self.unchecked_by, UNCHECKED_SCORE)


class Unit(UnitSummary):
    """A whole answer, a field or a claim, and what is known about it."""

    reasons: list[Reason] = []
    """Those that decide its verdict come first."""
    suggestion: JsonValue = None
    """A better value, if it is doubted and a source has one."""
    rivals: list[Rival] = []
    """The other values that samples give, heaviest first."""
    source: PrintedText | None = None
    """Where the value is printed, or the text that it seems to misread."""
    span: tuple[int, int] | None = None
    """For a claim: where its words start and end in the answer, in characters."""
    sentence: tuple[int, int] | None = None
    """The same for its sentence."""
    p_wrong: float | None = None
    """With a policy: the calibrated probability that it is wrong."""
    abstain: bool | None = None
    """With a policy: whether to send it to a person."""


def needs_a_look(verdict: Verdict | None, abstain: bool | None) -> bool:
    """Whether to mark a unit for a person. A policy's decision counts where there is one."""
    return verdict == "doubted" if abstain is None else abstain


def claim_name(kind: str, place: int) -> str:
    """The name of a claim: its kind, and its place among all of the answer's claims."""
    return f"{kind}[{place}]"
