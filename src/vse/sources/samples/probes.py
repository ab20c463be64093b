"""Probes that put the question as it is, which most methods share."""

from vse.models.contract import Request
from vse.records.evidence import ANSWER
from vse.sources.base.probes import ExpectedCost, probe
from vse.sources.base.subject import Subject
from vse.sources.samples.adaptive import ADAPTIVE_SAMPLES_PER_VIEW, next_views


@probe(ANSWER, calls=lambda settings: 0 if settings.answers_given else 1, answers=True)
def answer(subject: Subject) -> list[Request]:
    """The answer under test: greedy, on the clean image."""
    return [subject.request(temperature=0)]


@probe(
    "clean",
    calls="views",
    answers=True,
    takes_given_samples=True,
    expected_cost=lambda settings, _: ExpectedCost(calls_per_prompt=settings.views),
)
def clean(subject: Subject) -> list[Request]:
    """Samples on the clean image."""
    return [subject.request(samples=subject.settings.views)]


@probe(
    "perturbed",
    calls=lambda settings: settings.views * (ADAPTIVE_SAMPLES_PER_VIEW if settings.adaptive else 1),
    answers=True,
    repeats=lambda settings: settings.adaptive,
    takes_given_samples=True,
)
def perturbed(subject: Subject) -> list[Request]:
    """One sample from each perturbed view or, if adaptive, two from each of the next few."""
    if not subject.settings.adaptive:
        return [subject.request(view=subject.view(number)) for number in range(subject.settings.views)]
    by_view = [[sample.text for sample in samples if sample.valid] for samples in subject.by_view("perturbed").values()]
    numbers = next_views(by_view, subject.settings.views)
    return [subject.request(view=subject.view(number), samples=ADAPTIVE_SAMPLES_PER_VIEW) for number in numbers]
