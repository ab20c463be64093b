"""`vse demo`"""

from typing import Any

from vse.answers.selection import format_options_in
from vse.cli.messages import say
from vse.cli.options import ALL_SETTINGS, Json, Preset, with_settings
from vse.cli.terminal import show_assessment
from vse.config.groups import ModelSettings
from vse.pipeline.assessor import ask, check
from vse.records.errors import needing_extra
from vse.records.results import Assessment

# A photograph that scikit-learn ships (CC BY 2.0; credited in its README). Both questions share its encoded views.
PHOTOGRAPH = "flower.jpg"
QUESTIONS = ("What color is the flower?", "What kind of flower is this?")
CAPTION = "An orange flower with many petals. A bee sits on the flower."


@with_settings(ALL_SETTINGS)
def demo(as_json: Json = False, preset: Preset = None, **settings: Any) -> None:
    with needing_extra("analysis"):
        from sklearn.datasets import load_sample_image

    def show(result: Assessment, question: str | None) -> None:
        if as_json:
            print(result.model_dump_json(), flush=True)
        else:
            print()
            show_assessment(result, question)

    photograph, options = load_sample_image(PHOTOGRAPH), {"preset": preset, **settings}
    say("Two questions about a photograph of an orange dahlia. The first use downloads the models.")
    for question in QUESTIONS:
        show(ask(photograph, question, **options), question)
    # Programs read one line for each question, and other options may not suit claims.
    if not as_json and not format_options_in(settings):
        say("\nNow a caption from elsewhere, with an invented bee.")
        checker = {name: value for name, value in settings.items() if name in ModelSettings.model_fields}
        show(check(photograph, "Describe this image.", CAPTION, claims=True, **checker), None)
