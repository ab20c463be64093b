"""`vse demo`"""

from typing import Any

from vse.cli.messages import say
from vse.cli.options import ALL_SETTINGS, Json, Preset, with_settings
from vse.cli.terminal import show_assessment
from vse.config.scoring import AUTO
from vse.pipeline.assessor import Assessor

# A photograph that scikit-learn ships (CC BY 2.0; credited in its README). Both questions share its encoded views.
PHOTOGRAPH = "flower.jpg"
QUESTIONS = ("What color is the flower?", "What kind of flower is this?")


@with_settings(ALL_SETTINGS)
def demo(as_json: Json = False, preset: Preset = None, **settings: Any) -> None:
    from sklearn.datasets import load_sample_image

    usual = {} if preset else {"method": AUTO}
    assessor = Assessor(preset=preset, **usual | settings)
    say("Two questions about a photograph of an orange dahlia. The first use downloads the models.")
    for question in QUESTIONS:
        result = assessor.ask(load_sample_image(PHOTOGRAPH), question)
        if as_json:
            print(result.model_dump_json(), flush=True)
        else:
            print()
            show_assessment(result, question)
