"""How well extracted fields are checked with default settings, beside VerifyDoc if that is installed.

Each set is measured with the weights as they ship, and with weights that were fitted without that set.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from benchmarks.common import auroc_with_interval, save, share
from benchmarks.documents import RESULTS, fit, peer, replay
from benchmarks.documents.replay import Graded
from benchmarks.documents.sets import RING, documents
from vse.records.units import BACKED_BELOW, DOUBTED_FROM
from vse.sources.weights import Weights, fitted_weights


def share_of(units: Sequence[Graded], is_it: Callable[[Graded], bool]) -> dict[str, Any]:
    return share(list(map(is_it, units)), [unit.document for unit in units])


def figures(units: Sequence[Graded]) -> dict[str, Any]:
    right, wrong = ([unit for unit in units if unit.is_wrong == side] for side in (False, True))
    found = {
        "right, doubted": share_of(right, lambda unit: unit.score >= DOUBTED_FROM),
        "right, backed": share_of(right, lambda unit: unit.score < BACKED_BELOW),
    }
    if wrong:
        found["wrong, doubted"] = share_of(wrong, lambda unit: unit.score >= DOUBTED_FROM)
        found |= auroc_with_interval(*zip(*((unit.score, unit.is_wrong, unit.document) for unit in units), strict=True))
    return found


def on_cards() -> dict[str, Any]:
    alone, witnessed = (list(replay.cards("test", with_witness=side)) for side in (False, True))
    mended = [
        replace(unit, is_wrong=replay.is_wrong_on_a_card(unit.unit.name, suggestion, unit.truth))
        if (suggestion := unit.unit.suggestion) is not None
        else unit
        for unit in witnessed
    ]

    def wrong_by_model(units: list[Graded]) -> dict[str, int]:
        return {model: sum(unit.is_wrong for unit in units if unit.group == model) for model in RING}

    return {
        "no model": figures(alone),
        "one other reading": figures(witnessed),
        "one other reading, no batch": figures(list(replay.cards("test", with_witness=True, with_batch=False))),
        "no model, no batch": figures(list(replay.cards("test", with_witness=False, with_batch=False))),
        "wrong values": {"as read": wrong_by_model(witnessed), "with the suggestions": wrong_by_model(mended)},
    }


def on_true_values(name: str, split: str | None, *, with_batch: bool = False) -> dict[str, Any]:
    """What is doubted though the truth lacks it, such as a row that was not asked for, is a false alarm too."""
    units = replay.true_values(name, split, with_batch=with_batch)
    caught, places = defaultdict(list), defaultdict(list)
    for document, kind, wrong in replay.planted_errors(name, split, with_batch=with_batch, seed=1):
        caught[kind].append(any(unit.score >= DOUBTED_FROM for unit in wrong))
        places[kind].append(document)
    planted = {kind: share(caught[kind], places[kind]) for kind in caught}
    mean = round(float(np.mean([found["share"] for found in planted.values()])), 3)
    return figures([unit for unit in units if unit.unit.has_value or unit.score >= DOUBTED_FROM]) | {
        "planted": planted,
        "planted, mean": mean,
    }


def found_with_a_box() -> dict[str, Any]:
    """Of the true texts and numbers. A box counts if the value is printed there, give or take OCR's slips."""
    groups = defaultdict(list)
    for name in ("invoices", "business", "cards"):
        for unit in replay.true_values(name, None):
            if unit.unit.has_value and not isinstance(unit.unit.value, bool):
                for group in {name, f"{name} {unit.group}".strip()}:
                    groups[group].append(unit)
    return {group: share_of(groups[group], _is_found) for group in sorted(groups)}


def _is_found(unit: Graded) -> bool:
    return unit.unit.source is not None and not unit.signals.keys() & {"misread", "inside-a-word", "other-row"}


def with_verifydoc() -> dict[str, Any]:
    verifydoc, cards, found = peer.VerifyDoc(), {card.id: card for card in documents("cards", "test")}, {}
    ours = list(replay.cards("test", with_witness=False))
    for title, with_witness in (("cards, no model", False), ("cards, one other reading", True)):
        theirs = []
        for (model, card), units in groupby(ours, key=lambda unit: (unit.group, unit.document)):
            answers = [cards[card].row["extractions"][name] for name in (model, RING[model])][: 1 + with_witness]
            theirs += peer.as_the_peer_has_them(units, verifydoc.check(cards[card], answers)["doubts"])
        found[title] = figures(theirs)
    for name, split in (("invoices", None), ("business", "test")):
        listed, theirs = {document.id: document for document in documents(name, split)}, []
        for key, units in groupby(replay.true_values(name, split), key=lambda unit: unit.document):
            doubts = verifydoc.check(listed[key], [listed[key].row["truth"]])["doubts"]
            theirs += peer.as_the_peer_has_them((unit for unit in units if unit.unit.has_value), doubts)
        found[name] = figures(theirs)
    return found


@contextmanager
def using(weights: Weights) -> Iterator[None]:
    shipped = fitted_weights()
    before = dict(shipped)
    vars(shipped).update(weights)
    try:
        yield
    finally:
        vars(shipped).update(before)


def main() -> None:
    measures = {
        "cards": on_cards,
        "invoices": lambda: {
            "one by one": on_true_values("invoices", None),
            "in a run": on_true_values("invoices", None, with_batch=True),
        },
        "business": lambda: on_true_values("business", "test"),
        "receipts": lambda: {
            "own answers": figures(list(replay.own_receipts("test"))),
            "true values": on_true_values("receipts", "test", with_batch=True),
        },
    }
    tuning, results = fit.tuning_units(), {}
    for name, measure in measures.items():
        results[name] = {"as shipped": measure()}
        with using(fit.fit({key: units for key, units in tuning.items() if key[0] != name})):
            results[name]["left out of the fit"] = measure()
    results["found with a box"] = found_with_a_box()
    save(RESULTS, "fields", results | ({"VerifyDoc 0.10.0": with_verifydoc()} if peer.PYTHON.exists() else {}))


if __name__ == "__main__":
    main()
