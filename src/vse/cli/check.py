"""`vse check`"""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from vse.answers.selection import format_like
from vse.cli.options import ALL_SETTINGS, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.cli.terminal import print_result
from vse.media.addresses import is_address
from vse.pipeline.assessor import Assessor
from vse.records.errors import InputError
from vse.records.limits import MAX_ANSWER_CHARACTERS
from vse.system.user_text import read_text


@with_settings(ALL_SETTINGS)
def check(
    arguments: Annotated[
        list[str],
        typer.Argument(
            metavar="IMAGE... [QUESTION] ANSWER",
            help="An image or a PDF, or several; what was asked; and the answer. JSON needs no question, and may be "
            "a .json file.",
        ),
    ],
    others: Annotated[
        list[str] | None, typer.Option("--other", help="Another system's answer, as a witness; repeat it for more.")
    ] = None,
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    load_plugins(plugins)
    *images, answer = arguments
    answer = _text_of(answer)
    is_about_a_file = bool(images) and (len(images) == 1 or is_address(images[-1]) or os.path.isfile(images[-1]))  # noqa: PTH113
    question = (
        None if not images or (is_about_a_file and (format_like(answer) or "schema" in settings)) else images.pop()
    )
    if not images:
        raise InputError("An argument is missing. Give these in order: image, question, answer.")
    assessor = Assessor(policy=policy, preset=preset, **settings)
    print_result(assessor.check(images, question, answer, others=list(map(_text_of, others or ()))), as_json=as_json)


def _text_of(answer: str) -> str:
    is_a_file = answer.lower().endswith(".json") and os.path.isfile(answer)  # noqa: PTH113
    return read_text(Path(answer), 4 * MAX_ANSWER_CHARACTERS) if is_a_file else answer
