"""From a checker's odds against a claim to a doubt, by lines that `benchmarks.detection.claims fit` has fitted."""

import math
from functools import cache
from importlib import resources

from vse.records.evidence import Record
from vse.records.units import BACKED_BELOW, DOUBTED_FROM

CLAIMS_OF_A_CAPTION = 5
"""The lines hold for texts of up to this many claims."""
LINE_OF_A_LARGE_MODEL = math.log(3)  # Three to one. Not fitted: no large checker has been measured.
SUREST = 30.0  # In log-odds. It stands for a probability of 1.


class ClaimLines(Record):
    """The log-odds against a claim from which a small checker doubts it."""

    usual: float
    by_kind: dict[str, float]


@cache
def fitted_lines() -> ClaimLines:
    return ClaimLines.model_validate_json((resources.files("vse.sources") / "claim_lines.json").read_bytes())


def line_for(kind: str, claims: int, *, is_small: bool) -> float:
    """It rises with the number of claims, so that a long text is not doubted for its length."""
    line = fitted_lines().by_kind.get(kind, fitted_lines().usual) if is_small else LINE_OF_A_LARGE_MODEL
    return line + math.log(max(1, claims / CLAIMS_OF_A_CAPTION))


def log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance)) if 0 < chance < 1 else math.copysign(SUREST, chance - 0.5)


def doubt_from(odds: float, line: float) -> float:
    """It rises with the log-odds. Between a yes and the line, the claim is unchecked."""
    backed_below = log_odds(BACKED_BELOW)
    if backed_below <= odds < line:
        return BACKED_BELOW + (DOUBTED_FROM - BACKED_BELOW) * (odds - backed_below) / (line - backed_below)
    return 1 / (1 + math.exp(line - odds if odds >= line else -odds))
