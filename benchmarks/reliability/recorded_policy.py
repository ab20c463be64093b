"""Policies fitted on a part of the recorded A-OKVQA run and tried on the rest, over many splits."""

from typing import Any

import numpy as np

from benchmarks.common import save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.detection.recorded import ROWS, WRONG, chosen_distance, comparer_for
from benchmarks.reliability import RESULTS
from vse.pipeline.scoring import scores_from
from vse.policy.fitting import choose
from vse.policy.labels import LabelledUnit
from vse.records.evidence import Draws, Sample
from vse.sources.base.estimators import listed_methods

MAX_ERROR, CONFIDENCE, SPLITS, LABELLED, BINS = 0.3, 0.9, 500, 150, 5
METHODS = listed_methods("vse,sequence-prob")


def scores_of(row: dict[str, Any], distance: str) -> dict[str, float | None]:
    draws = {
        "answer": Draws(samples=[Sample(**row["greedy"])]),
        "perturbed": Draws(samples=[Sample(text=text) for text in row["samples"]]),
    }
    with comparer_for(row, distance) as comparer:
        return scores_from(row["question"], draws, METHODS, comparer)


def spread(values: Any) -> dict[str, Any]:
    """The splits share their 200 questions, so this is the range over splits and not an interval for the mean."""
    if not len(values):
        return {}
    return {"mean": round(float(np.mean(values)), 3), "range": np.percentile(values, [2.5, 97.5]).round(3).tolist()}


def calibration_error(chances: np.ndarray, wrong: np.ndarray) -> float:
    bins = np.array_split(np.argsort(chances, kind="stable"), BINS)
    return sum(abs((chances - wrong)[each].sum()) for each in bins) / len(wrong)


def over_splits(answers: list[LabelledUnit], method: str) -> dict[str, Any]:
    random = np.random.default_rng(0)
    scores = np.array([each.scores[method] for each in answers])
    images, numbers = np.unique([each.image for each in answers], return_inverse=True)
    coverage, errors, found, gaps, floors = [], [], [], [], []
    for _ in range(SPLITS):
        places = random.permutation(len(images))[numbers]
        labelled, rest = np.argsort(places)[: (places < LABELLED).sum()], places >= LABELLED
        chosen = choose([answers[each] for each in labelled], [method], MAX_ERROR, CONFIDENCE)
        found.append(chosen.threshold is not None)
        accepted = rest & (scores <= (chosen.threshold if found[-1] else -np.inf))
        coverage.append(accepted.sum() / rest.sum())
        errors.append(WRONG[accepted])
        chances = np.interp(scores[rest], *zip(*chosen.curve(), strict=True))
        gaps.append(calibration_error(chances, WRONG[rest]))
        floors.append(calibration_error(chances, random.random(len(chances)) < chances))
    return {
        "share of splits with a policy": np.mean(found),
        "coverage": spread(coverage),
        "coverage where there is a policy": spread(np.compress(found, coverage)),
        "error among accepted": spread([each.mean() for each in errors if len(each)]),
        "calibration error": spread(gaps),
        "calibration error of true probabilities": spread(floors),
    }


def main() -> None:
    distance = chosen_distance(__doc__)
    images = {item.id: item.images[0] for item in SUBSETS["tuning"].items()}
    answers = [
        LabelledUnit(row["id"], images[row["id"]], scores_of(row, distance), bool(wrong))
        for row, wrong in zip(ROWS, WRONG, strict=True)
    ]
    results = {method.name: over_splits(answers, method.name) for method in METHODS}
    save(
        RESULTS,
        f"recorded_policy_{distance}",
        {"splits": SPLITS, "labelled images": LABELLED, "wrong": WRONG.mean(), **results},
    )


if __name__ == "__main__":
    main()
