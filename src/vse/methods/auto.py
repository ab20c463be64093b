"""`--method auto`: the method that did best when measured, for the models at hand. See docs/results/witnesses.md."""

from vse.config.settings import Settings


def best_method(settings: Settings) -> str:
    return "cross-check" if settings.has_second_opinion else "vse-plus"
