"""`--method auto`: the method that did best when measured, for the models at hand. See docs/results/witnesses.md."""

from vse.answers.selection import format_of
from vse.config.settings import Settings


def best_method(settings: Settings) -> str:
    usual = "page-check" if settings.ocr else "cross-check" if settings.has_other_models else "vse-plus"
    return format_of(settings.format_options).own_method or usual
