"""CoCoA: the answer's own probability, joined with its agreement with other samples."""

from vse.records.evidence import ANSWER
from vse.sources.base.estimators import DISTANCE, TOKEN_PROBABILITIES, Views, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import surprisals


@estimator("cocoa", needs=["{views}", ANSWER, DISTANCE, TOKEN_PROBABILITIES], range="0 upwards")
def cocoa(evidence: Evidence, *, views: Views = "clean") -> float:
    """-log p of the answer, times its mean distance from the samples."""
    answer = evidence.answer
    return sum(surprisals(answer)) * float(evidence.distances([answer.text], evidence.texts(views)).mean())
