"""What a stronger, an equal and a weaker witness gain, among 26 large models on MMBench's multiple-choice questions.

Each model's recorded probabilities for the options stand in for its replies. Weights are learnt as `vse calibrate`
learns them, from the first questions in a random order, and every figure is taken on the questions after those.
"""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, softmax

from benchmarks.common import SHARED, save
from benchmarks.detection import RESULTS
from vse.policy.fitting import IMAGES_TO_WEIGH, choose
from vse.policy.labels import LabelledUnit
from vse.records.arrays import Floats
from vse.sources.witness import OWN_DOUBT, OWN_WEIGHT
from vse.stats.metrics import bootstrap, interval

LABEL_COUNTS = (200, 1000)
RESAMPLES = 200
# By how many points the witness is more accurate than the model that answers.
GROUPS = {"stronger": (8, 100), "equal": (-3, 3), "weaker": (-15, -8), "much weaker": (-100, -15)}


def scores_of(answering: Floats, witness: Floats) -> dict[str, Floats]:
    """Those of cross-check and its parts, from each model's probabilities for the options."""
    own = 1 - np.exp(-entr(answering).sum(axis=1))
    doubt = 1 - witness[np.arange(len(witness)), answering.argmax(axis=1)]
    return {"cross-check": OWN_WEIGHT * own + (1 - OWN_WEIGHT) * doubt, OWN_DOUBT: own, "witness": doubt}


def learnt(scores: Mapping[str, Floats], wrong: NDArray[np.bool_], labels: int) -> Floats:
    units = [
        LabelledUnit(str(number), str(number), {name: each[number] for name, each in scores.items()}, wrong[number])
        for number in range(labels)
    ]
    weights = choose(units, list(scores), 0.1, 0.9, IMAGES_TO_WEIGH).weights
    return sum(weight * scores[name] for name, weight in weights.items())


def gains(answering: Floats, witness: Floats, truth: NDArray[np.int_]) -> dict[str, Floats]:
    """AUROC less that of the model's own doubt, at index 0 and then on each resample of the questions."""
    scores, wrong, held_out = (
        scores_of(answering, witness),
        answering.argmax(axis=1) != truth,
        slice(max(LABEL_COUNTS), None),
    )

    def auroc(values: Floats) -> Floats:
        return bootstrap(values[held_out], wrong[held_out], np.arange(len(wrong[held_out])), RESAMPLES)["auroc"]

    alone = auroc(scores[OWN_DOUBT])
    joined = {"fixed weights": scores["cross-check"]}
    joined |= {f"learnt from {count} labels": learnt(scores, wrong, count) for count in LABEL_COUNTS}
    return {"own doubt's AUROC": alone} | {name: auroc(values) - alone for name, values in joined.items()}


def main() -> None:
    recorded = np.load(SHARED / "data" / "large_models" / "mmbench_option_logits.npz")
    order = np.random.default_rng(0).permutation(len(recorded["truth"]))
    probabilities, truth = softmax(recorded["logits"][:, order].astype(float), axis=2), recorded["truth"][order]
    accuracy = 100 * (probabilities.argmax(axis=2) == truth).mean(axis=1)
    results: dict[str, Any] = {"questions": len(truth) - max(LABEL_COUNTS)}
    for group, (low, high) in GROUPS.items():
        pairs = [
            pair
            for pair in permutations(range(len(accuracy)), 2)
            if low < accuracy[pair[1]] - accuracy[pair[0]] <= high
        ]
        found = [gains(probabilities[answering], probabilities[witness], truth) for answering, witness in pairs]
        results[group] = {"pairs": len(pairs)}
        for name in found[0]:
            values = np.array([each[name] for each in found])
            results[group][name] = {
                "mean": round(float(values[:, 0].mean()), 4),
                "ci": np.round(interval(values.mean(axis=0)), 4).tolist(),
                "lowest pair": round(float(values[:, 0].min()), 4),
            }
    save(RESULTS, "large_models", results)


if __name__ == "__main__":
    main()
