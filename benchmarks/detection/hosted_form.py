"""Replay vse-plus as it is on a hosted model: on fewer samples, and with no token probabilities."""

from collections import Counter
from dataclasses import replace

from benchmarks.detection.held_out import OURS
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.records.evidence import Draws

HOSTED = f"{OURS}, text only"
SAMPLES_PER_VIEW = 3


def hosted_score(driver: Driver, case: Case) -> float | None:
    evidence = {probe: _as_if_hosted(case.evidence[probe]) for probe in ("answer", "three-views")}
    replayed = replace(case, evidence=evidence)
    driver.score(replayed, [method for method in driver.plan.methods if method.name == OURS])
    return replayed.result.scores[OURS]


def _as_if_hosted(draws: Draws) -> Draws:
    taken, numbers, samples = Counter(), [], []
    for number, sample in zip(draws.view_numbers or [None] * len(draws.samples), draws.samples, strict=True):
        taken[number] += 1
        if taken[number] <= SAMPLES_PER_VIEW:
            numbers.append(number)
            samples.append(sample.model_copy(update={"logprobs": None, "entropies": None}))
    return draws.model_copy(update={"view_numbers": numbers, "samples": samples})
