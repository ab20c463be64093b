"""The Python interface to the pipeline."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar

from vse.core.errors import VseError
from vse.core.records import Assessment
from vse.media.images import ImageSource
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import GivenSample, given_case, methods_for_given
from vse.pipeline.plan import plan_from_options

_SHARED_MODELS_LOCK = threading.RLock()


class Assessor:
    """Holds the settings and the models, for repeated and batched use. Use it from one thread at a time.

    Args:
        **settings: The options of the command line, with underscores: `model`, `base_url`, `views`, `preset` and
            so on. `model` may also be a function from a PIL image, a prompt and a temperature to text. With
            `policy`, a file or the result of `Run.calibrate`, answers get `p_wrong` and `abstain`.
    """

    _shared_models: ClassVar[ModelPool | None] = None

    def __init__(self, model: Any = None, **settings: Any) -> None:
        plan = plan_from_options(settings if model is None else {"model": model, **settings})
        self._driver = Driver(plan, self._shared_models)

    def ask(self, image: ImageSource, question: str) -> Assessment:
        """Answer a question about an image, and say how far to doubt the answer.

        Raises:
            InputError: The image or the question cannot be used.
            NoAnswerError: The model's answer was empty, refused or failed.
            ModelError: A model cannot be loaded or reached.
        """
        outcome = next(self.ask_many([(image, question)]))
        if isinstance(outcome, VseError):
            raise outcome
        return outcome

    def ask_many(self, questions: Iterable[tuple[ImageSource, str]]) -> Iterator[Assessment | VseError]:
        """Like `ask` for each pair of image and question, in order. A bad item yields its error, and the rest go on."""
        cases = (Case(question, [image]) for image, question in questions)
        for case in self._driver.process(cases):
            yield case.error or _result_of(case)

    def score(self, question: str, samples: Sequence[GivenSample], answer: GivenSample = None) -> Assessment:
        """Score answers that you already have, with no vision model.

        Args:
            question: What was asked.
            samples: Texts, or mappings with `text` and optionally `logprobs` and `entropies`. JSON objects, as text
                or as data, are scored field by field.
            answer: The answer under test, in the same form.
        """
        case = given_case(question, samples, answer, self._driver.plan.settings)
        return self._driver.score(case, methods_for_given(self._driver.plan))


class _SharingAssessor(Assessor):
    """All of these have one pool of models, so that `ask` and `score` keep theirs from call to call."""

    _shared_models = ModelPool()


def ask(image: ImageSource, question: str, **settings: Any) -> Assessment:
    """`Assessor(**settings).ask(image, question)`, with the last models kept loaded between calls."""
    with _SHARED_MODELS_LOCK:
        return _SharingAssessor(**settings).ask(image, question)


def score(question: str, samples: Sequence[GivenSample], answer: GivenSample = None, **settings: Any) -> Assessment:
    """`Assessor(**settings).score(question, samples, answer)`, with the last model kept loaded between calls."""
    with _SHARED_MODELS_LOCK:
        return _SharingAssessor(**settings).score(question, samples, answer)


def _result_of(case: Case) -> Assessment:
    assert case.result is not None
    return case.result
