"""Ask the question as it is."""

from vse.models.contract import Request
from vse.probes.adaptive import ADAPTIVE_SAMPLES_PER_VIEW, next_views
from vse.probes.base import Subject, probe
from vse.settings import Settings


@probe("answer", calls=1)
def answer(subject: Subject) -> list[Request]:
    """The answer under test: greedy, on the clean image."""
    return [subject.request(temperature=0)]


@probe("clean", calls="views")
def clean(subject: Subject) -> list[Request]:
    """Samples on the clean image."""
    return [subject.request(samples=subject.settings.views)]


@probe("perturbed", calls="views")
def perturbed(subject: Subject) -> list[Request]:
    """One sample from each perturbed view or, if adaptive, two from each of the next few."""
    if not subject.settings.adaptive:
        return [subject.request(view=subject.view(number)) for number in range(subject.settings.views)]
    drawn = subject._so_far("perturbed")
    by_view: list[list[str]] = [[] for _ in range(drawn.views)]
    for number, sample in zip(drawn.view_numbers, drawn.samples, strict=True):
        by_view[number or 0] += [sample.text] * sample.valid
    numbers = next_views(by_view, subject.settings.views)
    return [subject.request(view=subject.view(number), samples=ADAPTIVE_SAMPLES_PER_VIEW) for number in numbers]


@probe("three-views", calls=lambda settings: 3 * _samples_per_view(settings))
def three_views(subject: Subject) -> list[Request]:
    """Several samples from each of the clean image and two perturbed views."""
    views = (None, subject.view(0), subject.view(1))
    return [subject.request(view=view, samples=_samples_per_view(subject.settings)) for view in views]


def _samples_per_view(settings: Settings) -> int:
    """A local model's samples of one view are nearly free. Any other model is paid for each."""
    return 8 if settings.is_local else 3
