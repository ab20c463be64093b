"""Read a table of answers that were sampled elsewhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vse.io.cells import Cells, as_list, as_question, as_shown, as_text
from vse.io.tables import SheetChoice, read_table
from vse.io.workbooks import FormattedNumber
from vse.records.errors import InputError


@dataclass(frozen=True)
class AnswerRow:
    place: str
    id: str
    question: str
    samples: list[Any]
    answer: Any


def read_answers(path: Path, encoding: str | None, sheet: SheetChoice | None = None) -> list[AnswerRow]:
    table = map(Cells, read_table(path, ("id", "question", "samples", "answer"), encoding, sheet))
    rows = [
        AnswerRow(
            place=row.place,
            id=as_text(row.take("id")) or str(number),
            question=as_question(row.need("question"), row.place),
            samples=as_list(row.need("samples")),
            answer=as_shown(cell) if isinstance(cell := row.take("answer"), FormattedNumber) else cell,
        )
        for number, row in enumerate(table, 1)
    ]
    if not rows:
        raise InputError(f"{path} has no rows.")
    return rows
