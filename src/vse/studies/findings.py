"""What a study hands back, and how it is written."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from vse.io.exports import as_cell
from vse.studies.drawing import FORMS, rendered
from vse.studies.formats import Analysis, Row
from vse.system.files import writing
from vse.system.own_outputs import is_replaceable, replacing_own, set_aside

STUDY = "study"
STATISTICS = ("value", "ci_low", "ci_high", "n", "p")


@dataclass(frozen=True)
class Findings:
    sentence: str
    table: list[Row]
    items: list[Row]
    figures: dict[str, Callable[[Figure], None] | None]
    """By what follows the study's name in the file's. None for one that there is nothing to draw in."""


def write_figures(study: str, findings: Findings, out: Path) -> list[str]:
    written = []
    for ending, draw in findings.figures.items():
        contents = rendered(draw) if draw else {}
        for form in FORMS:
            path = out / f"{study}{'-' * bool(ending)}{ending}.{form}"
            if contents:
                _write(path, contents[form])
                written.append(path.name)
            else:  # One from an earlier command would not match the table.
                if not is_replaceable(path, STUDY):
                    set_aside(path)
                with writing(path):
                    path.unlink(missing_ok=True)
    return written


def write_tables(analysis: Analysis, out: Path) -> None:
    contents = {
        ".csv": _as_csv(analysis.table, analysis.format_version),
        "-items.csv": _as_csv(analysis.items, analysis.format_version),
        ".json": analysis.model_dump_json(indent=1) + "\n",
    }
    for ending, text in contents.items():
        _write(out / f"{analysis.study}{ending}", text.encode())


def _write(path: Path, content: bytes) -> None:
    """A study takes hours, so an edited file does not stop it. That is kept under another name."""
    with replacing_own(path, STUDY, may_replace=lambda: set_aside(path).exists()) as file:
        file.write(content)


def _as_csv(rows: Sequence[Row], version: int) -> str:
    names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name in STATISTICS)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*names, "format_version"])
    writer.writerows([*(as_cell(row.get(name)) for name in names), version] for row in rows)
    return text.getvalue()
