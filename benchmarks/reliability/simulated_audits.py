"""Audits of batches whose every label is known: how often the promise breaks, and how much is certified."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vse.evaluation.audit_plans import RISK_OF_THE_FIRST
from vse.records.arrays import Floats
from vse.stats.ladder import Ladder, Patience, place_rungs

CONFIDENCE, MAX_ERROR, SIZE = 0.9, 0.05, 2000
Rungs = Callable[[Floats, float, float], Sequence[tuple[int, float]]]


@dataclass(frozen=True)
class Batch:
    scores: Floats
    wrong: NDArray[np.bool_]
    skipped: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class Outcome:
    share: float
    is_broken: bool
    labels: int


def audit(
    batch: Batch,
    max_error: float,
    max_labels: int,
    seed: int,
    rungs: Rungs = place_rungs,
    patience: Patience = "budget",
) -> Outcome:
    """The promise is judged on the whole rung, with the errors that the audit found left in."""
    by_score = np.argsort(batch.scores, kind="stable")
    wrong = batch.wrong[by_score]
    marked = wrong if batch.skipped is None else wrong | batch.skipped[by_score]
    placed = rungs(batch.scores[by_score], max_error, RISK_OF_THE_FIRST * (1 - CONFIDENCE))
    ladder = Ladder(np.random.default_rng(seed).permutation(len(wrong)), placed, max_error)
    while drawn := ladder.draws(1, max_labels - len(ladder.is_wrong), patience):
        ladder.is_wrong[drawn[0]] = bool(marked[drawn[0]])
    size = ladder.certified
    return Outcome(size / len(wrong), bool(size and wrong[:size].sum() > max_error * size + 1e-9), len(ladder.is_wrong))


def deciles(scores: Floats, max_error: float, risk: float) -> list[tuple[int, float]]:
    """The plain ladder, for comparison: every tenth, from the lowest up."""
    thresholds = np.quantile(scores, np.arange(1, 11) / 10)
    sizes = np.unique(np.searchsorted(scores, thresholds, "right")).tolist()
    return [(size, risk * (size == sizes[0])) for size in sizes]


def _ordinary(random: np.random.Generator) -> Batch:
    scores = random.random(SIZE)
    return Batch(scores, random.random(SIZE) < 0.02 + 0.4 * scores**4)


def _clustered(random: np.random.Generator) -> Batch:
    """Documents of 20 fields are wrong whole, and some of those look sure."""
    doubt = random.random(SIZE // 20)
    is_wrong = random.random(len(doubt)) < 0.04 + 0.3 * doubt**4
    return Batch(np.repeat(doubt, 20) + 0.01 * random.random(SIZE), np.repeat(is_wrong, 20))


def _tied(random: np.random.Generator) -> Batch:
    scores = random.choice(4, SIZE, p=[0.5, 0.25, 0.15, 0.1])
    return Batch(scores / 3, random.random(SIZE) < np.array([0.045, 0.07, 0.1, 0.5])[scores])


def _meaningless(random: np.random.Generator) -> Batch:
    return Batch(random.random(SIZE), random.random(SIZE) < 0.055)


def _with_skips(random: np.random.Generator) -> Batch:
    """The reviewer skips most of the wrong values, and a few right ones."""
    wrong = random.random(SIZE) < 0.055
    return Batch(random.random(SIZE), wrong, random.random(SIZE) < np.where(wrong, 0.8, 0.005))


def _just_past_the_limit(random: np.random.Generator) -> Batch:
    """Every rung has one error more than it may."""
    return Batch(np.sort(random.random(SIZE)), (np.arange(SIZE) % 20 == 19) | (np.arange(SIZE) == 0))


def _clean_then_just_past(random: np.random.Generator) -> Batch:
    """The low rungs pass, and hand all the risk to one that has one error too many."""
    wrong = np.zeros(SIZE, bool)
    wrong[1425:1500] = wrong[1400] = True
    wrong[1519::20] = True
    return Batch(np.arange(SIZE) ** 8.0, wrong)


def _one_score_just_past(random: np.random.Generator) -> Batch:
    return Batch(np.zeros(SIZE), np.arange(SIZE) <= MAX_ERROR * SIZE)


WORLDS = {
    "ordinary": _ordinary,
    "clustered errors": _clustered,
    "four tied scores": _tied,
    "scores that mean nothing": _meaningless,
    "skips": _with_skips,
    "every rung just past the limit": _just_past_the_limit,
    "clean, then just past the limit": _clean_then_just_past,
    "one score, just past the limit": _one_score_just_past,
}


def simulate(world: str, repeats: int, max_labels: int = 400) -> list[Outcome]:
    random = np.random.default_rng(1)
    return [audit(WORLDS[world](random), MAX_ERROR, max_labels, seed) for seed in range(repeats)]
