"""The settings that a sweep goes through."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from vse.answers.selection import read_settings
from vse.config.settings import Settings, option_name
from vse.media.views import FEATURE_NOISE
from vse.records.errors import InputError
from vse.sources.base.subject import usual_strength
from vse.sources.samples.varied import probe_for
from vse.studies.paper.options import listed

PARTS = ("views", "sigma", "perturbation", "distance")
# Their strengths cannot be compared with a sigma, so the paper tries a range of each.
RANGES = {"mask": ("mask_ratio", (0.1, 0.2, 0.3, 0.4)), FEATURE_NOISE: ("feature_noise", (0.02, 0.05, 0.1))}


@dataclass(frozen=True)
class Point:
    perturbation: str
    strength: float
    temperature: float
    views: int
    distance: str

    def __str__(self) -> str:
        return f"{self.perturbation}={self.strength:g} T={self.temperature:g} M={self.views} {self.distance}"

    @property
    def perturbation_label(self) -> str:
        name = self.perturbation.replace("-", "\n")
        return f"{name}\n{100 * self.strength:g} %" if self.perturbation in RANGES else name

    def probes(self, settings: Settings) -> list[str]:
        """Its samples are the first `views` of theirs, so that a smaller number of views costs nothing more."""
        blocks = range(-(-self.views // settings.views))
        return [probe_for(settings, self.perturbation, self.strength, self.temperature, block) for block in blocks]


def usual_point(settings: Settings) -> Point:
    kind = settings.perturbation
    return Point(kind, usual_strength(kind, settings), settings.temperature, settings.views, settings.distance)


def planned(
    settings: Settings,
    vary: str | Sequence[Any],
    temperatures: str | Sequence[Any],
    view_counts: str | Sequence[Any],
    sigmas: str | Sequence[Any],
    perturbations: str | Sequence[Any],
    distances: str | Sequence[Any],
) -> dict[str, list[Point]]:
    """The points of each part that is wanted. Each differs from the usual one only in what its part varies."""
    wanted, usual = listed("vary", vary), usual_point(settings)
    if unknown := [each for each in wanted if each not in PARTS]:
        raise InputError(f"--vary takes some of {', '.join(PARTS)}, not {unknown[0]!r}.")
    kinds = [kind for written in listed("perturbations", perturbations) for kind in _kinds(written, settings)]
    parts = {
        "views": [
            replace(usual, temperature=temperature, views=count)
            for temperature in _checked("temperatures", temperatures, "temperature")
            for count in _checked("view_counts", view_counts, "views")
        ],
        "sigma": [
            replace(usual, perturbation="noise", strength=each) for each in sorted(_checked("sigmas", sigmas, "sigma"))
        ],
        "perturbation": [replace(usual, perturbation=kind, strength=strength) for kind, strength in kinds],
        "distance": [replace(usual, distance=each) for each in _checked("distances", distances, "distance")],
    }
    return {part: list(dict.fromkeys(points)) for part, points in parts.items() if part in wanted}


def _kinds(written: str, settings: Settings) -> list[tuple[str, float]]:
    """From `blur`, `mask`, or `mask=0.3` for one strength of the range."""
    name, _, strength = written.partition("=")
    (kind,) = _checked("perturbations", [name], "perturbation")
    if kind in RANGES:
        setting, usual = RANGES[kind]
        return [(kind, each) for each in _checked("perturbations", strength or usual, setting)]
    if strength:
        raise InputError(f"In --perturbations only {' and '.join(RANGES)} take a strength, not {kind}.")
    return [(kind, usual_strength(kind, settings))]


def _checked(option: str, written: str | Sequence[Any], setting: str) -> list[Any]:
    """Each value as the setting itself would take it."""
    values = listed(option, written)
    try:
        return [getattr(read_settings({setting: value}), setting) for value in values]
    except InputError as error:
        raise InputError(f"{option_name(option)}: {error}") from None
