"""Compare methods on graded items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from vse.answers.base.units import WHOLE, UnitName
from vse.records.arrays import Floats
from vse.records.evidence import Record
from vse.stats.metrics import bootstrap, interval, resampled_mean, resamples_for

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Outcome:
    image: str
    """Items with the same value are resampled together."""
    correct: bool
    grade: float
    scores: Mapping[str, float | None]
    calls: Mapping[str, int]
    unit: UnitName = WHOLE


class Difference(Record):
    """A method's AUROC minus the baseline's, on the items that have both scores."""

    auroc: float
    ci: Interval | None
    n: int


class MethodReport(Record):
    auroc: float | None
    """None where the scored items are all right or all wrong."""
    ci: Interval | None
    auprc: float | None
    auprc_ci: Interval | None
    aurc: float | None
    aurc_ci: Interval | None
    difference: Difference | None
    calls: float | None
    """The mean for an item."""
    missing: int
    """Graded items with no score, which are left out of this method's figures."""


class Comparison(Record):
    n: int
    """Graded items."""
    right: int
    wrong: int
    images: int
    accuracy: float
    accuracy_ci: Interval | None
    mean_grade: float
    """The mean of the rule's soft score, before the cut-off."""
    baseline: str | None
    resamples: int
    methods: dict[str, MethodReport]


def compare(outcomes: Sequence[Outcome], baseline: str | None, seed: int = 0) -> Comparison:
    wrong = np.array([not outcome.correct for outcome in outcomes])
    numbers: dict[str, int] = {}
    images = np.array([numbers.setdefault(outcome.image, len(numbers)) for outcome in outcomes])
    resamples = resamples_for(len(outcomes))
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.scores)
    scores = {name: np.array([outcome.scores.get(name) for outcome in outcomes], dtype=float) for name in names}
    whole = {name: bootstrap(column, wrong, images, resamples, seed) for name, column in scores.items()}

    def auroc_where_both(name: str, other: str) -> Floats:
        absent = np.isnan(scores[other])
        if not (absent & ~np.isnan(scores[name])).any():
            return whole[name]["auroc"]
        return bootstrap(np.where(absent, np.nan, scores[name]), wrong, images, resamples, seed)["auroc"]

    def difference(name: str) -> Difference | None:
        if baseline is None or baseline not in scores or name == baseline:
            return None
        gaps = auroc_where_both(name, baseline) - auroc_where_both(baseline, name)
        shared = int((~np.isnan(scores[name] + scores[baseline])).sum())
        return None if np.isnan(gaps[0]) else Difference(auroc=gaps[0], ci=interval(gaps), n=shared)

    def report(name: str) -> MethodReport:
        point = {metric: None if np.isnan(values[0]) else values[0] for metric, values in whole[name].items()}
        calls = [outcome.calls[name] for outcome in outcomes if name in outcome.calls]
        return MethodReport(
            **point,
            ci=interval(whole[name]["auroc"]),
            auprc_ci=interval(whole[name]["auprc"]),
            aurc_ci=interval(whole[name]["aurc"]),
            difference=difference(name),
            calls=fmean(calls) if calls else None,
            missing=int(np.isnan(scores[name]).sum()),
        )

    return Comparison(
        n=len(outcomes),
        right=int((~wrong).sum()),
        wrong=int(wrong.sum()),
        images=len(numbers),
        accuracy=float((~wrong).mean()),
        accuracy_ci=interval(resampled_mean((~wrong).astype(float), images, resamples, seed)),
        mean_grade=fmean(outcome.grade for outcome in outcomes),
        baseline=baseline if baseline in scores else None,
        resamples=resamples,
        methods={name: report(name) for name in names},
    )


class Grading(Record):
    rule: str
    description: str
    cutoff: float


class Evaluation(Comparison):
    """What `vse eval --json` prints for a run."""

    run: str
    model: str
    data: str
    grading: Grading
    unit: str = "answers"
    """What `n` counts."""
    ungraded: int
    """Answered, but with no reference or label, or beyond the rule."""
    failed: int
    pending: int
    by: str | None = None
    groups: dict[str, Comparison] = {}
    warnings: list[str] = []
