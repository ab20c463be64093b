"""All that is graded in a run: its units, and their scores as compact columns to draw curves from."""

import math
from array import array

import numpy as np
from numpy.typing import NDArray

from vse.evaluation.grades import Grades
from vse.records.arrays import Floats
from vse.records.results import Row
from vse.records.units import MISSING, UNCHECKED_SCORE, Reason, Unit

_UNSEEN = Reason(source="grading", text="No source saw that this is missing.", verdict="unchecked")


def add_unseen_omissions(row: Row, grades: Grades) -> None:
    """Give a row a unit for each graded part that its answer lacks, so that cards count what the table counts."""
    known = {unit["name"] for unit in row["units"] or ()}
    for name, grade in grades.parts.get(row["id"], {}).items():
        if name not in known and grade.correct is not None:
            unit = Unit(name=name, kind=MISSING, reasons=[_UNSEEN], unchecked_by=list(row["scores"] or ()))
            row["units"].append(unit.model_dump() | {"reference": grade.reference, "correct": grade.correct})


class GradedScores:
    def __init__(self, methods: list[str]) -> None:
        self._columns = {name: array("d") for name in methods}
        self._wrong: list[bool] = []

    def __len__(self) -> int:
        return len(self._wrong)

    def add(self, answer: Row) -> None:
        """Takes an item's row, or one of its fields."""
        if answer["correct"] is not None:
            self._wrong.append(not answer["correct"])
            units = answer.get("units") or [answer]
            unchecked_by = set.intersection(*(set(unit.get("unchecked_by", ())) for unit in units))
            scores = answer["scores"] | dict.fromkeys(unchecked_by, UNCHECKED_SCORE)  # As the table ranks them.
            for name, column in self._columns.items():
                column.append(math.nan if (score := scores.get(name)) is None else score)

    def of(self, method: str) -> tuple[Floats, NDArray[np.bool_]]:
        """Each answer's score, NaN where it has none, and whether it is wrong."""
        return np.array(self._columns[method]), np.array(self._wrong, dtype=bool)
