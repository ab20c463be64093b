"""`vse check`"""

from typing import Annotated, Any

import typer

from vse.cli.options import ALL_SETTINGS, Json, Plugins, PolicyFile, Preset, load_plugins, with_settings
from vse.cli.terminal import print_result
from vse.pipeline.assessor import Assessor


@with_settings(ALL_SETTINGS)
def check(
    image: Annotated[list[str], typer.Argument(help="An image or a PDF, or several.")],
    question: Annotated[str, typer.Argument(help="What was asked about it.")],
    answer: Annotated[str, typer.Argument(help="The answer to check. --model is the model that checks it.")],
    as_json: Json = False,
    policy: PolicyFile = None,
    preset: Preset = None,
    plugins: Plugins = None,
    **settings: Any,
) -> None:
    load_plugins(plugins)
    result = Assessor(policy=policy, preset=preset, **settings).check(image, question, answer)
    print_result(result, as_json=as_json)
