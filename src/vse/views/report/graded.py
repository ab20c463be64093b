"""The scores of all that is graded in a run, as compact columns to draw curves from."""

import math
from array import array

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats
from vse.records.results import Row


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
            for name, column in self._columns.items():
                column.append(math.nan if (score := answer["scores"].get(name)) is None else score)

    def of(self, method: str) -> tuple[Floats, NDArray[np.bool_]]:
        """Each answer's score, NaN where it has none, and whether it is wrong."""
        return np.array(self._columns[method]), np.array(self._wrong, dtype=bool)
