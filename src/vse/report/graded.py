"""The scores of every graded answer of a run, as compact columns to draw curves from."""

import math
from array import array
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from vse.meaning.judges import Floats
from vse.runs.export import Row


class GradedScores:
    def __init__(self, methods: list[str]) -> None:
        self._columns = {name: array("d") for name in methods}
        self._wrong: list[bool] = []

    def __len__(self) -> int:
        return len(self._wrong)

    def add(self, row: Row) -> None:
        for correct, scores in _answers(row):
            if correct is not None:
                self._wrong.append(not correct)
                for name, column in self._columns.items():
                    column.append(math.nan if (score := scores.get(name)) is None else score)

    def of(self, method: str) -> tuple[Floats, NDArray[np.bool_]]:
        """Each answer's score, NaN where it has none, and whether it is wrong."""
        return np.array(self._columns[method]), np.array(self._wrong, dtype=bool)


def _answers(row: Row) -> Iterator[tuple[bool | None, Mapping[str, float | None]]]:
    """What `vse eval` compares: the fields where there is a schema, or else the whole answer."""
    if row.get("fields") is None:
        yield row["correct"], row["scores"]
        return
    for field in row["fields"].values():
        yield field["correct"], {row["method"]: field["uncertainty"]}
