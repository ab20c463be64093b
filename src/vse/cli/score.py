"""`vse score`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from vse.answers.base.format import formats_by_option
from vse.cli.jobs import SOME_FAILED, carry_out
from vse.cli.messages import printable, say, warn
from vse.cli.options import SCORING_SETTINGS, Encoding, Json, Plugins, Preset, Sheet, load_plugins, with_settings
from vse.cli.terminal import show_assessment
from vse.io.answers import read_answers
from vse.io.tables import SheetChoice
from vse.pipeline.assessor import Assessor
from vse.records.errors import InputError
from vse.runs.launch import prepare_rescoring


@with_settings([*SCORING_SETTINGS, *formats_by_option()])
def score(
    file: Annotated[
        Path,
        typer.Argument(help="Rows of id, question, samples and optionally answer; - for standard input; or a run."),
    ],
    as_json: Json = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> int:
    load_plugins(plugins)
    if file.is_dir():
        return carry_out(prepare_rescoring(file, {"preset": preset, **settings}), as_json)
    assessor = Assessor(preset=preset, **settings)
    assessor.score("?", ["", ""])  # A method that given samples cannot serve is refused once, not on each row.
    status, choice = 0, SheetChoice(sheet)
    rows = read_answers(file, encoding, choice)
    for note in choice.notes:
        warn(note)
    for row in rows:
        try:
            result = assessor.score(row.question, row.samples, row.answer)
        except InputError as error:
            say(f"Error: {row.place}: {error}")
            status = SOME_FAILED
            if as_json:
                print(json.dumps({"id": row.id, "uncertainty": None, "error": str(error)}), flush=True)
            continue
        if as_json:
            print(json.dumps({"id": row.id, **result.model_dump()}, ensure_ascii=False), flush=True)
        else:
            print(f"\n{printable(row.id)}")
            show_assessment(result, row.question)
    return status
