"""Share the labels out between choosing a score and testing thresholds, by image, and do both."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vse.answers.base.units import WHOLE
from vse.policy.labels import LabelledUnit
from vse.policy.policy import combined
from vse.records.arrays import Floats
from vse.stats.regression import FOLDS, fit_curve, fit_weights
from vse.stats.threshold import Trial

IMAGES_TO_COMBINE = 600
IMAGES_TO_WEIGH = 200
"""Enough where some scores are of unknown worth: a weak witness can do more harm than these labels cost."""
SHARE_TO_COMBINE = 0.3
MOST_MISSING = 0.02
# Images whose scores place the thresholds. Labelled ones are given up only where there are too few others.
IMAGES_TO_PLACE, SHARE_TO_PLACE = 10, 0.05
# Up to this share of the labels is given up to have one answer an image, which allows the stronger, exact test.
SHARE_TO_THIN = 0.2
FEW_LABELS, LABELS_TO_GIVE_UP = 30, 100


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]
    threshold: float | None
    """Infinity if every answer may be accepted; None if no threshold is valid."""
    trial: Trial
    unseen: list[LabelledUnit]
    """The labelled answers that played no part in choosing the weights."""

    def coverage(self, answers: Sequence[LabelledUnit]) -> float:
        scores = _acceptable_scores(answers, self.weights)
        return 0 if self.threshold is None else float((scores <= self.threshold).mean())

    def curve(self) -> list[tuple[float, float]]:
        """The threshold is on the score itself, so this may use the labels under test and leave the guarantee whole."""
        scores = _scores(self.unseen, self.weights)
        return fit_curve(scores[~np.isnan(scores)], _wrong(self.unseen)[~np.isnan(scores)])


def choose(
    answers: Sequence[LabelledUnit],
    methods: Sequence[str],
    max_error: float,
    confidence: float,
    images_to_combine: int = IMAGES_TO_COMBINE,
) -> Fit:
    """The answers come in random order. With too few labels to combine the methods, the first is used."""
    labelled = [answer for answer in answers if answer.wrong is not None]
    images = list(dict.fromkeys(unit.image for unit in labelled))
    weights, spent = {methods[0]: 1.0}, set[str]()
    if len(methods) > 1 and len(images) >= images_to_combine:
        first = set(images[: int(SHARE_TO_COMBINE * len(images))])
        # These labels may not be tested on even if they yield no combination, since that outcome depended on them.
        weights, spent = _combination([unit for unit in labelled if unit.image in first], methods) or weights, first
    others = len({answer.image for answer in answers}) - len(images) + len(spent)
    wanted = min(max(IMAGES_TO_PLACE, int(SHARE_TO_PLACE * len(images))), len(images) // 4)
    under_test = set(images[len(spent) + max(0, wanted - others) :])

    tested = _thinned([unit for unit in labelled if unit.image in under_test])
    untested = [answer for answer in answers if answer.image not in under_test]
    trial = Trial(
        _acceptable_scores(tested, weights), _wrong(tested), _numbered(tested), _acceptable_scores(untested, weights)
    )
    unseen = [unit for unit in labelled if unit.image not in spent]
    return Fit(weights, trial.threshold(max_error, confidence), trial, unseen)


def _combination(answers: Sequence[LabelledUnit], methods: Sequence[str]) -> dict[str, float] | None:
    columns = {name: _scores(answers, {name: 1}) for name in methods}
    columns = {name: column for name, column in columns.items() if np.isnan(column).mean() <= MOST_MISSING}
    whole = ~np.isnan(np.sum([np.zeros(len(answers)), *columns.values()], axis=0))
    columns = {name: column[whole] for name, column in columns.items() if len(set(column[whole])) > 1}
    wrong, images = _wrong(answers)[whole], _numbered(answers)[whole]
    if not columns or min(len(set(images[side])) for side in (wrong, ~wrong)) < 3 * FOLDS:
        return None
    return fit_weights(columns, wrong, images)


def _thinned(answers: list[LabelledUnit]) -> list[LabelledUnit]:
    one_each = list({answer.image: answer for answer in answers}.values())
    is_cheap = len(one_each) >= (1 - SHARE_TO_THIN) * len(answers)
    return one_each if is_cheap and answers[0].name is WHOLE else answers


def advice_without_threshold(trial: Trial, labels: int, max_error: float, confidence: float) -> str:
    if np.isnan(trial.scores).all():
        return "No labelled answer has both the policy's score and a sample's support; see the warnings in vse export."
    lowest, growth = trial.lowest_error(confidence), trial.growth_needed(max_error, confidence)
    options = ["These labels support no error rate." if lowest is None else f"They support --max-error {lowest:g}."]
    if labels < (FEW_LABELS if growth else LABELS_TO_GIVE_UP):
        # Even with no error among them, fewer accepted answers than this could prove nothing.
        least = math.ceil(math.log(1 - confidence) / math.log(1 - max_error))
        wanted = max(LABELS_TO_GIVE_UP, 10 * math.ceil(0.3 * least))
        advice = f"There are too few to tell. Mark about {wanted - labels:,} more of the random sample, and try again."
        options = [advice] if lowest is None else [*options, advice]
    elif growth is None:
        options.append("More labels like them would not help: even their least doubtful answers are wrong too often.")
    else:
        more = labels * (growth - 1)
        step = 10 ** max(0, int(math.log10(more)) - 1)
        options.append(f"About {math.ceil(more / step) * step:,} more labels like them would support {max_error:g}.")
    return (
        f"No threshold is valid for an error rate of {100 * max_error:g}% with {100 * confidence:g}% confidence "
        f"on {labels:,} labels. {' '.join(options)}"
    )


def _scores(answers: Sequence[LabelledUnit], weights: Mapping[str, float]) -> Floats:
    return np.array([combined(weights, answer.scores) for answer in answers], dtype=float)


def _acceptable_scores(answers: Sequence[LabelledUnit], weights: Mapping[str, float]) -> Floats:
    """The scores, with NaN for the answers that no threshold accepts."""
    return np.where([unit.is_unsupported for unit in answers], np.nan, _scores(answers, weights))


def _wrong(answers: Sequence[LabelledUnit]) -> NDArray[np.bool_]:
    return np.array([answer.wrong for answer in answers], dtype=bool)


def _numbered(answers: Sequence[LabelledUnit]) -> NDArray[np.int_]:
    return np.unique([answer.image for answer in answers], return_inverse=True)[1]
