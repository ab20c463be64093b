"""The default methods, each a list of sources, and which of them `auto` picks: the best that we have measured."""

from collections.abc import Iterable

from vse.answers.selection import format_of
from vse.config.groups import AUTO, VISION, WITNESS
from vse.config.settings import Settings
from vse.records.errors import InputError
from vse.records.evidence import OTHERS
from vse.sources.base.estimators import ESTIMATORS, Method, bind, joined_method, listed_methods, sources_joined_by

CASCADE, ON_PAGE, PAGE_CHECK = "cascade", "on-page", "page-check"
USUAL_METHOD = "vse-plus"
"""For one model and nothing else."""


@joined_method(USUAL_METHOD)
def vse_plus(settings: Settings) -> list[str]:
    """The probability, over three views, of a reply that does not back the answer."""
    return ["samples"]


@joined_method("cross-check")
def cross_check(settings: Settings) -> list[str]:
    """How far witnesses fail to back the answer, joined with the doubt of the model that gave it."""
    stored = [OTHERS if _is_of_fields(settings) else "other-answers"] if settings.others else []
    if settings.answers_given:  # It has no doubt of its own, and the vision model is one more witness.
        return [*(f"witness:role={role}" for role in settings.checkers), *stored]
    return [
        "own-doubt",
        *(f"witness:role={role}" for role in settings.witnesses or ([] if stored else [WITNESS])),
        *stored,
    ]


@joined_method(PAGE_CHECK)
def page_check(settings: Settings) -> list[str]:
    """The printed text's doubt, joined with that of sums, of the batch and of other readings."""
    if not _is_of_fields(settings):
        return [ON_PAGE, *(cross_check(settings) if settings.has_other_models else ["model-doubt"])]
    asked = settings.checkers if settings.is_model_named else settings.witnesses
    readings = [*([OTHERS] if settings.others else []), *(f"reading:role={role}" for role in asked)]
    if not settings.answers_given:
        readings.append("own-tokens" if readings else "model-doubt")
    return [ON_PAGE, "rules", "batch", *(readings or ["second-reading"])]


def _is_of_fields(settings: Settings) -> bool:
    return format_of(settings.format_options).is_read_from_pages


@joined_method("claim-check", formats=["claims"])
def claim_check(settings: Settings) -> list[str]:
    """The probability that models which look at the image answer against a claim."""
    # A model checks its own text only if there is no witness, since it tends to make the same mistake again.
    roles = settings.checkers or ([] if settings.others else [VISION])
    return [*(f"claim-doubt:role={role}" for role in roles), *(["other-descriptions"] if settings.others else [])]


@joined_method(CASCADE)
def cascade(settings: Settings) -> list[str]:
    """Like auto, but the witness is asked, or views are taken, only where the answer leaves doubt."""
    return [f"cascade-witness:role={role}" for role in settings.witnesses] or ["cascade-views"]


def with_defaults_picked(settings: Settings, *, may_add_sources: bool = True) -> Settings:
    """The settings as results, runs and policies record them: with `auto`'s method, and the plug-ins' sources."""
    method = method_meant(settings)
    plugged_in = [entry.name for entry in ESTIMATORS if entry.is_default and may_add_sources]
    picked = {"method": method, "sources": sorted({*settings.sources, *plugged_in})}
    return settings.model_copy(update=picked | {"ocr": settings.ocr or method in (ON_PAGE, PAGE_CHECK)})


def methods_chosen_by(settings: Settings, available: Iterable[Method]) -> tuple[Method, ...]:
    """The main method, then the others, then the sources of those that join several. `all` means `available`."""
    # `all` gathers the full evidence, of which the cascade's would only be a second copy.
    everything = (method for method in available if method.name != CASCADE)
    named = [ESTIMATORS.resolve(settings.method), *listed_methods(settings.methods, everything)]
    named += [ESTIMATORS.resolve(ON_PAGE)] if settings.ocr else []  # Under any method, the fields get their boxes.
    joined = [sources_joined_by(method, settings) for method in named]
    shown = [
        part
        for parts in joined
        if sum(not part.entry.is_quiet for part in parts) > 1
        for part in parts
        if not part.entry.is_quiet
    ]
    return tuple({method.name: bind(method, settings) for method in (*named, *shown)}.values())


def method_meant(settings: Settings) -> str:
    """The one that the user named, unless that is `auto`, or the method that `--cascade` is a cheaper form of."""
    named, best = settings.method.strip().lower(), _best_method(settings)
    if settings.cascade and named in (AUTO, best) and _has_cascade(settings):
        return CASCADE
    return best if named == AUTO else settings.method


def check_cascade(settings: Settings) -> None:
    """For settings whose method is the one that was meant."""
    is_cascade = settings.method.strip().lower() == CASCADE
    if is_cascade and not _has_cascade(settings):
        raise InputError("cascade is not available for given answers, claims or --ocr; use --method auto.")
    if settings.cascade and not is_cascade and settings.method != _best_method(settings):
        raise InputError(
            f"--cascade goes with --method auto, not {settings.method}. To stop vse early, use --adaptive."
        )


def _best_method(settings: Settings) -> str:
    reads_pages = settings.ocr or (settings.answers_given and _is_of_fields(settings))
    usual = PAGE_CHECK if reads_pages else "cross-check" if settings.has_other_models else USUAL_METHOD
    return format_of(settings.format_options).own_method or usual


def _has_cascade(settings: Settings) -> bool:
    """A given answer brings no cheap evidence, and a page or a long text nearly always has some part in doubt."""
    return not (settings.answers_given or settings.ocr or format_of(settings.format_options).own_method)
