"""Draw again what the model saw for each sample."""

import functools
import math
from collections.abc import Sequence
from dataclasses import asdict

from PIL import Image

from vse.config.groups import VISION
from vse.config.settings import Settings
from vse.media.previews import jpeg_url, preview_of
from vse.media.views import render, shrink_to
from vse.pipeline.case import Case
from vse.pipeline.scoring import shown_probe
from vse.records.evidence import Record
from vse.records.results import Assessment
from vse.sources.base.estimators import Method
from vse.sources.base.probes import PROBES, probe_named

THUMBNAIL_SIDE = 384
# The page cuts its crops from these copies, so they are as sharp as the size of a reply allows.
PIXELS_OF_ALL_PAGES, LEAST_PAGE_SIDE, MOST_PAGE_SIDE = 48_000_000, 1024, 2400


class ShownSample(Record):
    """One sample beside its view."""

    view: int | None
    """The view's number. None for the clean image."""
    images: list[str]
    """Small JPEG copies, as data: URLs, of the images in this view."""
    text: str
    """What the model said."""
    meaning: int | None
    """An index into `meanings`. None for a sample that is no answer."""
    problem: str | None
    """Why it is no answer."""
    model: str | None = None
    """The name of the model that gave it."""


class ShownPage(Record):
    """An image or a page, to draw the fields' boxes on."""

    image: str
    """A JPEG copy, as a data: URL."""
    width: int
    """Of the copy, in pixels."""
    height: int
    """Of the copy, in pixels."""


def shown_pages(case: Case) -> list[ShownPage]:
    pictures = case.chat[-1].pictures
    side = max(LEAST_PAGE_SIDE, min(MOST_PAGE_SIDE, math.isqrt(PIXELS_OF_ALL_PAGES // max(1, len(pictures)))))
    return [ShownPage(**asdict(preview_of(picture.pixels, side))) for picture in pictures]


def gallery(settings: Settings, methods: Sequence[Method], case: Case, result: Assessment) -> list[ShownSample]:
    probe = shown_probe(methods)
    if probe is None or probe not in case.evidence or not case.evidence[probe].prompts:
        return []
    draws, pictures = case.evidence[probe], case.chat[-1].pictures
    subject = case.subject(settings)
    # A probe may use views of its own kind. One that repeats has no requests left, and used the usual kind.
    views = {each.view.number: each.view for each in PROBES.resolve(probe)(subject) if each.view}
    model = {VISION: settings.model, **settings.roles}.get(probe_named(probe).asks)
    meanings = {member: place for place, meaning in enumerate(result.meanings) for member in meaning.members}

    @functools.cache
    def images(number: int | None) -> list[str]:
        view = None if number is None else views.get(number) or subject.view(number)
        return [_thumbnail(render(*pair, view)) for pair in zip(pictures, draws.image_sizes, strict=False)]

    return [
        ShownSample(
            view=number,
            images=images(number),
            text=sample.text,
            meaning=meanings.get(sample.text) if sample.valid else None,
            problem=sample.problem,
            model=model,
        )
        for sample, number in zip(draws.samples, draws.view_numbers or [None] * len(draws.samples), strict=False)
    ]


def _thumbnail(image: Image.Image) -> str:
    # Any smoother filter would average away the noise that is to be shown.
    return jpeg_url(image.resize(shrink_to(image.size, THUMBNAIL_SIDE), Image.Resampling.NEAREST))
