"""Simulated calibrations, in which the true error rate of every threshold is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from benchmarks.common import mean_with_interval, save
from benchmarks.reliability import RESULTS
from vse.policy.fitting import choose
from vse.policy.labels import LabelledUnit

CONFIDENCE = 0.9
FINE = (np.arange(2000) + 0.5) / 2000


@dataclass(frozen=True)
class World:
    """Doubt is uniform from 0 to 1. The score is the doubt, rounded down to so many levels."""

    chance_of_wrong: Callable[[np.ndarray], np.ndarray]
    levels: int = len(FINE)
    answers_an_image: int = 1
    """They share their doubt and their luck, which is the worst case."""

    def score(self, doubt: np.ndarray) -> np.ndarray:
        return np.floor(doubt * self.levels) / self.levels

    def truth(self, threshold: float) -> tuple[float, float]:
        """Coverage and error rate."""
        accepted = self.score(FINE) <= threshold
        return accepted.mean(), self.chance_of_wrong(FINE)[accepted].mean() if accepted.any() else 0

    def best_coverage(self, max_error: float) -> float:
        return max([0, *(taken for taken, error in map(self.truth, np.unique(self.score(FINE))) if error <= max_error)])

    def calibrate(self, labels: int, max_error: float, random: np.random.Generator) -> tuple[float, float]:
        doubt = random.choice(FINE, labels // self.answers_an_image)
        wrong = random.random(len(doubt)) < self.chance_of_wrong(doubt)
        answers = [
            LabelledUnit(str(image), str(image), {"score": score}, is_wrong)
            for image, (score, is_wrong) in enumerate(zip(self.score(doubt).tolist(), wrong.tolist(), strict=True))
        ]
        threshold = choose(answers * self.answers_an_image, ["score"], max_error, CONFIDENCE).threshold
        return (0, 0) if threshold is None else self.truth(threshold)


def detector(wrong: float, auroc: float) -> Callable[[np.ndarray], np.ndarray]:
    """Right and wrong answers' scores are normal, with equal spread."""
    gap, line = 2**0.5 * stats.norm.ppf(auroc), np.linspace(-6, 9, 3001)
    rank = (1 - wrong) * stats.norm.cdf(line) + wrong * stats.norm.cdf(line - gap)
    chance = special.expit(special.logit(wrong) + gap * line - gap**2 / 2)
    return lambda doubt: np.interp(doubt, rank, chance)


WORLDS = {
    "smooth": (World(detector(0.25, 0.85)), 0.1),
    "ten tied levels": (World(detector(0.25, 0.85), levels=10), 0.1),
    "mostly wrong": (World(detector(0.6, 0.8)), 0.3),
    "surest answers often wrong": (World(lambda doubt: np.where(doubt < 0.05, 0.3, 0.5 * doubt**3)), 0.1),
    "four answers an image": (World(detector(0.25, 0.85), answers_an_image=4), 0.1),
    "just too wrong everywhere": (World(lambda doubt: np.full(len(doubt), 0.101)), 0.1),
}


def simulate(world: World, labels: int, max_error: float, repeats: int, seed: int = 0) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    coverage, error = np.array([world.calibrate(labels, max_error, random) for _ in range(repeats)]).T
    return {"broken": (error > max_error) * 1.0, "coverage": coverage, "found": (coverage > 0) * 1.0}


def main() -> None:
    validity, needed = {}, {}
    for name, (world, max_error) in WORLDS.items():
        validity[name] = {"max_error": max_error, "best coverage": world.best_coverage(max_error)}
        for labels in (200, 2000):
            outcome = simulate(world, labels, max_error, 1000, seed=1)
            validity[name][labels] = {what: mean_with_interval(each) for what, each in outcome.items()}
    world = WORLDS["smooth"][0]
    for max_error in (0.01, 0.02, 0.05, 0.1, 0.2):
        needed[max_error] = {"best coverage": world.best_coverage(max_error)}
        for labels in (100, 300, 1000, 3000, 10_000):
            needed[max_error][labels] = mean_with_interval(simulate(world, labels, max_error, 200, seed=1)["coverage"])
    save(RESULTS, "guarantee", {"validity": validity, "coverage by labels": needed})


if __name__ == "__main__":
    main()
