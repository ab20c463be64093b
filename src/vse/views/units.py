"""The one view of a unit. The terminal prints its words, and the notebook, the report and the page share its HTML."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any

from rapidfuzz.distance import Indel, Levenshtein

from vse.records.errors import one_line
from vse.records.evidence import PrintedText
from vse.records.results import Assessment, Illustration
from vse.records.units import MISSING, WHOLE_ANSWER, Reason, Unit, needs_a_look
from vse.views.places import A4_ASPECT, places_of

SHOWN_RIVALS = 3
LONGEST_ASIDE = 300
LONGEST_TO_COMPARE = 2000
LEAST_LIKENESS = 0.6

Pieces = list[tuple[str, bool]]
"""A text in pieces, each with whether it stands out."""


@dataclass(frozen=True)
class UnitView:
    """A unit in the words that a person reads."""

    name: str
    value: str
    verdict: str
    is_marked: bool
    reasons: list[Reason]
    suggestion: str | None
    score: str
    figures: list[str]
    """The support, the rivals and a policy's decision, as far as there are any."""
    page: int | None
    """That of its first place."""

    @classmethod
    def of(cls, unit: Unit) -> "UnitView":
        figures = [decision_on(unit.p_wrong, unit.abstain)]
        if unit.support is not None and unit.uncertainty is not None:
            rivals = (f"{_aside(rival.value)} {rival.weight:.0%}" for rival in unit.rivals[:SHOWN_RIVALS])
            figures += [f"support {unit.support:.0%}", f"rivals {', '.join(rivals)}" if unit.rivals else None]
        return cls(
            name=name_of(unit),
            value=value_of(unit),
            verdict=unit.verdict,
            is_marked=needs_a_look(unit.verdict, unit.abstain),
            reasons=unit.reasons,
            suggestion=None if unit.suggestion is None else value_text(unit.suggestion),
            score=score_text(unit.uncertainty),
            figures=list(filter(None, figures)),
            page=next((place.page for place in places_of(unit)), None),
        )

    @property
    def differences(self) -> tuple[Pieces, Pieces]:
        """The value and the suggestion. Where they are alike, what differs stands out, as one digit of an IBAN must."""
        value, suggestion = self.value, self.suggestion or ""
        is_short = max(len(value), len(suggestion)) <= LONGEST_TO_COMPARE
        if not (is_short and Indel.normalized_similarity(value, suggestion) >= LEAST_LIKENESS):
            return [(value, False)], [(suggestion, False)]
        steps = Levenshtein.opcodes(value, suggestion)
        return (
            [(value[step.src_start : step.src_end], step.tag != "equal") for step in steps if step.tag != "insert"],
            [
                (suggestion[step.dest_start : step.dest_end], step.tag != "equal")
                for step in steps
                if step.tag != "delete"
            ],
        )


def name_of(unit: Unit) -> str:
    return "Answer" if unit.name == WHOLE_ANSWER else unit.name


def value_of(unit: Unit) -> str:
    if unit.kind == MISSING:
        return "(not in the answer)"
    return str(unit.value) if unit.span or unit.kind == "answer" else value_text(unit.value)


def value_text(value: object) -> str:
    """A value as a person reads it. Quotes tell a text from a number, and nothing in them is escaped."""
    if isinstance(value, dict) and value:
        return ", ".join(f"{key}: {value_text(inner)}" for key, inner in value.items())
    return f'"{value}"' if isinstance(value, str) else _as_json(value)


def in_order_of_need(units: Iterable[Unit]) -> list[Unit]:
    """Those that need a look, the most doubted first. Then the unchecked and the backed, in the answer's order."""

    def rank(unit: Unit) -> tuple[int, float]:
        if needs_a_look(unit.verdict, unit.abstain):
            return 0, -(unit.uncertainty or 0)
        return 1 + ("doubted", "unchecked", "backed").index(unit.verdict), 0

    return sorted(units, key=rank)


def score_text(score: float | None) -> str:
    return "no score" if score is None else f"{score:.3f}"


def decision_on(p_wrong: float | None, abstain: bool | None) -> str | None:
    """A policy's decision in words. Rounding must not turn a small chance into none, nor a large one into certainty."""
    if abstain is None:
        return None
    decision = "abstain" if abstain else "accept"
    if p_wrong is None:
        return decision
    chance = "under 1%" if p_wrong < 0.01 else "over 99%" if p_wrong > 0.99 else f"{p_wrong:.0%}"
    return f"{decision} ({chance} likely to be wrong)"


def marked_pieces(answer: str, units: Iterable[Unit]) -> Pieces | None:
    """The answer in pieces, each with whether it is marked. None if its units do not lie in its text."""
    merged: list[list[int]] = []
    spans = [(unit.span, needs_a_look(unit.verdict, unit.abstain)) for unit in units if unit.span]
    for start, end in sorted(span for span, is_marked in spans if is_marked):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    cuts = [0, *(cut for span in merged for cut in span), len(answer)]
    pieces = [(answer[start:end], place % 2 == 1) for place, (start, end) in enumerate(pairwise(cuts)) if start < end]
    return pieces if spans else None


def for_scripts(answer: str | None, verdict: str, reasons: list[Reason], parts: Iterable[Unit]) -> dict[str, Any]:
    """What the scripts of the report and the page show of a result. All text in its HTML is escaped."""
    macros, units = _macros(), list(parts)
    pieces = marked_pieces(answer or "", units)
    return {
        "verdict": str(macros.verdict(verdict, reasons[:1] if units else reasons)),
        "text": pieces and str(macros.marked_text(pieces)),
        "units": [unit_for_scripts(unit) for unit in in_order_of_need(units)],
    }


def unit_for_scripts(unit: Unit, aspect: float = A4_ASPECT, also: PrintedText | None = None) -> dict[str, Any]:
    """A unit's HTML and its places. `aspect` is the width of its page over its height, and `also` one more place."""
    view = UnitView.of(unit)
    return {
        "name": unit.name,
        "html": str(_macros().unit(view)),
        "verdict": unit.verdict,
        "doubtful": view.is_marked,
        "places": [place.as_json() for place in places_of(unit, aspect, also)],
    }


def blind_unit_for_scripts(unit: Unit, aspect: float = A4_ASPECT) -> dict[str, Any]:
    """The same with only its value and where that is printed, for someone who must not be swayed."""
    bare = Unit(name=unit.name, kind=unit.kind, source=unit.source)
    return {
        "name": unit.name,
        "html": str(_macros().bare_unit(name_of(unit), value_of(unit))),
        "places": [place.as_json() for place in places_of(bare, aspect)],
    }


def legend_html() -> str:
    return str(_macros().legend())


def notebook_html(result: Assessment, illustration: Illustration) -> str:
    """It has no script, and all text in it is escaped."""
    parts = list(result.parts.values())
    return str(
        _macros().notebook(
            result,
            illustration,
            [(unit, UnitView.of(unit)) for unit in in_order_of_need(parts)],
            marked_pieces(result.answer or "", parts),
            score_text(result.uncertainty),
            decision_on(result.p_wrong, result.abstain),
            shared_asset("units.css"),
        )
    )


def shared_asset(name: str) -> str:
    return (resources.files("vse.views") / "assets" / name).read_text(encoding="utf-8")


@cache
def _macros() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(shared_asset("units.html")).module


def _aside(value: object) -> str:
    return one_line(value_text(value), LONGEST_ASIDE)


def _as_json(value: object) -> str:
    """Write a value out here, because JavaScript would round a long integer."""
    return json.dumps(value, ensure_ascii=False)
