"""Answers and samples that the user already has, as evidence."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError

from vse.answers.base.format import GIVEN_SAMPLE_KEYS, AnswerFormat
from vse.answers.base.units import ValueToFind
from vse.answers.selection import format_like, format_of, format_shown_by
from vse.config.groups import MAX_WITNESSES, FieldProfile
from vse.config.settings import Settings
from vse.models.replies import UNKNOWN_LOGPROB, read_reply
from vse.pipeline.case import Case
from vse.pipeline.plan import Plan
from vse.records.decimals import as_number, json_with_numbers
from vse.records.errors import InputError, first_problem, one_line
from vse.records.evidence import ANSWER, ANY_QUESTION, Draws, Notice, Sample
from vse.records.json_values import count_values
from vse.records.limits import MAX_ANSWER_CHARACTERS, MAX_SAMPLES, MAX_VALUES_IN_SAMPLES, check_question
from vse.sources.base.estimators import Method, bind, listed_methods, probes_of
from vse.sources.base.probes import PROBES, probe_named
from vse.sources.batch import profile_of
from vse.system.tasks import until_cancelled

GivenSample: TypeAlias = str | float | Mapping[str, Any] | list[Any] | BaseModel | None


def given_case(question: str, samples: Sequence[GivenSample], answer: GivenSample, settings: Settings) -> Case:
    check_question(question)
    if isinstance(samples, str | bytes | Mapping) or not hasattr(samples, "__len__"):
        raise InputError("The samples must be a list of answers.")
    if not 2 <= len(samples) <= MAX_SAMPLES:
        raise InputError(f"Scoring takes 2 to {MAX_SAMPLES} samples, not {len(samples)}.")
    tested, *others = read = [_sample(sample, format_of(settings.format_options)) for sample in (answer, *samples)]
    values = sum(count_values(sample.text) for sample in read)
    if values > MAX_VALUES_IN_SAMPLES:
        raise InputError(f"The samples hold about {values:,} values in all; the limit is {MAX_VALUES_IN_SAMPLES:,}.")
    own = {} if settings.format_options else format_shown_by([sample.text for sample in read if sample.valid])
    answer_format = format_of(settings.for_item(own).format_options)

    def as_draws(listed: list[Sample]) -> Draws:
        checked = [answer_format.checked(entry, question) for entry in until_cancelled(listed)]
        return Draws(samples=checked, constrained=answer_format.validates_replies)

    # They stand in for every probe that takes given samples: only the user knows how they were drawn.
    evidence = dict.fromkeys((entry.name for entry in PROBES if entry.takes_given_samples), as_draws(others))
    if tested.valid:
        evidence[ANSWER] = as_draws([tested])
        if problem := evidence[ANSWER].samples[0].problem:
            raise InputError(f"The answer under test cannot be scored: {problem}.")
    return Case(question, own_format=own, evidence=evidence)


def given_answer(given: GivenSample, question: str, answer_format: AnswerFormat) -> Draws:
    """The evidence that stands for an answer from elsewhere. Raises `InputError` if it is none."""
    sample = _sample(given, answer_format)
    if sample.status == "empty":
        raise InputError("The answer is empty.")
    if not answer_format.validates_replies and format_like(sample.text):
        raise InputError("The answer is JSON, and this run checks plain text; check JSON in a run of its own.")
    sample = answer_format.checked(sample, question, is_under_test=True)
    if not sample.valid:
        raise InputError(f"The answer cannot be checked: {sample.problem}.")
    return Draws(samples=[sample], constrained=answer_format.validates_replies)


def batch_of(items: Iterable[Sequence[GivenSample]], answer_format: AnswerFormat) -> dict[str, FieldProfile]:
    """The profile of some items, each an answer and then its others. What cannot be read is left out."""

    def values_in(answer: GivenSample) -> list[ValueToFind]:
        try:
            return answer_format.values_in(given_answer(answer, "", answer_format).samples[0].text)
        except InputError:
            return []

    return profile_of([values_in(answer), *filter(None, map(values_in, others))] for answer, *others in items)


def given_others(others: Mapping[str, GivenSample], question: str, answer_format: AnswerFormat) -> Draws:
    """Other systems' answers as evidence. One that is empty or breaks the format is left out, with a warning."""
    read = (_sample(other, answer_format) for other in others.values())
    samples = [answer_format.checked(sample, question, is_under_test=True) for sample in read]
    notices = [
        Notice(code="invalid-samples", message=f"The answer of {one_line(name, 60)} is left out: {sample.problem}.")
        for name, sample in zip(others, samples, strict=True)
        if not sample.valid
    ]
    return Draws(
        samples=samples,
        topics=[[name] for name in others],
        constrained=answer_format.validates_replies,
        notices=notices,
    )


def named_others(others: Sequence[GivenSample] | None) -> dict[str, GivenSample]:
    if isinstance(others, str | bytes) or not isinstance(others, Sequence | None):
        raise InputError("others must be a list of answers, such as others=[second].")
    if len(others or ()) > MAX_WITNESSES:
        raise InputError(f"The limit is {MAX_WITNESSES} other answers.")
    if others and len(others) == 1:
        return {"The other system": others[0]}
    return {f"System {number}": other for number, other in enumerate(others or (), 2)}


def question_or_any(question: str | None, plan: Plan) -> str:
    if question is not None:
        return question
    if not plan.answer_format.is_read_from_pages:
        raise InputError("Give the question too. Only a JSON answer needs none.")
    return (plan.policy and plan.policy.scope.question) or ANY_QUESTION


def format_of_answer(answer: GivenSample, settings: Settings) -> dict[str, Any]:
    """Where the user chose no format, the option for the one that the answer is in: JSON is checked by field."""
    return {} if settings.format_options else format_like(_sample(answer, format_of({})).text)


def methods_for_given(plan: Plan) -> list[Method]:
    """The methods that one set of samples can serve. `all` means those; naming another is an error."""
    for method in (plan.methods[0], *(bind(method, plan.settings) for method in listed_methods(plan.settings.methods))):
        if not _reads_one_set_of_samples(method):
            raise InputError(f"{method.name} is not available for given samples: it needs more calls to the model.")
    return list(filter(_reads_one_set_of_samples, plan.methods))


def _reads_one_set_of_samples(method: Method) -> bool:
    sets = [probe_named(name) for name in probes_of(method) if name != ANSWER]
    return len(sets) <= 1 and all(each.takes_given_samples for each in sets)


def _wraps_a_text(given: Mapping[str, Any]) -> bool:
    """With other keys and no token statistics, `text` is just one field of the answer."""
    return "text" in given and (len(given) == 1 or "logprobs" in given or "entropies" in given)


def _sample(given: GivenSample, answer_format: AnswerFormat) -> Sample:
    """An object with `text` wraps an answer, unless the format takes it as the answer itself."""
    fields: Mapping[str, Any] = {"text": given}
    if isinstance(given, Mapping) and _wraps_a_text(given) and not answer_format.takes_as_data(given):
        fields = given
    text = as_number(fields["text"]) if isinstance(fields["text"], Decimal) else fields["text"]
    try:
        if isinstance(text, Mapping | BaseModel | list) or answer_format.takes_as_data(text):
            text = json_with_numbers(text)
    except ValueError as error:
        raise InputError(f"Bad sample: {one_line(error, 120)}.") from None
    if not isinstance(text, str | int | float | None):
        raise InputError(f"A sample must be text or an object, not {type(text).__name__}.")
    if len(str(text)) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"A sample is over the limit of {MAX_ANSWER_CHARACTERS:,} characters.")
    sample = read_reply("" if text is None or text != text else str(text))  # NaN is how pandas says "empty".
    if sample.status == "empty":
        return Sample(status="empty", problem="the sample is empty")
    statistics = {name: fields.get(name) for name in GIVEN_SAMPLE_KEYS if name != "text"}
    try:
        sample = Sample.model_validate(sample.model_dump() | statistics)
    except ValidationError as error:
        raise InputError(f"Bad sample: {first_problem(error)}.") from None
    if sample.logprobs and min(sample.logprobs) <= UNKNOWN_LOGPROB:
        sample.logprobs = None
    return sample
