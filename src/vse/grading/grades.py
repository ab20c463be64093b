"""How right each answer of a run is, however that was decided."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean

from vse.answers.base.units import WHOLE, UnitGrade, UnitName

JUDGE, LABELS = "judge", "labels"


@dataclass(frozen=True)
class Grades:
    rule: str
    description: str
    cutoff: float
    scores: dict[str, float]
    """By id, from 0 to 1. An item that could not be graded is absent."""
    warnings: tuple[str, ...] = ()
    parts: Mapping[str, Mapping[str, UnitGrade]] = field(default_factory=dict)
    """By id and name, where parts were graded. An item's score is then the share of them that are right."""
    partly_labelled: frozenset[str] = frozenset()
    """The items with a part that has no label. They may be known as wrong, but not as right."""
    misplaced_labels: str | None = None
    """Says which labels were left out for being about other answers."""

    @classmethod
    def of_parts(
        cls,
        rule: str,
        description: str,
        parts: Mapping[str, Mapping[str, UnitGrade]],
        cutoff: float | None,
        warnings: tuple[str, ...],
    ) -> "Grades":
        scores = {item_id: fmean(bool(each.correct) for each in own.values()) for item_id, own in parts.items()}
        return cls(rule, description, 1 if cutoff is None else cutoff, scores, warnings, parts)

    def is_correct(self, item_id: str, unit: UnitName = WHOLE) -> bool | None:
        """None if the unit has no grade."""
        if unit is WHOLE:
            is_right = self.scores[item_id] >= self.cutoff if item_id in self.scores else None
            return None if is_right and item_id in self.partly_labelled else is_right
        grade = self.parts.get(item_id, {}).get(unit)
        return None if grade is None else grade.correct

    def by_unit(self, item_id: str) -> dict[UnitName, float]:
        """The score, from 0 to 1, of each unit of a graded item."""
        if not self.parts:
            return {WHOLE: self.scores[item_id]}
        return {name: float(bool(grade.correct)) for name, grade in self.parts[item_id].items()}
