"""How strong models' answers to MM-Vet, as they were written, fare with another model's answer or the default checker.

The even items are for tuning. Whether an answer is right, and the other model's gist, are model-labelled.
"""

import argparse
from collections import defaultdict
from typing import Any

import vse
from benchmarks.common import SHARED, read_rows, save, verdict_figures
from benchmarks.detection import RESULTS
from benchmarks.detection.checker_evidence import StoredReplies
from vse.models.pool import ModelPool
from vse.records.results import Assessment

FOLDER = SHARED / "data" / "mmvet"
Row = dict[str, Any]


def rows_of(parity: str) -> list[Row]:
    """Each with the answer of the next writer, in alphabetical order, that answered the same question."""
    by_question = defaultdict(list)
    for row in sorted(read_rows(FOLDER / "by_strong_models.jsonl"), key=lambda row: row["writer"]):
        if (number := int(row["id"].rpartition("_")[2])) % 2 == (parity == "odd"):
            by_question[number].append(row)
    return [
        row | {"other": rows[(place + 1) % len(rows)] if len(rows) > 1 else None}
        for rows in by_question.values()
        for place, row in enumerate(rows)
    ]


def with_another_answer(rows: list[Row], column: str) -> list[tuple[Row, Assessment]]:
    return [
        (row, vse.check(FOLDER / row["image"], row["question"], row["answer"], others=[row["other"][column]]))
        for row in rows
        if row["other"]
    ]


def with_the_default_checker(rows: list[Row], parity: str) -> list[tuple[Row, Assessment]]:
    checker = StoredReplies(f"mmvet-{parity}", ModelPool())
    return [(row, checker.checked(FOLDER / row["image"], row["question"], row["answer"])) for row in rows]


def figures(checked: list[tuple[Row, Assessment]]) -> dict[str, Any]:
    scored = ((result.uncertainty, not row["right"], row["image"]) for row, result in checked)
    return verdict_figures(*zip(*scored, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", choices=["even", "odd"], default="odd")
    parity = parser.parse_args().items
    rows = rows_of(parity)
    results = {
        "another model's gist": figures(with_another_answer(rows, "gist")),
        "another model's answer as written": figures(with_another_answer(rows, "answer")),
        "the default checker": figures(with_the_default_checker(rows, parity)),
    }
    save(RESULTS, f"strong_answers_{parity}", results)


if __name__ == "__main__":
    main()
