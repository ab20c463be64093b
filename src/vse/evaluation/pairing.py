"""Find, for each unit of an answer, the unit of another answer to the same item that is about the same thing."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import JsonValue

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import NoUnits, kind_of_part
from vse.meaning.wording import canonical, same_value, surely_same
from vse.records.evidence import Sample
from vse.records.results import ResultSummary
from vse.records.units import UnitSummary

Readings = dict[str, tuple[str, str]]
"""By a part's name, how the old and the new answer read there."""


@dataclass(frozen=True, slots=True)
class Pair:
    old: UnitSummary | None
    new: UnitSummary | None
    is_same: bool
    """Whether both have the same value, however it is spelled."""
    are_rivals: bool = False
    """Whether they answer one question differently, so that at most one is right. Two claims need not."""


def paired_units(answer_format: AnswerFormat, old: ResultSummary, new: ResultSummary) -> list[Pair]:
    """Rows are matched by what they hold and claims by their text, so a new order changes nothing."""
    old_text, new_text = old.answer or "", new.answer or ""
    if old.part_kind is None:
        is_same = old_text == new_text or (not answer_format.literals and is_same_value(old_text, new_text))
        return [Pair(old.units[0], new.units[0], is_same, not is_same)] if old.units and new.units else []
    old_readings = _readings(answer_format, old_text, old_text, new_text)
    new_readings = _readings(answer_format, new_text, old_text, new_text)

    def content(unit: UnitSummary, readings: Readings) -> Hashable:
        return kind_of_part(unit.name), readings.get(unit.name) or json.dumps(unit.value, sort_keys=True)

    partners: dict[str, UnitSummary] = {}
    free = {unit.name: unit for unit in old.units}
    keys: tuple[Callable[[UnitSummary, Readings], Hashable], ...] = (
        lambda unit, readings: (unit.name, content(unit, readings)),
        content,
    )
    for key in keys:
        waiting = defaultdict[Hashable, deque[str]](deque)
        for unit in free.values():
            waiting[key(unit, old_readings)].append(unit.name)
        for unit in new.units:
            if unit.name not in partners and (names := waiting[key(unit, new_readings)]):
                partners[unit.name] = free.pop(names.popleft())

    def pair(before: UnitSummary | None, now: UnitSummary | None, reading: tuple[str, str] | None) -> Pair:
        if reading is None:  # A claim, or something that the answer left out: the same if both have it.
            return Pair(before, now, before is not None and now is not None)
        return Pair(before, now, reading[0] == reading[1], reading[0] != reading[1])

    return [
        *(pair(partners.get(unit.name), unit, new_readings.get(unit.name)) for unit in new.units),
        *(pair(unit, None, old_readings.get(unit.name)) for unit in free.values()),
    ]


def is_same_value(first: JsonValue, second: JsonValue) -> bool:
    """Texts may differ in case, punctuation and notation."""
    if isinstance(first, str) and isinstance(second, str):
        return surely_same(canonical(first), canonical(second)) or same_value(first, second)
    return first == second


def _readings(answer_format: AnswerFormat, own: str, old: str, new: str) -> Readings:
    """Under the names that the parts have in `own`. Empty for equal answers, whose units pair by name."""
    if old != new:
        with suppress(NoUnits, ValueError):
            parts = answer_format.units("", Sample(text=own), [own, new if own == old else old])
            return {
                part.name: (part.readings[old].text, part.readings[new].text)
                for part in parts
                if part.name and part.readings
            }
    return {}
