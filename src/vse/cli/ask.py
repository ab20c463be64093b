"""`vse ask`"""

from typing import Annotated, Any

import typer

from vse.cli.messages import warn
from vse.cli.options import ALL_SETTINGS, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.cli.terminal import show_assessment
from vse.pipeline.assessor import Assessor


@with_settings(ALL_SETTINGS)
def ask(
    image: Annotated[str, typer.Argument(help="An image file.")],
    question: Annotated[str, typer.Argument(help="What to ask about it.")],
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    load_plugins(plugins)
    result = Assessor(policy=policy, preset=preset, **settings).ask(image, question)
    if as_json:
        print(result.model_dump_json())
        for notice in result.warnings:
            warn(notice.message)
    else:
        show_assessment(result)
