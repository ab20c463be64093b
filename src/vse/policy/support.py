"""Find what no sample supports. A policy never accepts that, since some methods give it a score of 0."""

from collections.abc import Mapping
from typing import Protocol

from vse.answers.base.units import WHOLE, UnitName

WITNESS_METHODS = ("witness", "cascade-witness")
WITNESS_AGREES_BELOW = 0.5


class SupportedField(Protocol):
    support: float | None
    scores: dict[str, float | None]


class SupportedResult(Protocol):
    answer_support: float | None
    scores: dict[str, float | None]

    @property
    def fields(self) -> Mapping[str, SupportedField] | None: ...


def unsupported_units(result: SupportedResult) -> set[UnitName]:
    """The units that have samples, none of which agrees. A whole answer is one if any of its fields is."""
    if not result.fields:
        return {WHOLE} if _lacks_support(result.answer_support, result.scores) else set()
    names = {name for name, field in result.fields.items() if _lacks_support(field.support, field.scores)}
    return {WHOLE, *names} if names else set()


def _lacks_support(support: float | None, scores: Mapping[str, float | None]) -> bool:
    # Support counts only the first witness's replies, and another witness may agree.
    doubts = (score for name, score in scores.items() if name.partition(":")[0] in WITNESS_METHODS)
    return support == 0 and not any(doubt is not None and doubt < WITNESS_AGREES_BELOW for doubt in doubts)
