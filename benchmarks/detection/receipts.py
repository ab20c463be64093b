"""Scanned receipts: how well each score finds the fields that the default model reads wrongly.

With --gather it asks the model for the replies that are not stored. Otherwise it replays those on the pages.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.common import SHARED, mean_with_interval, save
from benchmarks.detection import RESULTS
from benchmarks.detection.evidence import Stored, read_stored, write_stored
from benchmarks.documents.sets import documents
from vse.config.groups import PAGE
from vse.evaluation.comparison import Outcome, compare
from vse.io.load import load_data
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.policy.fitting import choose
from vse.policy.labels import LabelledUnit
from vse.records.evidence import ANSWER, Draws, Item, Sample
from vse.records.units import UNCHECKED_SCORE, Unit
from vse.store.contents import random_order

FIELDS = ("company", "date", "address", "total")
SCHEMA = {"type": "object", "properties": {name: {"type": "string"} for name in FIELDS}, "required": list(FIELDS)}
OPTIONS = {"schema": SCHEMA, "max_side": 1536, "max_tokens": 300, "ocr": True}
ERROR_RATES, CONFIDENCE = (0.2, 0.3), 0.9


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


def graded_fields(split: str, *, as_given: bool = False) -> Iterator[Graded]:
    """Given, the same answers come with no token probabilities, and only the page checks them."""
    options = {"method": "on-page"} if as_given else {"methods": "max-prob,avg-entropy"}
    driver, stored = (
        Driver(plan_from_options(OPTIONS | options, answers_given=as_given)),
        read_stored(f"receipts-{split}"),
    )
    pages = {document.id: document for document in documents("receipts", split)}
    for item in receipts(split):
        if item.id in stored and (answer := (case := stored[item.id].as_case(item)).answer) and answer.valid:
            case.evidence[PAGE] = Draws(samples=[], observed=pages[item.id].pages.model_dump(mode="json"))
            if as_given:
                case.evidence[ANSWER] = Draws(samples=[Sample(text=answer.text)], constrained=True)
            fields, grades = (
                driver.score(case, driver.plan.methods).parts,
                driver.plan.answer_format.grade(item, answer.text),
            )
            yield from (Graded(item.id, name, _ranked(fields[name]), each.correct) for name, each in grades.items())


def _ranked(unit: Unit) -> Unit:
    """With the scores by which `vse eval` ranks it, where what a method cannot check counts as unchecked."""
    uncertainty = UNCHECKED_SCORE if unit.uncertainty is None else unit.uncertainty
    return unit.model_copy(update={"scores": unit.ranking_scores, "uncertainty": uncertainty})


def figures(fields: list[Graded], method: str, baseline: str) -> dict[str, Any]:
    parts = {"all": fields, "without addresses": [each for each in fields if each.name != "address"]}
    parts |= {name: [each for each in fields if each.name == name] for name in FIELDS}
    return {
        "fields": {name: _compared(own, baseline) for name, own in parts.items()},
        "right_values_with_a_source": mean_with_interval(
            [bool(each.result.source) for each in fields if each.is_right]
        ),
        "marked_as_doubtful": {
            kind: mean_with_interval([each.result.uncertainty >= 0.5 for each in fields if each.is_right == is_right])
            for kind, is_right in (("right", True), ("wrong", False))
        },
        "accepted": {
            name: {rate: _accepted(fields, name, rate) for rate in ERROR_RATES} for name in (method, baseline)
        },
    }


def _compared(fields: list[Graded], baseline: str) -> dict[str, Any]:
    outcomes = [Outcome(each.receipt, each.is_right, each.is_right, each.result.scores, {}) for each in fields]
    kept = {"n": True, "right": True, "methods": {"__all__": {"auroc", "ci", "difference", "missing"}}}
    return compare(outcomes, baseline).model_dump(include=kept)


def _accepted(fields: list[Graded], method: str, max_error: float) -> dict[str, Any]:
    """What `vse calibrate` would fit on these labels."""
    places = {receipt: place for place, receipt in enumerate(random_order({each.receipt for each in fields}))}
    units = [
        LabelledUnit(each.receipt, each.receipt, each.result.scores, not each.is_right, each.name)
        for each in sorted(fields, key=lambda each: places[each.receipt])
    ]
    fit = choose(units, [method], max_error, CONFIDENCE)
    accepted = [fit.threshold is not None and each.scores[method] <= fit.threshold for each in units]
    wrong = sum(each.wrong for each, is_accepted in zip(units, accepted, strict=True) if is_accepted)
    return {
        "share": round(sum(accepted) / len(units), 3),
        "fields": sum(accepted),
        "wrong": wrong,
        "lowest_supported_error": fit.trial.lowest_error(CONFIDENCE),
        "share_in_hindsight": _share_in_hindsight(fields, method, max_error),
    }


def _share_in_hindsight(fields: list[Graded], method: str, max_error: float) -> float:
    """Under the best threshold for these very fields, which guarantees nothing."""
    scores = np.array([each.result.scores[method] for each in fields])
    is_wrong = np.array([not each.is_right for each in fields])
    shares = [np.mean(scores <= each) for each in set(scores) if is_wrong[scores <= each].mean() <= max_error]
    return round(float(max(shares, default=0)), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    parser.add_argument("--gather", action="store_true")
    parser.add_argument("--limit", type=int, help="Gather only for the first so many receipts.")
    arguments = parser.parse_args()
    if arguments.gather:
        gather(arguments.split, arguments.limit)
    own, given = (list(graded_fields(arguments.split, as_given=each)) for each in (False, True))
    results = {
        "options": OPTIONS,
        "receipts": sum(ANSWER in each.evidence for each in read_stored(f"receipts-{arguments.split}").values()),
        "answered": len({each.receipt for each in own}),
        "own_answers": figures(own, "page-check", "max-prob"),
        "given_answers": figures(given, "on-page", "on-page"),
    }
    save(RESULTS, f"receipts_{arguments.split}", results)


if __name__ == "__main__":
    main()
