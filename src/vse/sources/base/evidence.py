"""What a source or an estimator is given: the whole answer, or the evidence about one of its units."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar, cast

import numpy as np
from pydantic import BaseModel, JsonValue

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import AnswerPart, Claim, Reading, ValueToFind
from vse.config.settings import Settings
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import ENTAILMENT, Comparer
from vse.records.arrays import Floats, unpack_vector
from vse.records.errors import one_line
from vse.records.evidence import ANSWER, Draws, Sample
from vse.records.units import WHOLE_ANSWER, Unit
from vse.sources.base.probes import PROBES

Read = TypeVar("Read")
Observed = TypeVar("Observed", bound=BaseModel)
LONGEST_QUOTE = 80


class NoScore(Exception):
    """The evidence does not allow a score. The score becomes null, and the message a warning."""


class Unchecked(NoScore):
    """Nothing failed, but the method has no way to judge this unit. Its doubt about other units still counts."""


class Evidence:
    """All that the models said about one item, and ways to compare what they said.

    Reading something that is missing, or of which fewer than half the samples are valid, ends the estimator
    with a null score and a warning; it need not check.
    """

    def __init__(
        self,
        question: str,
        draws: Mapping[str, Draws],
        comparer: Comparer,
        *,
        is_whole: bool = True,
        claim: Claim | None = None,
        stated: ValueToFind | None = None,
        shared: dict[object, Any] | None = None,
        readings: Iterable[Reading] = (),
        model_names: Mapping[str, str] | None = None,
        parts_in_all: int = 1,
    ) -> None:
        self.question = question
        self.claim = claim
        """Where the answer is long text: the claim that is being scored."""
        self.stated = stated
        """The value that is being scored, as the answer under test has it."""
        self._shared = {} if shared is None else shared
        self.is_whole = is_whole
        """False where the evidence has been cut down to one part of the answer, such as a field."""
        self.parts_in_all = parts_in_all
        """How many fields or claims the answer has."""
        self._draws = draws
        self._comparer = comparer
        self._values = {reading.text: reading.value for reading in readings}
        self._model_names = model_names or {}

    @property
    def answer(self) -> Sample:
        """The answer under test."""
        return self.samples(ANSWER)[0]

    def all_samples(self, probe: str) -> list[Sample]:
        """A probe's samples in the order of its requests, the invalid ones included."""
        return self.draws_of(probe).samples

    def samples(self, probe: str) -> list[Sample]:
        """A probe's valid samples."""
        return self._usable_draws_of(probe).valid_samples

    def by_view(self, probe: str) -> dict[int | None, list[Sample]]:
        """A probe's valid samples by the number of their view. The clean image's is None."""
        groups = self._usable_draws_of(probe).by_view().items()
        return {
            number: valid for number, samples in groups if (valid := [sample for sample in samples if sample.valid])
        }

    def texts(self, probe: str) -> list[str]:
        """The texts of a probe's valid samples."""
        return [sample.text for sample in self.samples(probe)]

    def hidden_states(self, probe: str, layer: Literal["middle", "last"] = "last") -> Floats:
        """A row for each valid sample of a probe that asked for them: the model's state at its last token."""
        packed = [(sample.hidden_states or {}).get(layer) for sample in self.samples(probe)]
        if not all(packed):
            raise NoScore(f"the samples of the probe {probe} have no hidden states of the layer {layer!r}")
        return np.array([unpack_vector(each) for each in packed if each])

    def read_once(self, probe: str, read: Callable[[Draws], Read]) -> Read:
        """What a function makes of all that a probe gathered. It is called once, however many parts the answer has."""
        if (probe, read) not in self._shared:
            self._shared[probe, read] = read(self.draws_of(probe))
        return cast(Read, self._shared[probe, read])

    def observed(self, reader: str, kind: type[Observed]) -> Observed:
        """What a reader found, as the pydantic model that it returns."""
        if (failure := self.draws_of(reader).failure) is not None:
            raise NoScore(f"the reader {reader} failed: {failure}")
        if (reader, kind) not in self._shared:
            self._shared[reader, kind] = kind.model_validate(self.draws_of(reader).observed)
        return cast(Observed, self._shared[reader, kind])

    def model_name(self, role: str) -> str:
        """What a reason should call the model in a role."""
        return self._model_names.get(role, f"The {role}")

    def quoted(self, text: str) -> str:
        """A sample's text as a reason should quote it. For a field, that is its value."""
        return quoted(self._values.get(text, text))

    def is_literal(self, text: str) -> bool:
        """Whether a text, such as a choice or a number in a JSON answer, means the same only as itself."""
        return self._comparer.is_literal(text)

    def is_spelled_alike(self, text: str, other: str) -> bool:
        """Whether two texts differ in nothing but case, wrapping or how a number is written."""
        return self._comparer.form(text) == self._comparer.form(other)

    def distances(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """A matrix of distances, from 0 to 1, from each text to each of `others`, or to each other."""
        return self._comparer.distances(texts, others)

    def relations(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """Like `distances`, with a last axis of the probabilities of entailment, neutral and contradiction."""
        return self._comparer.relations(texts, others)

    def clusters(self, texts: Sequence[str]) -> list[Cluster]:
        """The texts grouped by meaning, heaviest first. `members` and `prototype` are indices into `texts`."""
        return self._comparer.clusters(texts)

    def same_meaning(self, texts: Sequence[str], others: Sequence[str] | None = None) -> Floats:
        """A matrix of 1 where two texts mean the same as semantic entropy defines it, otherwise 0."""
        return self._comparer.same_meaning(texts, others)

    def implies_answer(self, texts: Sequence[str], answer: str | None = None) -> list[bool]:
        """Whether each text entails the answer under test, or another wording of it, within the cut."""
        entailments = self.relations(texts, [answer or self.answer.text])[:, 0, ENTAILMENT]
        return [1 - each <= self._comparer.cut for each in entailments.tolist()]

    def draws_of(self, probe: str) -> Draws:
        """All that a probe gathered."""
        draws = self._draws.get(PROBES.resolve(probe).name)
        if draws is None:
            raise NoScore(f"there is no evidence from the probe {probe}")
        return draws

    def _usable_draws_of(self, probe: str) -> Draws:
        draws = self.draws_of(probe)
        if not draws.is_usable:
            cause = next((f": {sample.problem}" for sample in draws.samples if sample.problem), "")
            counts = f"{len(draws.valid_samples)} of {len(draws.samples)}"
            raise NoScore(f"only {counts} samples of the probe {probe} are valid{cause}")
        return draws


@dataclass(frozen=True)
class Answer:
    """An answer with all of its units, before any is judged."""

    question: str
    text: str | None
    """None only when samples are scored without an answer."""
    units: Sequence[Unit]
    """Each has its `name`, `kind` and `value`."""
    evidence: Callable[[str], Evidence]
    """From a unit's name to the evidence, cut down to that unit."""
    parts: Mapping[str, AnswerPart] = field(default_factory=dict)
    """By a unit's name, what each reply says about it."""
    answer_format: AnswerFormat = field(default_factory=AnswerFormat)
    settings: Settings = field(default_factory=Settings)

    @cached_property
    def values(self) -> dict[str, JsonValue]:
        """The value of each unit, by its name."""
        return {unit.name: unit.value for unit in self.units}

    @cached_property
    def stated(self) -> list[ValueToFind]:
        """Each value with its names and its place in a list, and each key that the answer should have and lacks."""
        return [] if self.text is None else self.answer_format.values_in(self.text)

    def draws(self, probe: str) -> Draws:
        """All that a probe gathered, about the whole answer."""
        return self.evidence(WHOLE_ANSWER).draws_of(probe)

    def observed(self, reader: str, kind: type[Observed]) -> Observed:
        """What a reader found, as the pydantic model that it returns."""
        return self.evidence(WHOLE_ANSWER).observed(reader, kind)


def quoted(value: JsonValue) -> str:
    """A value for a sentence: a text in quotation marks, and anything else as JSON."""
    if isinstance(value, str):
        return f'"{one_line(value, LONGEST_QUOTE)}"' if value.strip() else '""'
    return "nothing" if value is None else one_line(json.dumps(value, ensure_ascii=False), LONGEST_QUOTE)
