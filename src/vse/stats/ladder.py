"""Certify the surest part of a batch from as few labels as can be.

The batch is sorted by score, and a rung is a start of that list. One random order of the whole batch is fixed, and
each rung is tested on its own members in that order, so that rungs share labels. The risk is split between two rungs,
and a rung that passes hands its risk to the next (the fallback procedure; Wiens, 2003).

Whether a rung's wealth ever reaches its mark is settled by the order and the truth before a label is read. Labels only
reveal that, so which rung gets the next label, and when to stop, may depend on anything.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vse.records.arrays import Floats
from vse.stats.betting import chance_of_at_most, evidence_of_few_errors, evidence_of_many_errors

# These shape how much is certified, and never whether the promise holds. They were chosen on tuning data.
STEPS = 20
LOWEST_START, HIGHEST_START = 0.25, 0.6
FLATNESS = 0.05
"""The start is where the mean score has risen by this times `max_error`, as a share of the scores' range."""
FALLBACK_START, FALLBACK_RISK = 0.4, 0.05
"""As shares of the start and of the risk."""
EXPECTED_ERROR = 0.4
"""What a rung is taken to have before its labels, as a multiple of `max_error`."""
LEAST_CHANCE = 0.02
MOST_ERRORS_AHEAD = 100

Patience = Literal["thrifty", "budget", "endless"]
"""When to give a rung up: once it would cost more looks than it saves, once it is unlikely to pass, or never."""


def place_rungs(scores: Floats, max_error: float, risk: float) -> list[tuple[int, float]]:
    """The size of each rung and the risk that it starts with, from the sorted scores alone. No rung splits a tie."""
    if not len(scores):
        return []
    ends = np.append(np.flatnonzero(np.diff(scores)) + 1, len(scores))

    def size_near(share: float) -> int:
        return int(ends[np.abs(ends - share * len(scores)).argmin()])

    # Low rungs cost as many labels as high ones, so the start is as high as the scores stay near their lowest.
    rise = np.cumsum(scores - scores[0]) / np.arange(1, len(scores) + 1)
    flat = float(np.mean(rise <= FLATNESS * max_error * (np.quantile(scores, 0.99) - scores[0])))
    start = round(STEPS * min(HIGHEST_START, max(LOWEST_START, flat))) / STEPS
    risks = dict.fromkeys((size_near(step / STEPS) for step in range(1, STEPS + 1)), 0.0)
    risks[size_near(start)] += (1 - FALLBACK_RISK) * risk
    risks[size_near(round(STEPS * FALLBACK_START * start) / STEPS)] += FALLBACK_RISK * risk
    lowest = min(size for size, own in risks.items() if own)
    return [(size, own) for size, own in sorted(risks.items()) if size >= lowest]


@dataclass
class Rung:
    """A test that has gone through its members in the random order, up to the first that has no label."""

    size: int
    own_risk: float
    order: NDArray[np.int_]
    max_error: float
    drawn: int = 0
    wrong: int = 0
    best_wealth: float = 0
    best_wealth_against: float = 0

    @cached_property
    def members(self) -> list[int]:
        members: list[int] = self.order[self.order < self.size].tolist()
        return members

    def catch_up(self, is_wrong: Mapping[int, bool]) -> None:
        while self.drawn < self.size and (outcome := is_wrong.get(self.members[self.drawn])) is not None:
            self.drawn, self.wrong = self.drawn + 1, self.wrong + outcome
            seen = (self.size, self.max_error, self.drawn, self.wrong)
            if outcome:
                self.best_wealth_against = max(self.best_wealth_against, evidence_of_many_errors(*seen))
            if not outcome or self.drawn == self.size:
                self.best_wealth = max(self.best_wealth, evidence_of_few_errors(*seen))

    def chance_to_pass(self, risk: float, labels_left: int) -> float:
        """A guess, for choosing where to spend labels."""
        last = min(self.size, self.drawn + min(labels_left, math.ceil(MOST_ERRORS_AHEAD / self.max_error)))
        spare = _errors_allowed(self.size, self.max_error, last, risk) - self.wrong
        right_seen = self.drawn - self.wrong + 1 / (EXPECTED_ERROR * self.max_error)
        return chance_of_at_most(spare, last - self.drawn, self.wrong + 1, right_seen)


@lru_cache(maxsize=2**14)
def _errors_allowed(size: int, max_error: float, drawn: int, risk: float) -> int:
    def fails(wrong: int) -> bool:
        return evidence_of_few_errors(size, max_error, drawn, wrong) * risk < 1

    return bisect_left(range(drawn + 1), True, key=fails) - 1


class Ladder:
    """Members of the batch are known by their rank in the order of the scores."""

    def __init__(self, order: Sequence[int], rungs: Sequence[tuple[int, float]], max_error: float) -> None:
        ranks = np.asarray(order, dtype=int)
        self.rungs = [Rung(size, risk, ranks, max_error) for size, risk in rungs]
        self.is_wrong: dict[int, bool] = {}
        """The labels so far. Add to it freely; to change or drop one, make a new ladder."""

    @property
    def certified(self) -> int:
        """The size of the highest rung that has passed."""
        return self._standing()[0]

    def is_refuted(self, risk: float) -> bool:
        """Whether the labels show that the lowest rung has too many errors."""
        for rung in self.rungs[:1]:
            rung.catch_up(self.is_wrong)
        return bool(self.rungs) and self.rungs[0].best_wealth_against * risk >= 1

    def draws(self, count: int, labels_left: int, patience: Patience = "budget") -> list[int]:
        """The next members to label. Empty once no rung is worth the labels that are left."""
        certified, open_rungs = self._standing()
        hopeful = []
        for rung, risk in open_rungs if labels_left > 0 else ():
            least = 0 if patience == "endless" else LEAST_CHANCE
            if patience == "thrifty":
                least = max(least, self._needless_looks(rung, risk, certified) / (rung.size - certified))
            if (chance := rung.chance_to_pass(risk, labels_left)) >= least:
                hopeful.append((rung, chance))
        if not hopeful:
            return []
        # The gain counts twice, since a rung that passes also opens the way up.
        rung, _ = max(hopeful, key=lambda found: found[1] * (found[0].size - certified) ** 2)
        return list(islice(self._unlabelled(rung), min(count, labels_left)))

    def _needless_looks(self, rung: Rung, risk: float, certified: int) -> int:
        """The fewest labels that a rung needs on members that are accepted already."""

        def passes(drawn: int) -> bool:
            return evidence_of_few_errors(rung.size, rung.max_error, drawn, rung.wrong) * risk >= 1

        last = bisect_left(range(rung.size + 1), True, rung.drawn, key=passes)
        return sum(member < certified and member not in self.is_wrong for member in rung.members[rung.drawn : last])

    def _unlabelled(self, rung: Rung) -> Iterator[int]:
        members = (rung.members[place] for place in range(rung.drawn, rung.size))
        return (member for member in members if member not in self.is_wrong)

    def _standing(self) -> tuple[int, list[tuple[Rung, float]]]:
        """What is certified, and the rungs above it that are under test, each with its risk."""
        certified, risk, open_rungs = 0, 0.0, list[tuple[Rung, float]]()
        for rung in self.rungs:
            if risk := risk + rung.own_risk:
                if rung.best_wealth * risk < 1:
                    rung.catch_up(self.is_wrong)
                if rung.best_wealth * risk >= 1:
                    certified, open_rungs = rung.size, []
                else:
                    open_rungs.append((rung, risk))
                    risk = 0
        return certified, open_rungs
