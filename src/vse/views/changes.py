"""Lay the changes between two runs out as tables of plain text."""

import json
from collections.abc import Iterator

from vse.evaluation.changes import DIRECTIONS, Change, Rate, RunChanges, UnitState
from vse.records.errors import one_line
from vse.views.tables import Table

SHOWN_CHANGES, SHOWN_FIELDS, LONGEST_VALUE = 50, 20, 50


def tables_of_changes(found: RunChanges) -> Iterator[Table]:
    """The conclusion comes last, where a terminal and the log of a build leave it in view."""
    has_parts = bool(found.by_field)
    if found.changes:
        rows = [_row(change, has_parts) for change in found.changes[:SHOWN_CHANGES]]
        more = len(found.changes) - len(rows)
        notes = [f"And {more:,} more, which --json lists."] if more else []
        yield Table("Changes", ["Item", *["Name"] * has_parts, "Old", "New", "Change"], rows, notes)
    if has_parts:
        rows = [[one_line(name, 60), *map(str, counts.values())] for name, counts in found.by_field.items()]
        yield Table("Changes by name", ["Name", *map(str.title, DIRECTIONS)], rows[:SHOWN_FIELDS], [])
    rates = {"Error rate": found.error_rate, "Doubted": found.doubted_share}
    yield Table(
        f"{found.new} against {found.old}",
        ["", "Old", "New", "Difference [95 % interval]", found.unit.title()],
        [[name, *_figures(rate)] for name, rate in rates.items() if rate],
        [f"{found.changed_items:,} of {found.items:,} items changed. {_conclusion(found)}"],
    )


def _row(change: Change, has_parts: bool) -> list[str]:
    names = [one_line(name, 60) for name in (change.id, change.name)[: 1 + has_parts]]
    return [*names, _cell(change.old), _cell(change.new), "" if change.direction == "other" else change.direction]


def _cell(state: UnitState | None) -> str:
    if state is None:
        return "(none)"
    grade = "" if state.correct is None else ", right" if state.correct else ", wrong"
    value = "nothing" if state.value is None else one_line(json.dumps(state.value, ensure_ascii=False), LONGEST_VALUE)
    return f"{value} ({state.verdict}{grade})"


def _figures(rate: Rate) -> list[str]:
    counts = " / ".join(f"{count:,}" for count in dict.fromkeys((rate.old_units, rate.new_units)))
    return [
        f"{rate.old:.1%}",
        f"{rate.new:.1%}",
        f"{rate.difference:+.1%} [{rate.ci[0]:+.1%}, {rate.ci[1]:+.1%}]",
        counts,
    ]


def _conclusion(found: RunChanges) -> str:
    rate = found.error_rate or found.doubted_share
    measure = "its error rate" if found.error_rate else "the share that is doubted, since there are no labels"
    outcome = "is worse" if found.worse else "is better" if rate.ci[1] < 0 else "does not clearly differ"
    return f"The new run {outcome}, by {measure}."
