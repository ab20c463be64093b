"""The result for one answer. It holds units, and only this module shows them as fields or as claims."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any, Generic, Literal, TypeVar

from pydantic import ConfigDict, JsonValue, computed_field

from vse.records.evidence import Notice, PrintedText, Record, Usage
from vse.records.units import UNCHECKED_SCORE, Reason, Rival, Unit, UnitSummary, Verdict

PartKind = Literal["field", "claim"]
Row = dict[str, Any]
"""A result, an item or one of their parts as JSON values, for an export."""
AnyUnit = TypeVar("AnyUnit", bound=UnitSummary)


class Meaning(Record):
    """A group of samples that say the same thing."""

    text: str
    """The prototype: the member that is closest to all the others."""
    weight: float
    """The share of the valid samples that are members."""
    members: list[str]
    """The samples' texts."""


class FieldResult(Record):
    """A unit that is a field. Its keys mean what the unit's do."""

    model_config = ConfigDict(from_attributes=True)

    value: JsonValue
    uncertainty: float | None
    verdict: Verdict
    reasons: list[Reason]
    suggestion: JsonValue
    support: float | None
    rivals: list[Rival]
    scores: dict[str, float | None]
    p_wrong: float | None
    abstain: bool | None
    source: PrintedText | None


class ClaimResult(Record):
    """A unit that is a claim."""

    text: str
    """The claim as a sentence of its own."""
    kind: str
    start: int
    """Where its words start in the answer, in characters."""
    end: int
    """Where they end."""
    sentence: tuple[int, int]
    uncertainty: float | None
    verdict: Verdict
    reasons: list[Reason]
    scores: dict[str, float | None]
    p_wrong: float | None
    abstain: bool | None

    @classmethod
    def of(cls, unit: Unit) -> "ClaimResult":
        start, end = unit.span or (0, 0)
        return cls.model_validate({**dict(unit), "text": unit.value, "start": start, "end": end})


@dataclass(frozen=True)
class Illustration:
    """What a notebook shows beside a result. It plays no part in whether two results are equal."""

    question: str = field(default="", compare=False)
    previews: Sequence[Any] = field(default=(), compare=False)


class ScoredAnswer(Record, Generic[AnyUnit]):
    """What ranking, grading and calibrating need of a result."""

    answer: str | None
    """The answer under test. None only when samples were scored without one."""
    method: str
    """The name of the method that is reported."""
    uncertainty: float | None
    """The score of `method`. Higher is less trustworthy. None means no score; a warning says why."""
    verdict: Verdict
    """Doubted if any unit is, backed if every unit with a value is, and otherwise unchecked."""
    answer_support: float | None
    """The share of the valid samples that mean the same as the answer."""
    scores: dict[str, float | None]
    """By method, the reported one first. With several units, each is that of the worst."""
    part_kind: PartKind | None = None
    """What the units are, where they are parts of the answer."""
    units: list[AnyUnit] = []
    """The whole answer, or each of its fields or claims."""

    @cached_property
    def parts(self) -> dict[str, AnyUnit]:
        """The units by name, unless the one unit is the whole answer."""
        return {unit.name: unit for unit in self.units} if self.part_kind else {}

    @property
    def paths(self) -> list[str]:
        """The names of the units that are fields."""
        return list(self.parts) if self.part_kind == "field" else []

    def ranking_scores(self, part: str | None) -> dict[str, float | None]:
        """Those of a part, or with None of the whole answer. What no source saw to be missing is unchecked."""
        if part is not None:
            return (
                self.parts[part].ranking_scores if part in self.parts else dict.fromkeys(self.scores, UNCHECKED_SCORE)
            )
        unchecked_by = set.intersection(*(set(unit.unchecked_by) for unit in self.units)) if self.units else set()
        return self.scores | dict.fromkeys(unchecked_by, UNCHECKED_SCORE)


class ResultSummary(ScoredAnswer[UnitSummary]):
    """A stored result, read without its reasons and its samples."""


class Assessment(ScoredAnswer[Unit]):
    """An answer, and how far to doubt it."""

    reasons: list[Reason]
    """Why it has its verdict."""
    meanings: list[Meaning]
    """Heaviest first."""
    samples: list[str]
    """The valid samples, in the order of their views."""
    samples_valid: int
    """How many of the samples are answers."""
    views_used: int
    """How many perturbed copies of the image the model looked at."""
    seconds: float
    """This item's share of the elapsed time, without the loading of models."""
    warnings: list[Notice]
    """What to know before relying on the score."""
    usage: Usage = Usage()
    """What the result cost."""
    probabilities: dict[str, float] | None = None
    """With choices: the probability of each, averaged over the views."""
    parsed: JsonValue = None
    """With a schema: the answer as data."""
    p_wrong: float | None = None
    """With a policy: the calibrated probability that the answer, or its worst unit, is wrong."""
    abstain: bool | None = None
    """With a policy: whether to send the answer, or any of its units, to a person."""
    accepted_text: str | None = None
    """For long text under a policy: the answer without the sentences that hold a rejected claim."""
    _shown: Illustration = Illustration()

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def fields(self) -> dict[str, FieldResult] | None:
        """For JSON: the units by their paths."""
        if self.part_kind != "field":
            return None
        return {unit.name: FieldResult.model_validate(unit) for unit in self.units}

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def claims(self) -> list[ClaimResult] | None:
        """For long text: the units in their order."""
        return list(map(ClaimResult.of, self.units)) if self.part_kind == "claim" else None

    def note_decisions(self) -> None:
        """Bring the views, and `accepted_text`, up to date once a policy has decided on the units."""
        for view in type(self).model_computed_fields:
            vars(self).pop(view, None)
        if self.part_kind == "claim":
            self.accepted_text = _accepted_text(self.answer or "", self.units)

    def as_row(self, labels: Sequence[Row]) -> Row:
        """As JSON values for an export, with the keys of `labels` added to the units, one each."""
        row = self.model_dump(mode="json")
        views = [*(row["fields"] or {}).values(), *(row["claims"] or ())]
        for shown, label in (*zip(row["units"], labels, strict=True), *zip(views, labels, strict=False)):
            shown.update(label)
        return {key: row[key] for key in ROW_KEYS}

    def _repr_html_(self) -> str:
        """Show the result in a notebook. Records hold no HTML, so the view is looked up by name."""
        return str(import_module("vse.views.units").notebook_html(self, self._shown))


_LEADING_KEYS = ("answer", "method", "uncertainty", "verdict", "reasons")
ROW_KEYS = tuple(dict.fromkeys([*_LEADING_KEYS, *Assessment.model_fields, *Assessment.model_computed_fields]))


def part_rows(row: Row, kind: PartKind) -> list[Row]:
    """The columns for each part of a result's row. One that has no part keeps a row of nulls."""
    if kind == "field":
        keys = ("field", *FieldResult.model_fields, "reference", "correct")
        parts = [{"field": name, **result} for name, result in (row["fields"] or {}).items()]
    else:
        keys, answer = ("claim", "words", *ClaimResult.model_fields, "correct"), row["answer"]
        parts = [
            {**claim, "claim": unit["name"], "words": answer[slice(*unit["span"])]}
            | {"sentence": answer[slice(*unit["sentence"])]}
            for unit, claim in zip(row["units"] or (), row["claims"] or (), strict=True)
        ]
    return [{key: part.get(key) for key in keys} for part in parts or [{"abstain": row["abstain"]}]]


def _accepted_text(answer: str, claims: Sequence[Unit]) -> str:
    """The answer without the sentences that hold a rejected claim. Nothing is kept of one that has no claim."""
    kept, position = [], 0
    for start, end in sorted({claim.sentence for claim in claims if claim.abstain and claim.sentence}):
        kept.append(answer[position:start])
        position = end
    pieces = [*kept, answer[position:]] if claims else []
    # The space after a sentence goes with it, and a line break stays.
    text = "".join(piece.lstrip(" \t") for piece in pieces)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()
