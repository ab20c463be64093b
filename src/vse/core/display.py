"""A result as HTML, for a notebook. It has no script, and all text in it is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

from vse.core.marking import in_pieces, is_doubtful


@dataclass(frozen=True)
class Preview:
    image: str
    """A data: URL."""
    width: int
    height: int


@dataclass(frozen=True)
class Shown:
    """What a result is about. It plays no part in whether two results are equal."""

    question: str = field(default="", compare=False)
    previews: Sequence[Preview] = field(default=(), compare=False)


def as_html(result: Any, shown: Shown) -> str:
    import jinja2

    source = (resources.files("vse.core") / "result.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["doubtful"] = lambda part: is_doubtful(part.uncertainty, part.abstain)
    spans = [(each.start, each.end) for each in result.claims or () if is_doubtful(each.uncertainty, each.abstain)]
    return environment.from_string(source).render(
        result=result, shown=shown, pieces=in_pieces(result.answer or "", spans)
    )
