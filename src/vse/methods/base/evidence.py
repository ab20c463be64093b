"""What an estimator is given."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, cast

import numpy as np

from vse.answers.base.units import Claim, Stated
from vse.core.arrays import Floats, unpack_vector
from vse.core.records import ANSWER, Draws, Sample
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import ENTAILMENT, Comparer
from vse.methods.base.probes import PROBES

Reading = TypeVar("Reading")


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
        stated: Stated | None = None,
        shared: dict[object, Any] | None = None,
    ) -> None:
        self.question = question
        self.claim = claim
        """Where the answer is long text: the claim that is being scored."""
        self.stated = stated
        """The value that is being scored, as the answer under test has it."""
        self._shared = {} if shared is None else shared
        self.is_whole = is_whole
        """False where the evidence has been cut down to one part of the answer, such as a field."""
        self._draws = draws
        self._comparer = comparer

    @property
    def answer(self) -> Sample:
        """The answer under test."""
        return self.samples(ANSWER)[0]

    def all_samples(self, probe: str) -> list[Sample]:
        """A probe's samples in the order of its requests, the invalid ones included."""
        return self._draws_of(probe).samples

    def samples(self, probe: str) -> list[Sample]:
        """A probe's valid samples."""
        return self._usable_draws_of(probe).valid_samples

    def by_view(self, probe: str) -> dict[int | None, list[Sample]]:
        """A probe's valid samples by the number of their view. The clean image's is None."""
        groups = self._usable_draws_of(probe).by_view().items()
        return {number: valid for number, samples in groups if (valid := [each for each in samples if each.valid])}

    def texts(self, probe: str) -> list[str]:
        """The texts of a probe's valid samples."""
        return [sample.text for sample in self.samples(probe)]

    def hidden_states(self, probe: str, layer: Literal["middle", "last"] = "last") -> Floats:
        """A row for each valid sample of a probe that asked for them: the model's state at its last token."""
        packed = [(sample.hidden_states or {}).get(layer) for sample in self.samples(probe)]
        if not all(packed):
            raise NoScore(f"the samples of the probe {probe} have no hidden states of the layer {layer!r}")
        return np.array([unpack_vector(each) for each in packed if each])

    def read_once(self, probe: str, read: Callable[[Draws], Reading]) -> Reading:
        """What a function makes of all that a probe gathered. It is called once, however many parts the answer has."""
        if (probe, read) not in self._shared:
            self._shared[probe, read] = read(self._draws_of(probe))
        return cast(Reading, self._shared[probe, read])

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

    def implies_answer(self, texts: Sequence[str]) -> list[bool]:
        """Whether each text entails the answer under test, within the cut."""
        entailments = self.relations(texts, [self.answer.text])[:, 0, ENTAILMENT]
        return [1 - each <= self._comparer.cut for each in entailments.tolist()]

    def _draws_of(self, probe: str) -> Draws:
        draws = self._draws.get(PROBES.resolve(probe).name)
        if draws is None:
            raise NoScore(f"there is no evidence from the probe {probe}")
        return draws

    def _usable_draws_of(self, probe: str) -> Draws:
        draws = self._draws_of(probe)
        if not draws.is_usable:
            cause = next((f": {sample.problem}" for sample in draws.samples if sample.problem), "")
            counts = f"{len(draws.valid_samples)} of {len(draws.samples)}"
            raise NoScore(f"only {counts} samples of the probe {probe} are valid{cause}")
        return draws
