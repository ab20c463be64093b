"""`--method auto`: the method that did best when measured, for the models at hand. See docs/results/witnesses.md."""

from vse.answers.selection import format_of
from vse.config.scoring import AUTO
from vse.config.settings import Settings
from vse.core.errors import InputError

CASCADE = "cascade"
USUAL_METHOD = "vse-plus"
"""For one model and nothing else."""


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
    usual = "page-check" if settings.ocr else "cross-check" if settings.has_other_models else USUAL_METHOD
    return format_of(settings.format_options).own_method or usual


def _has_cascade(settings: Settings) -> bool:
    """A given answer brings no cheap evidence, and a page or a long text nearly always has some part in doubt."""
    return not (settings.answers_given or settings.ocr or format_of(settings.format_options).own_method)
