"""VL-Uncertainty: reword the question and blur the image together."""

import math

from vse.models.contract import Request
from vse.sources.base.estimators import DISTANCE, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.formulas import entropy, meaning_labels, meaning_masses
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject
from vse.sources.samples.rewording import USUAL_COUNT, reworded_prompts

# One for each paraphrase: mild rewording goes with mild blur.
BLUR_RADII = (0.6, 0.8, 1.0, 1.2, 1.4)


@probe("reworded-blurred", calls=USUAL_COUNT, needs=["paraphrases"], answers=True)
def reworded_blurred(subject: Subject) -> list[Request]:
    """One sample for each paraphrase, on an image blurred to match."""
    return [
        subject.request(prompt, view=subject.view(number, "fixed-blur", BLUR_RADII[number]))
        for number, prompt in reworded_prompts(subject).items()
    ]


@estimator("vl-uncertainty", needs=["reworded-blurred", DISTANCE], range="0 to log2 5")
def vl_uncertainty(evidence: Evidence) -> float:
    """The entropy in bits of the meanings, with the question reworded and the image blurred."""
    samples = evidence.samples("reworded-blurred")
    return entropy(meaning_masses(meaning_labels(evidence, samples), samples, weighted=False)) / math.log(2)
