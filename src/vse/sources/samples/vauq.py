"""VAUQ (arXiv 2602.21054): an answer is doubtful if the model would be as sure of it without the image."""

import math
from statistics import fmean

from vse.models.contract import Request
from vse.records.evidence import ANSWER
from vse.sources.base.estimators import estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import token_statistics
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject


@probe("blinded", calls=2, needs=[ANSWER], requires=["continuations"], answers=False)
def blinded(subject: Subject) -> list[Request]:
    """The token entropies of the answer under test: with the image, and with all of it hidden."""
    answer = subject.samples(ANSWER)[0].text
    return [subject.request(view=view, continuations=[answer]) for view in (None, subject.view(0, "mask", 1))]


@estimator("vauq", needs=["blinded"], range="any; in bits", formats=["text", "choices"])
def vauq(evidence: Evidence, *, alpha: float = 0.6) -> float:
    """The answer's mean token entropy in bits, less alpha times its rise when the image is hidden."""
    with_image, without = (
        fmean(token_statistics(sample.entropies)) / math.log(2) for sample in evidence.all_samples("blinded")
    )
    return with_image - alpha * (without - with_image)
