"""Fit the weights of the signals on the tuning splits, and write them to src/vse/sources/weights.json.

It is a logistic regression in which each set counts alike. Each weight is drawn towards a prior, which is all that a
signal has if no tuning item shows it. It keeps at least a quarter of its prior, and a strong one more.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.common import ROOT
from benchmarks.documents import replay
from benchmarks.documents.replay import Graded
from vse.sources.weights import Weights, fitted_weights

WEIGHTS_FILE = ROOT / "src" / "vse" / "sources" / "weights.json"
BACKING = {
    -2.0: "printed read-alike both-empty",
    -1.0: "labelled in-its-row adds-up valid-code sure in-pieces nearly-printed",
}
PRIORS = {
    **BACKING,
    -0.5: "own-nearer read-alike+misread-by-ocr absent+adds-up other-sign+adds-up",
    0.5: """other-accents letters-misread other-label rare-shape rare-characters rare-length often-empty often-differs
        no-usual-shape read-alike+no-usual-shape
        other-has-more other-has-less other-has-a-fragment other-empty part+unsure part+other-has-more
        other-meaning-by-ocr inside-a-word-by-ocr""",
    1.5: """rarely-empty rare-size left-over read-otherwise other-nearer only-other-has-it unsure rival-text other-field
        absent+sure other-cell+sure other-sign+sure other-row+sure""",
    2.5: """absent-by-ocr misread-by-ocr rival-instead rival-text-instead inside-a-word other-sign-by-ocr row-fails
        total-fails column-fails tax-over-net invalid-code wrong-form other-party row-read-by-other
        shared-cell swapped dates-out-of-order rival+sure""",
    3.5: """absent misread other-sign other-meaning other-column other-row doubled missing-row no-such-day left-out
        left-out-of-row""",
    5.0: "rival other-cell",
}
PULL_OF_THE_PRIOR = 0.6  # Against 1,000 units of each set.
SHARE_OF_PLANTED = 0.1
MOST_FALSE_ALARMS = {"cards": 0.085, "invoices": 0.035, "business": 0.035, "receipts": 0.085}
WIDTH_OF_UNCHECKED = 0.4  # In log-odds.

Parts = Mapping[tuple[str, str], Sequence[Graded]]
"""By the set, and by how it was checked."""


def tuning_units() -> dict[tuple[str, str], list[Graded]]:
    parts = {
        ("cards", "alone"): list(replay.cards("tune", with_witness=False)),
        ("cards", "with a witness"): list(replay.cards("tune", with_witness=True)),
        ("cards", "one by one"): list(replay.cards("tune", with_witness=True, with_batch=False)),
        ("receipts", "own"): list(replay.own_receipts("tune")),
    }
    for name, with_batch in (("invoices", False), ("invoices", True), ("business", False), ("receipts", True)):
        planted = [unit for *_, units in replay.planted_errors(name, "tune", with_batch=with_batch) for unit in units]
        parts[name, "in a run" if with_batch else "one by one"] = [
            *replay.true_values(name, "tune", with_batch=with_batch),
            *planted,
        ]
    return parts


def fit(parts: Parts) -> Weights:
    priors = {name: prior for prior, names in PRIORS.items() for name in names.split()}
    backing = [name for names in BACKING.values() for name in names.split()]
    start = Weights(bias=-1.5, backed_below=0, doubted_from=0, weights=priors, backing=backing)
    rows, wrong, counts = [], [], []
    for (name, how), units in parts.items():
        seen = [unit for unit in units if unit.signals]
        own = np.array([unit.is_wrong for unit in seen])
        share = own.mean() if name == "cards" or how == "own" else SHARE_OF_PLANTED
        total = min(1000 / sum(other == name for other, _ in parts), 2 * len(seen))
        counts += list(total * np.where(own, share / own.sum(), (1 - share) / (~own).sum()))
        # Most of the small model's values are wrong, which an intercept of their own takes up.
        rows += [
            [how == "own", 1, *(start.features(unit.signals).get(signal, 0) for signal in priors)] for unit in seen
        ]
        wrong += list(own)
    features, labels, count, prior = (
        np.array(rows),
        np.array(wrong),
        np.array(counts),
        np.array([2, start.bias, *priors.values()]),
    )

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = features @ weights, weights - prior
        value = count @ (np.logaddexp(0, odds) - labels * odds) + PULL_OF_THE_PRIOR * away @ away
        return value, features.T @ (count * (expit(odds) - labels)) + 2 * PULL_OF_THE_PRIOR * away

    bounds = [
        (None, None),
        (None, None),
        *(
            (max(value - 1.5, value / (2 if value > 2 else 4)), None) if value > 0 else (None, value / 4)
            for value in priors.values()
        ),
    ]
    _, bias, *fitted = minimize(loss, prior, jac=True, bounds=bounds).x.round(2).tolist()
    found = start.model_copy(update={"bias": bias, "weights": dict(zip(priors, fitted, strict=True))})
    lines = [
        np.quantile([found.log_odds(unit.signals) for unit in units if not unit.is_wrong], 1 - MOST_FALSE_ALARMS[name])
        for (name, _), units in parts.items()
        if name in MOST_FALSE_ALARMS
    ]
    line = round(max(*lines, bias + WIDTH_OF_UNCHECKED) + 0.01, 2)
    return found.model_copy(update={"doubted_from": line, "backed_below": round(line - WIDTH_OF_UNCHECKED, 2)})


def main() -> None:
    for _ in range(2):  # Which unit a failed sum is blamed on depends on the weights.
        WEIGHTS_FILE.write_text(fit(tuning_units()).model_dump_json(indent=1) + "\n", encoding="utf-8")
        fitted_weights.cache_clear()
    print(WEIGHTS_FILE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    main()
