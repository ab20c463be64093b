"""From the signals of findings to a doubt, by weights that `benchmarks.documents.fit` has fitted."""

import math
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib import resources

from vse.records.evidence import Record
from vse.records.units import BACKED_BELOW, DOUBTED_FROM, UNCHECKED_SCORE

Signals = Mapping[str, float]
BOTH = "+"
"""Joins the names of two signals that have a weight when they occur together."""


class Weights(Record):
    """All in log-odds that a unit is wrong."""

    bias: float
    backed_below: float
    doubted_from: float
    weights: dict[str, float]
    backing: list[str]
    """The signals that are evidence for a value. Without one of them, no unit is backed."""

    def features(self, signals: Signals) -> dict[str, float]:
        present = [(one, other) for one, other in self._pairs if one in signals and other in signals]
        return {**signals, **{one + BOTH + other: signals[one] * signals[other] for one, other in present}}

    @cached_property
    def _pairs(self) -> list[list[str]]:
        return [name.split(BOTH) for name in self.weights if BOTH in name]

    def log_odds(self, signals: Signals) -> float:
        return self.bias + sum(
            self.weights.get(name, 0) * strength for name, strength in self.features(signals).items()
        )

    def doubt(self, signals: Signals) -> float:
        """It rises with the log-odds, and crosses the verdicts' bounds where those cross the fitted lines."""
        odds, low, high = self.log_odds(signals), self.backed_below, self.doubted_from
        if odds >= high:
            return 1 - (1 - DOUBTED_FROM) * math.exp((high - odds) / 2)
        if not any(name in signals for name in self.backing):
            return UNCHECKED_SCORE + (DOUBTED_FROM - UNCHECKED_SCORE) * max(0, odds - self.bias) / (high - self.bias)
        if odds >= low:
            return BACKED_BELOW + (DOUBTED_FROM - BACKED_BELOW) * (odds - low) / (high - low)
        return BACKED_BELOW * math.exp(odds - low)


@cache
def fitted_weights() -> Weights:
    return Weights.model_validate_json((resources.files("vse.sources") / "weights.json").read_bytes())


def together(findings: Iterable[Signals]) -> dict[str, float]:
    """The signals of several findings. One seen again adds less, as readers err alike."""
    strengths: dict[str, list[float]] = {}
    for signals in findings:
        for name, strength in signals.items():
            strengths.setdefault(name, []).append(strength)
    return {name: sum(seen) / math.sqrt(len(seen)) for name, seen in strengths.items()}
