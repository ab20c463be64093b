"""Gather the default model's replies to the scanned receipts, which `benchmarks.documents.measure` replays."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.common import SHARED
from benchmarks.detection.evidence import Stored, read_stored, write_stored
from benchmarks.documents.sets import documents
from vse.config.groups import PAGE
from vse.io.load import load_data
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import ANSWER, Draws, Item
from vse.records.units import Unit

FIELDS = ("company", "date", "address", "total")
SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in FIELDS}, "required": list(FIELDS)}
OPTIONS = {"schema": SCHEMA, "max_side": 1536, "max_tokens": 300, "ocr": True}


@dataclass(frozen=True)
class Graded:
    receipt: str
    name: str
    result: Unit
    is_right: bool


def receipts(split: str) -> list[Item]:
    return [item for item in load_data(SHARED / "data" / "receipts").items if item.extra["split"] == split]


def gather(split: str, limit: int | None) -> None:
    stored, driver = read_stored(f"receipts-{split}"), Driver(plan_from_options(OPTIONS))
    for item in receipts(split)[:limit]:
        before = stored.get(item.id) or Stored(id=item.id, evidence={}, comparisons={})
        if ANSWER not in before.evidence:
            (case,) = driver.process([before.as_case(item)])
            del case.evidence[PAGE]
            stored[item.id] = Stored(id=item.id, evidence=case.evidence, comparisons={})
            write_stored(f"receipts-{split}", stored)
            print(item.id, f"{case.seconds:.1f} s", case.error or "", flush=True)


def graded_fields(split: str) -> Iterator[Graded]:
    driver, stored = Driver(plan_from_options(OPTIONS)), read_stored(f"receipts-{split}")
    pages = {document.id: document for document in documents("receipts", split)}
    for item in receipts(split):
        if item.id in stored and (answer := (case := stored[item.id].as_case(item)).answer) and answer.valid:
            case.evidence[PAGE] = Draws(samples=[], observed=pages[item.id].pages.model_dump(mode="json"))
            fields = driver.score(case, driver.plan.methods).parts
            grades = driver.plan.answer_format.grade(item, answer.text)
            yield from (Graded(item.id, name, fields[name], grade.correct) for name, grade in grades.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--limit", type=int, help="Gather only for the first so many receipts.")
    arguments = parser.parse_args()
    gather(arguments.split, arguments.limit)


if __name__ == "__main__":
    main()
