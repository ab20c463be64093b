"""The answers that a policy is fitted on, and whether their labels are a random sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from scipy import stats

from vse.answers.base.units import WHOLE, UnitName
from vse.records.errors import InputError

# How unlikely by chance the labelled answers' scores must be, for the labels to be refused as no random sample.
SKEW_LEVEL = 0.002
TOP_LEVEL = 0.05  # Labels that are exactly the most doubtful need less proof.
# How unlikely it must be that labels cover the start of the random order by chance, for that start to be trusted.
CHANCE_START = 1e-6


@dataclass(frozen=True, slots=True)
class LabelledUnit:
    """A whole answer, or one part of it."""

    item: str
    image: str
    scores: Mapping[str, float | None]
    wrong: bool | None
    """None if it has no label."""
    name: UnitName = WHOLE
    is_unsupported: bool = False
    """Whether no sample supports it, so that no threshold accepts it."""


def randomly_labelled(
    answers: Sequence[LabelledUnit], methods: Sequence[str], plural: str = "fields"
) -> tuple[list[LabelledUnit], list[str]]:
    """The answers, given in the run's random order, with only the labels that a guarantee can rest on, and warnings."""
    items = list(dict.fromkeys(answer.item for answer in answers))
    labelled = {answer.item for answer in answers if answer.wrong is not None}
    start = set(takewhile(labelled.__contains__, items))
    warnings = []
    if start != labelled:
        skew = _skew(answers, methods)
        if skew is None:
            warnings.append(
                "The labels are not those of vse export --sample. The guarantee holds only if you chose them at random."
            )
        elif len(start) * math.log(len(labelled) / len(items)) < math.log(CHANCE_START):
            warnings.append(f"The labels of {len(labelled - start)} items outside the random sample are left out.")
            labelled = start
        else:
            raise _refusal("answers", skew)
    if skew := _skew([answer for answer in answers if answer.item in labelled], methods):
        raise _refusal(plural, skew)
    return [answer if answer.item in labelled else replace(answer, wrong=None) for answer in answers], warnings


def _skew(answers: Sequence[LabelledUnit], methods: Sequence[str]) -> str | None:
    """How the labelled answers' scores differ from the others', if by more than chance."""
    for name in methods:
        labelled, others = (
            [
                score
                for answer in answers
                if (answer.wrong is None) == side and (score := answer.scores.get(name)) is not None
            ]
            for side in (False, True)
        )
        if not (labelled and others):
            continue
        ranks = stats.mannwhitneyu(labelled, others)
        # The ranks see a shift, and the distributions see labels taken from both ends or from the middle.
        chance = min(ranks.pvalue, stats.ks_2samp(labelled, others, method="asymp").pvalue)
        is_the_top = min(labelled) >= max(others)
        if chance < (TOP_LEVEL if is_the_top else SKEW_LEVEL / len(methods)):
            above = ranks.statistic / (len(labelled) * len(others))
            lean = "more doubtful than" if above > 0.6 else "less doubtful than" if above < 0.4 else "spread unlike"
            return f"by {name} they are {lean} the rest"
    return None


def _refusal(what: str, skew: str) -> InputError:
    return InputError(
        f"The labelled {what} are not a random sample: {skew}, so they cannot show how often accepted ones are wrong. "
        "Draw a sample with vse export --sample N, and label all of it."
    )
