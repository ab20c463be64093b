"""The hidden states of the clean samples, which several methods share."""

from typing import Literal

import numpy as np

from vse.models.contract import Request
from vse.records.arrays import Floats
from vse.sources.base.evidence import Evidence, NoScore
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject

STATES = "clean-states"


@probe(STATES, calls=1, needs=["clean"], requires=["continuations", "hidden-states"], answers=False)
def clean_states(subject: Subject) -> list[Request]:
    """The model's states at the end of each distinct clean sample."""
    texts = sorted({sample.text for sample in subject.samples("clean") if sample.valid})
    return [subject.request(continuations=texts, hidden_states=True)] if texts else []


def states_of_clean_samples(evidence: Evidence, layer: Literal["middle", "last"]) -> Floats:
    """A row for each valid clean sample, repeats included."""
    texts = evidence.texts("clean")
    by_text = dict(zip(evidence.texts(STATES), evidence.hidden_states(STATES, layer), strict=True))
    if not by_text.keys() >= set(texts):
        raise NoScore("the hidden states of some samples could not be read")
    return np.array([by_text[text] for text in texts])


def mean_log_determinant(rows: Floats, ridge: float) -> float:
    """log det(rows rows' + ridge I), divided by the number of rows. It grows with the volume that they span."""
    return float(np.log(np.linalg.eigvalsh(rows @ rows.T).clip(min=0) + ridge).mean())
