"""Put a run's report together as one HTML page, which needs no file beside it."""

import base64
import hashlib
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from vse.evaluation.of_run import evaluate_run
from vse.evaluation.rows import graded_rows
from vse.evaluation.run_grades import grades_of
from vse.media.addresses import forget_fetches
from vse.records.errors import InputError, needing_extra
from vse.records.results import Row
from vse.store.contents import RunContents
from vse.store.resuming import image_has_changed
from vse.views.report.entries import Context, entry, images_of
from vse.views.report.graded import GradedScores, add_unseen_omissions
from vse.views.report.pictures import attach_pictures
from vse.views.report.selection import Selection
from vse.views.report.verdict import verdict_on
from vse.views.tables import tables_of
from vse.views.units import legend_html, shared_asset


@dataclass(frozen=True)
class Inline:
    text: str

    @property
    def permit(self) -> str:
        """What lets this text, and no other, through the page's content security policy."""
        return f"'sha256-{base64.b64encode(hashlib.sha256(self.text.encode()).digest()).decode()}'"


def asset(shared: str, *names: str) -> Inline:
    """A file that all views share, and then the report's own files."""
    return Inline("\n".join([shared_asset(shared), *map(_own_file, names)]))


def _own_file(name: str) -> str:
    return (resources.files("vse.views.report") / "assets" / name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Report:
    html: str
    items: int
    shown: int
    warnings: list[str]


def build_report(folder: Path, limit: int, **grading: Any) -> Report:
    """The table and the curves rest on the whole run, and `limit` bounds the items that are shown one by one."""
    forget_fetches()
    run = RunContents(folder)
    selection, grades = Selection(len(run.items), limit), grades_of(run, **grading)
    answers, fields = GradedScores(run.methods), GradedScores(run.methods)
    for row in graded_rows(run, None, grades):
        answers.add(row)
        add_unseen_omissions(row, grades)
        selection.add(row)
        for field in row["units"] if row["part_kind"] else ():
            fields.add(field)
    comparison = _comparison(run, grading, selection, answers, fields) if answers else None
    warnings = list(comparison["warnings"] if comparison else run.warnings)

    rows, items = selection.rows(), {item.id: item for item in run.items}
    replaced = {row["id"] for row in rows if image_has_changed(items[row["id"]], run.index[row["id"]].summary)}
    if replaced:
        warnings.append(f"The pictures of {len(replaced)} items have changed since the run, such as {min(replaced)!r}.")
    context = Context(run, items, replaced, _above_all_folders(rows))
    entries = [entry(row, context) for row in rows]
    pictures = attach_pictures(rows, entries)
    if problems := [picture["problem"] for picture in pictures if "problem" in picture]:
        warnings.append(f"{len(problems)} of {len(pictures)} pictures cannot be shown. {problems[0]}")

    entry_numbers = {row["id"]: number for number, row in enumerate(rows)}
    html = _render(
        name=folder.expanduser().resolve().name,
        model=run.model_name,
        items=len(run.items),
        shown=len(rows),
        selection=selection,
        comparison=comparison,
        warnings=warnings,
        legend=legend_html(),
        data={
            "entries": entries,
            "pictures": pictures,
            "sample": [entry_numbers[row["id"]] for row in selection.sample.rows()],
            "galleries": [
                {"entries": [entry_numbers[row["id"]] for row in members.rows()], **asdict(gallery)}
                for gallery, members in selection.galleries.items()
            ],
        },
    )
    return Report(html, len(run.items), len(rows), warnings)


def _above_all_folders(rows: list[Row]) -> str:
    """Up to the last folder that all pictures are in, which stays searchable by its own name."""
    steps = os.path.commonprefix([Path(path).parent.parts for row in rows for path in images_of(row)])  # noqa: RUF071
    return str(Path(*steps[:-1])) if len(steps) > 1 else ""


def _comparison(
    run: RunContents, grading: Mapping[str, Any], selection: Selection, answers: GradedScores, fields: GradedScores
) -> dict[str, Any]:
    against = partial(evaluate_run, run, None, seed=0, grading=grading)
    evaluation, ((reported, _),) = against(None), selection.methods.most_common(1)
    table, *by_field = tables_of([evaluation])
    try:
        with needing_extra("analysis"):
            from vse.views.report.figures import plots
        drawn, warnings = plots(answers if evaluation.unit == "answers" else fields, evaluation, reported), []
    except InputError as missing:
        drawn, warnings = [], [f"There are no plots. {missing}"]
    return {
        "unit": evaluation.unit,
        "verdict": verdict_on(evaluation, against),
        "table": table,
        "by_field": by_field,
        "plots": drawn,
        "warnings": [*evaluation.warnings, *warnings],
    }


def _render(**values: Any) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["grouped"] = "{:,}".format
    style, script = asset("units.css", "report.css"), asset("units.js", "cards.js", "views.js")
    return environment.from_string(_own_file("report.html")).render(style=style, script=script, **values)
