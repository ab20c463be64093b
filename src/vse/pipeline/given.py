"""Answers that the user already has, as evidence."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from vse.errors import InputError, first_problem, one_line
from vse.estimators.base import Method, listed_methods, probes_of
from vse.models.replies import UNKNOWN_LOGPROB, held_to, read_reply
from vse.pipeline.case import Case
from vse.records import Draws, Sample
from vse.settings import MAX_ANSWER_CHARACTERS, MAX_SAMPLES, Settings, check_question
from vse.structured.schemas import Schema, breach_of

GivenSample: TypeAlias = str | float | Mapping[str, Any] | list[Any] | BaseModel | None
# The samples stand in for any of these sets: only the user knows how they were drawn.
STAND_INS = ("clean", "perturbed", "three-views")
STATISTICS = ("logprobs", "entropies")


def given_case(question: str, samples: Sequence[GivenSample], answer: GivenSample, settings: Settings) -> Case:
    check_question(question)
    if isinstance(samples, str | bytes | Mapping) or not hasattr(samples, "__len__"):
        raise InputError("The samples must be a list of answers.")
    if not 2 <= len(samples) <= MAX_SAMPLES:
        raise InputError(f"Scoring takes 2 to {MAX_SAMPLES} samples, not {len(samples)}.")
    tested, *read = (_sample(each, settings.schema) for each in (answer, *samples))
    schema = settings.schema
    if schema is None and not settings.choices and _are_objects([tested, *read]):
        schema = {"type": "object"}

    def as_draws(listed: list[Sample]) -> Draws:
        written = None if schema is None else json.dumps(schema)
        held = [held_to(each, settings.choices or (), written, question) for each in listed]
        return Draws(samples=held, constrained=bool(settings.choices or written))

    evidence = dict.fromkeys(STAND_INS, as_draws(read))
    if tested.valid:
        evidence["answer"] = as_draws([tested])
        if problem := evidence["answer"].samples[0].problem:
            raise InputError(f"The answer under test cannot be scored: {problem}.")
    return Case(question, own_settings={"schema": schema}, evidence=evidence)


def methods_for_given(methods: Sequence[Method], settings: Settings) -> list[Method]:
    """The methods that one set of samples can serve. `all` means those; naming another is an error."""
    written = settings.methods if isinstance(settings.methods, str) else ",".join(settings.methods)
    named = listed_methods([settings.method, *(name for name in written.split(",") if name.strip() != "all")])
    usable = [each for each in methods if probes_of(each)[1:] in ([], *([name] for name in STAND_INS))]
    for method in named:
        if method not in usable:
            raise InputError(f"{method.name} is not available for given samples: it needs more calls to the model.")
    return usable


def _are_objects(samples: Sequence[Sample]) -> bool:
    """Whether most of the samples are JSON objects, and so are better scored by field."""
    texts = [sample.text for sample in samples if sample.valid]
    objects = sum("{" in text and breach_of('{"type": "object"}', text) is None for text in texts)
    return 2 * objects > len(texts)


def _sample(given: GivenSample, schema: Schema | None) -> Sample:
    """An object with `text` wraps an answer, unless the schema makes it the answer itself."""
    is_wrapped = isinstance(given, Mapping) and "text" in given
    if isinstance(given, Mapping) and schema is not None:
        is_wrapped &= given.keys() <= {"text", *STATISTICS} and "text" not in schema.get("properties", ())
    fields: Mapping[str, Any] = given if is_wrapped and isinstance(given, Mapping) else {"text": given}
    text = fields["text"]
    try:
        if isinstance(text, Mapping | BaseModel) or (schema is not None and isinstance(text, list | bool)):
            text = to_json(text).decode()
    except ValueError as error:
        raise InputError(f"Bad sample: {one_line(error, 120)}.") from None
    if not isinstance(text, str | int | float | None):
        raise InputError(f"A sample must be text or an object, not {type(text).__name__}.")
    if len(str(text)) > MAX_ANSWER_CHARACTERS:
        raise InputError(f"A sample is over the limit of {MAX_ANSWER_CHARACTERS:,} characters.")
    sample = read_reply("" if text is None or text != text else str(text))  # NaN is how pandas says "empty".
    if sample.status == "empty":
        return Sample(status="empty", problem="the sample is empty")
    statistics = {name: fields.get(name) for name in STATISTICS}
    try:
        sample = Sample.model_validate(sample.model_dump() | statistics)
    except ValidationError as error:
        raise InputError(f"Bad sample: {first_problem(error)}.") from None
    if sample.logprobs and min(sample.logprobs) <= UNKNOWN_LOGPROB:
        sample.logprobs = None
    return sample
