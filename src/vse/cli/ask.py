"""`vse ask`"""

from typing import Annotated, Any

import typer

from vse.cli.options import ALL_SETTINGS, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.cli.terminal import print_result
from vse.pipeline.assessor import Assessor


@with_settings(ALL_SETTINGS)
def ask(
    image: Annotated[list[str], typer.Argument(help="An image or a PDF, or several.")],
    question: Annotated[str, typer.Argument(help="What to ask about it.")],
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    load_plugins(plugins)
    result = Assessor(policy=policy, preset=preset, **settings).ask(image, question)
    print_result(result, as_json=as_json)
