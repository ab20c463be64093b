"""Sequential tests of how many of a finite set are wrong, from draws without replacement.

Each bets against a null hypothesis with a mixture of likelihood ratios. Under the null the wealth is a nonnegative
supermartingale, so by Ville's inequality it ever reaches 1 / risk with probability at most `risk`, whenever one stops.
"""

import math
from functools import lru_cache

# The error rates that are bet on, as multiples of the limit, each with its share of the stake.
BETS_ON_FEWER = ((0.3, 0.85), (0.6, 0.15))
BETS_ON_MORE = ((1.5, 0.3), (2.5, 0.4), (5.0, 0.3))


def most_wrong(size: int, max_error: float) -> int:
    """The most of a set that may be wrong. The margin keeps 0.29 of 100 from being 28."""
    return math.floor(size * max_error + 1e-9)


@lru_cache(maxsize=2**16)
def evidence_of_few_errors(size: int, max_error: float, drawn: int, wrong: int) -> float:
    """The wealth from betting against "more than `max_error` are wrong". Infinite once that is impossible."""
    null = most_wrong(size, max_error) + 1
    return _wealth(size, null, [(int(times * null), stake) for times, stake in BETS_ON_FEWER], drawn, wrong, -1)


def evidence_of_many_errors(size: int, max_error: float, drawn: int, wrong: int) -> float:
    """The wealth from betting against "at most `max_error` are wrong"."""
    null = most_wrong(size, max_error)
    bets = [(min(size, int(times * (null + 1))), stake) for times, stake in BETS_ON_MORE]
    return _wealth(size, null, bets, drawn, wrong, 1)


def _wealth(size: int, null: int, bets: list[tuple[int, float]], drawn: int, wrong: int, side: int) -> float:
    """`side` is -1 if the bets are on fewer errors than the null has, and 1 if on more."""
    if wrong > null or drawn - wrong > size - null:
        return math.inf if (wrong > null) == (side > 0) else 0
    base = _log_likelihood(size, null, drawn, wrong)
    return sum(stake * math.exp(min(700, _log_likelihood(size, bet, drawn, wrong) - base)) for bet, stake in bets)


def _log_likelihood(size: int, errors: int, drawn: int, wrong: int) -> float:
    """Of one order of draws, up to a term that does not depend on the number of `errors` in the set."""
    return _log_falling(errors, wrong) + _log_falling(size - errors, drawn - wrong)


def _log_falling(top: int, count: int) -> float:
    return math.lgamma(top + 1) - math.lgamma(top - count + 1) if count <= top else -math.inf


def chance_of_at_most(most: int, draws: int, wrong_seen: float, right_seen: float) -> float:
    """That further draws hold at most so many errors, by the beta-binomial distribution."""
    total = wrong_seen + right_seen
    log_chance = math.lgamma(right_seen + draws) - math.lgamma(right_seen) + math.lgamma(total)
    log_chance -= math.lgamma(total + draws)
    chance = 0.0
    for errors in range(min(most, draws) + 1):
        chance += math.exp(log_chance)
        if errors < draws:
            log_chance += math.log((draws - errors) * (wrong_seen + errors))
            log_chance -= math.log((errors + 1) * (right_seen + draws - errors - 1))
    return chance
