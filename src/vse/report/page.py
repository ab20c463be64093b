"""Put a run's report together as one HTML page."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from vse.grading.comparison import Evaluation
from vse.grading.tables import tables_of
from vse.media.documents import Page
from vse.report.embedding import asset
from vse.report.entries import entry, images_of
from vse.report.graded import GradedScores
from vse.report.selection import Selection
from vse.report.thumbnails import Shown, thumbnails
from vse.runs.rows import Row, parts_in
from vse.runs.run import load_run


@dataclass(frozen=True)
class Report:
    html: str
    items: int
    shown: int
    warnings: list[str]


def build_report(folder: Path, limit: int, **grading: Any) -> Report:
    """The table and the curves rest on the whole run, and `limit` bounds the items that are shown one by one."""
    run = load_run(folder)
    selection, methods = Selection(len(run), limit), run.methods
    answers, fields = GradedScores(methods), GradedScores(methods)
    for row in run.rows(**grading):
        selection.add(row)
        answers.add(row)
        for field in parts_in(row).values():
            fields.add(field)
    evaluation = run.evaluate(**grading) if answers else None

    rows, place = selection.rows(), folder.expanduser().resolve()
    pictures, picture_numbers = _pictures_of(rows)
    warnings = list(evaluation.warnings if evaluation else run.warnings)
    if problems := [picture["problem"] for picture in pictures if "problem" in picture]:
        warnings.append(f"{len(problems)} of {len(pictures)} pictures cannot be shown. {problems[0]}")

    comparison = None
    if evaluation:
        ((reported, _),) = selection.methods.most_common(1)
        comparison = _comparison(evaluation, answers if evaluation.unit == "answers" else fields, reported)

    entry_numbers = {row["id"]: number for number, row in enumerate(rows)}
    html = _render(
        name=place.name,
        model=run.settings["model"],
        items=len(run),
        shown=len(rows),
        selection=selection,
        comparison=comparison,
        warnings=warnings,
        data={
            "entries": [entry(row, place.as_uri(), picture_numbers[row["id"]]) for row in rows],
            "pictures": pictures,
            "sample": [entry_numbers[row["id"]] for row in selection.sample.rows()],
            "galleries": [[entry_numbers[row["id"]] for row in each.rows()] for each in selection.galleries.values()],
        },
    )
    return Report(html, len(run), len(rows), warnings)


def _pictures_of(rows: list[Row]) -> tuple[list[Shown], dict[str, list[int]]]:
    """Each picture once, and by id the numbers of an item's own."""
    sources = {
        row["id"]: [Page(path, row["page"]) if row.get("page") else path for path in images_of(row)] for row in rows
    }
    pictures: list[Shown] = []
    numbers = {}
    for source, pages in thumbnails(dict.fromkeys(each for own in sources.values() for each in own)).items():
        numbers[source] = range(len(pictures), len(pictures) + len(pages))
        pictures += pages
    return pictures, {key: [number for each in own for number in numbers[each]] for key, own in sources.items()}


def _comparison(evaluation: Evaluation, graded: GradedScores, reported: str) -> dict[str, Any]:
    from vse.report.figures import plots  # Matplotlib is slow to import.

    table, *by_field = tables_of([evaluation])
    return {"unit": evaluation.unit, "table": table, "by_field": by_field, "plots": plots(graded, evaluation, reported)}


def _render(**values: Any) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["grouped"] = "{:,}".format
    template = environment.from_string(asset("report.html").text)
    return template.render(
        style=asset("report.css", "media/boxes.css"),
        script=asset("marks.js", "media/boxes.js", "cards.js", "views.js"),
        **values,
    )
