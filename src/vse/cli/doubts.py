"""After a check of given answers: the likeliest mistakes."""

import heapq
from collections import Counter
from pathlib import Path

from vse.cli.terminal import show_table
from vse.records.errors import one_line
from vse.store.contents import RunContents
from vse.store.formats import RecordWithResult
from vse.views.tables import Table
from vse.views.units import UnitView

SHOWN_DOUBTS = 10


def show_likely_mistakes(folder: Path) -> None:
    run = RunContents(folder)
    units = [(key, unit) for key, result in run.results.items() for unit in result.units]
    counts = Counter(unit.verdict for _, unit in units)
    tally = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in ("doubted", "unchecked", "backed"))
    summary = f"Of {len(units):,} {run.answer_format.plural}: {tally}."
    doubted = ((key, unit) for key, unit in units if unit.verdict == "doubted")
    worst = heapq.nlargest(SHOWN_DOUBTS, doubted, key=lambda entry: entry[1].uncertainty or 0)
    if not worst:
        print(summary)
        return
    has_fields = run.answer_format.part_kind == "field"
    rows = []
    for key, summarised in worst:
        result = run.index[key].read(RecordWithResult).result
        view = next(UnitView.of(unit) for unit in (result.units if result else ()) if unit.name == summarised.name)
        why = [
            *(reason.text for reason in view.reasons[:1]),
            *([f"Suggestion: {view.suggestion}"] * bool(view.suggestion)),
        ]
        shown = [key, *[view.name] * has_fields, view.value]
        rows.append([*(one_line(cell, 60) for cell in shown), view.score, " ".join(why)])
    print()
    header = ["Item", *["Field"] * has_fields, "Value", "Uncertainty", "Why"]
    show_table(Table("Likely mistakes", header, rows, [f"{summary} Go through them with: vse review {folder}"]))
