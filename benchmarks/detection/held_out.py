"""The lead of one method, by default vse-plus, over another, on several subsets that count equally."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vse.evaluation.comparison import Outcome
from vse.stats.metrics import bootstrap

OURS = "vse-plus"
RESAMPLES = 2000


class Match(NamedTuple):
    questions: dict[str, int]
    """By subset: those that both methods scored."""
    auroc: Any
    """The other method's, at index 0, and then on each resample of the images."""
    lead: Any


def match(method: str, subsets: Mapping[str, Sequence[Outcome]], ours: str = OURS) -> Match | None:
    """Leaves out the subsets on which the method has no AUROC."""
    questions, aurocs = {}, []
    for seed, (name, outcomes) in enumerate(subsets.items()):
        scores = np.array([[each.scores.get(method), each.scores.get(ours)] for each in outcomes], dtype=float)
        both = ~np.isnan(scores).any(axis=1)
        wrong = ~np.array([each.correct for each in outcomes])
        if len(set(wrong[both])) < 2:
            continue
        images = np.unique([each.image for each in outcomes], return_inverse=True)[1]
        paired = np.where(both, scores.T, np.nan)
        aurocs.append([bootstrap(each, wrong, images, RESAMPLES, seed)["auroc"] for each in paired])
        questions[name] = int(both.sum())
    if not aurocs:
        return None
    their_auroc, our_auroc = np.mean(aurocs, axis=0)
    return Match(questions, their_auroc, our_auroc - their_auroc)
