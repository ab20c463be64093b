"""Score answers with default settings from the stored pages, and grade each unit."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from benchmarks.detection import receipts
from benchmarks.documents.planting import KINDS
from benchmarks.documents.sets import RING, Document, documents
from vse.answers.selection import JSON_WITH_NO_SCHEMA
from vse.config.groups import PAGE
from vse.meaning.spelling import letters_and_digits
from vse.pipeline import scoring
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import batch_of
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import ANY_QUESTION, Draws
from vse.records.units import MISSING, UNCHECKED_SCORE, Unit
from vse.sources.joining import settle, signals_in

PLANTED_OF_A_KIND = 3


@dataclass(frozen=True)
class Graded:
    document: str
    unit: Unit
    is_wrong: bool
    signals: dict[str, float]
    truth: Any = None
    group: str = ""
    """The model that answered, the document's language, or the kind of the error that was planted."""

    @property
    def score(self) -> float:
        return UNCHECKED_SCORE if self.unit.uncertainty is None else self.unit.uncertainty


class NotingSignals:
    """Results do not hold the signals, which only fitting needs."""

    def __init__(self) -> None:
        self.of_unit: dict[str, dict[str, float]] = {}

    def __call__(self, unit: Unit, method: str, judgements: Any) -> None:
        self.of_unit[unit.name] = signals_in(judgements[method].findings)
        settle(unit, method, judgements)


def checked(
    document: Document, answer: Any, other: Any = None, batch: Any = None
) -> list[tuple[Unit, dict[str, float]]]:
    others = {} if other is None else {"witness": other}
    options = {"schema": document.row["schema"]} if "schema" in document.row else JSON_WITH_NO_SCHEMA
    plan = plan_from_options(options, answers_given=True, others=list(others), batch=batch or {})
    evidence = {PAGE: Draws(samples=[], observed=document.pages.model_dump(mode="json"))}
    case = Case(ANY_QUESTION, [document.path], given_answer=answer, others=others, evidence=evidence)
    case.evidence["second-reading"] = Draws(samples=[])
    with patch.object(scoring, "settle", NotingSignals()) as noted:
        (case,) = Driver(plan).process([case])
    return [(unit, noted.of_unit[unit.name]) for unit in case.result.units]


def profile(items: Iterable[Sequence[Any]]) -> Any:
    return batch_of(items, plan_from_options(JSON_WITH_NO_SCHEMA).answer_format)


def is_wrong_on_a_card(name: str, value: Any, truth: Any) -> bool:
    """By letters and digits, in any case. Of a count of pages, only the largest number counts."""
    said, true = ("" if entry is None else str(entry) for entry in (value, truth))
    if name == "pages":
        return max(map(int, re.findall(r"\d+", said)), default=None) != max(
            map(int, re.findall(r"\d+", true)), default=None
        )
    return letters_and_digits(said) != letters_and_digits(true)


def cards(split: str, *, with_witness: bool, with_batch: bool = True) -> Iterator[Graded]:
    """The ring, as a run for each model."""
    for model, witness in RING.items():
        listed = [card for card in documents("cards", split) if model in card.row["extractions"]]
        readers = [model, witness] if with_witness else [model]
        batch = profile(list(map(card.row["extractions"].get, readers)) for card in listed) if with_batch else None
        for card in listed:
            read, truth = card.row["extractions"], card.row["truth"]
            for unit, signals in checked(card, read[model], read.get(witness, "") if with_witness else None, batch):
                is_wrong = is_wrong_on_a_card(unit.name, unit.value, truth[unit.name])
                yield Graded(card.id, unit, is_wrong, signals, truth[unit.name], model)


def true_values(set_name: str, split: str | None, *, with_batch: bool = False) -> Iterator[Graded]:
    listed = list(documents(set_name, split))
    batch = profile([document.row["truth"]] for document in listed) if with_batch else None
    for document in listed:
        for unit, signals in checked(document, document.row["truth"], batch=batch):
            yield Graded(document.id, unit, False, signals, unit.value, document.row.get("language", ""))


def planted_errors(
    set_name: str, split: str | None, *, with_batch: bool = False, seed: int = 0
) -> Iterator[tuple[str, str, list[Graded]]]:
    """For each error, its document, its kind and the units that it made wrong. Each answer has one error."""
    listed = list(documents(set_name, split))
    batch = profile([document.row["truth"]] for document in listed) if with_batch else None
    for document in listed:
        for kind, plant in KINDS.items():
            chance = random.Random(f"{seed} {document.id} {kind}")
            for planted in filter(None, (plant(document.row["truth"], chance) for _ in range(PLANTED_OF_A_KIND))):
                units = [
                    entry for entry in checked(document, planted.answer, batch=batch) if planted.covers(entry[0].name)
                ]
                units = [entry for entry in units if entry[0].kind == MISSING or entry[0].value != []] or units
                yield (
                    document.id,
                    kind,
                    [Graded(document.id, unit, True, signals, group=kind) for unit, signals in units],
                )


def own_receipts(split: str) -> Iterator[Graded]:
    """The small model's stored replies, with their token probabilities."""
    with patch.object(scoring, "settle", NotingSignals()) as noted:
        for field in receipts.graded_fields(split):
            yield Graded(field.receipt, field.result, not field.is_right, noted.of_unit[field.name])
