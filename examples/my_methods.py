"""Two estimators and a probe. Try: vse score RUN --plugin examples/my_methods.py --methods doubt"""

import vse


@vse.estimator("doubt", needs=["perturbed", "distance"], range="0 to 1")
def doubt(evidence: vse.Evidence) -> float:
    """The mean distance of the views' answers from the answer under test."""
    return float(evidence.distances([evidence.answer.text], evidence.texts("perturbed")).mean())


@vse.probe("masked", calls=4, answers=True)
def masked(subject: vse.Subject) -> list[object]:
    """The greedy answer on four views with half of the image hidden."""
    return [subject.request(view=subject.view(number, "mask", 0.5), temperature=0) for number in range(4)]


@vse.estimator("masked-doubt", needs=["masked", "distance"], range="0 to 1")
def masked_doubt(evidence: vse.Evidence) -> float:
    """The share of masked views that change the answer."""
    return 1 - float(evidence.same_meaning([evidence.answer.text], evidence.texts("masked")).mean())
