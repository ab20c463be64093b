"""The Python interface to the pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import ClassVar, Unpack

from vse.config.keywords import Keywords, NameOrFunction, OtherKeywords
from vse.media.documents import Images, as_sources
from vse.models.pool import ModelPool
from vse.models.served_name import with_served_name
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.given import (
    GivenSample,
    format_of_answer,
    given_case,
    methods_for_given,
    named_others,
    question_or_any,
)
from vse.pipeline.plan import Plan, Plans
from vse.records.errors import VseError
from vse.records.results import Assessment, Illustration
from vse.system.tasks import in_thread

QUESTIONS_AT_ONCE = 64
"""Of those that are awaited, unless `concurrency` is higher. Each holds its decoded images."""


class Assessor:
    """Holds the settings and the models, for repeated and batched use. Any number of threads and tasks may
    use it at once: their requests overlap under one limit, and share batches on a local model.

    Args:
        **settings: The options of the command line, with underscores: `model`, `base_url`, `views`, `preset` and
            so on. `model` and `witness` may be functions from a PIL image, a prompt and a temperature to text. With
            `policy`, a file or the result of `Run.calibrate`, answers get `p_wrong` and `abstain`.
    """

    _shared_models: ClassVar[ModelPool | None] = None

    def __init__(self, model: NameOrFunction | None = None, **settings: Unpack[OtherKeywords]) -> None:
        self._plans = Plans(with_served_name(settings if model is None else {"model": model, **settings}))
        self._pool = self._shared_models or ModelPool()
        self._threads = ThreadPoolExecutor(max(QUESTIONS_AT_ONCE, self._plans.settings.concurrency or 0), "vse")

    def ask(self, image: Images, question: str) -> Assessment:
        """Answer a question about an image, a document or a list of them, and say how far to doubt the answer.

        Raises:
            InputError: The image or the question cannot be used.
            NoAnswerError: The model's answer was empty, refused or failed.
            ModelError: A model cannot be loaded or reached.
        """
        return self._assess(self._plans.for_asking, Case(question, as_sources(image)))

    def check(
        self,
        image: Images,
        question: str | None = None,
        answer: GivenSample = None,
        *,
        others: Sequence[GivenSample] | None = None,
    ) -> Assessment:
        """Say how far to doubt an answer from anywhere, by the page for JSON, and by the models that look at the image.

        Args:
            image: What the answer is about: an image, a document or a list of them.
            question: What was asked. JSON needs no question.
            answer: A text or a number. JSON, as text, as data or as a pydantic object, is checked field by field.
            others: The answers of other systems to the same question, as witnesses.

        Raises:
            InputError: The image or the question cannot be used, or the answer is empty or breaks the format.
            ModelError: A model cannot be loaded or reached.
        """
        named = named_others(others)
        plan = self._plans.for_checking_like(format_of_answer(answer, self._plans.settings), list(named))
        asked = question_or_any(question, plan)
        return self._assess(plan, Case(asked, as_sources(image), given_answer=answer, others=named))

    async def ask_async(self, image: Images, question: str) -> Assessment:
        """`ask`, to be awaited. Cancelling the task stops its requests."""
        return await in_thread(partial(self.ask, image, question), self._threads)

    async def check_async(
        self,
        image: Images,
        question: str | None = None,
        answer: GivenSample = None,
        *,
        others: Sequence[GivenSample] | None = None,
    ) -> Assessment:
        """`check`, to be awaited. Cancelling the task stops its requests."""
        return await in_thread(partial(self.check, image, question, answer, others=others), self._threads)

    def ask_many(self, questions: Iterable[tuple[Images, str]]) -> Iterator[Assessment | VseError]:
        """Like `ask` for each pair of image and question, in order. A bad item yields its error, and the rest go on."""
        cases = (Case(question, as_sources(image), previews=[]) for image, question in questions)
        for case in Driver(self._plans.for_asking, self._pool).process(cases):
            yield case.error or _result_of(case)

    def score(self, question: str, samples: Sequence[GivenSample], answer: GivenSample = None) -> Assessment:
        """Score answers that you already have, with no vision model.

        Args:
            question: What was asked.
            samples: Texts, or mappings with `text` and optionally `logprobs` and `entropies`. JSON objects, as text
                or as data, are scored field by field.
            answer: The answer under test, in the same form.
        """
        case = given_case(question, samples, answer, self._plans.settings)
        plan = self._plans.for_scoring(case)
        return Driver(plan, self._pool).score(case, methods_for_given(plan))

    def _assess(self, plan: Plan, case: Case) -> Assessment:
        (done,) = Driver(plan, self._pool).process([replace(case, previews=[])])
        if done.error is not None:
            raise done.error
        return _result_of(done)


class _SharingAssessor(Assessor):
    """All of these have one pool of models, so that `ask`, `check` and `score` keep theirs from call to call."""

    _shared_models = ModelPool()


def ask(image: Images, question: str, **settings: Unpack[Keywords]) -> Assessment:
    """`Assessor(**settings).ask(image, question)`, with the last models kept loaded between calls."""
    return _SharingAssessor(**settings).ask(image, question)


def check(
    image: Images,
    question: str | None = None,
    answer: GivenSample = None,
    *,
    others: Sequence[GivenSample] | None = None,
    **settings: Unpack[Keywords],
) -> Assessment:
    """`Assessor(**settings).check(image, question, answer)`, with the last models kept loaded between calls."""
    return _SharingAssessor(**settings).check(image, question, answer, others=others)


def score(
    question: str, samples: Sequence[GivenSample], answer: GivenSample = None, **settings: Unpack[Keywords]
) -> Assessment:
    """`Assessor(**settings).score(question, samples, answer)`, with the last model kept loaded between calls."""
    return _SharingAssessor(**settings).score(question, samples, answer)


def _result_of(case: Case) -> Assessment:
    assert case.result is not None
    case.result._shown = Illustration(case.question, case.previews or [])
    return case.result
