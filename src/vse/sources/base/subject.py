"""What a probe is given, and how it makes its requests."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import Claim, ValueToFind
from vse.answers.selection import format_of
from vse.config.groups import SamplingSettings
from vse.config.settings import Settings
from vse.media.images import Picture
from vse.media.views import FEATURE_NOISE, PERTURBATIONS, REGION_NOISES, Region, View
from vse.models.backends import load_detector
from vse.models.capabilities import Capabilities
from vse.models.contract import Message, Request
from vse.models.pool import ModelPool
from vse.records.errors import InputError
from vse.records.evidence import ANSWER, Draws, Sample
from vse.records.limits import MAX_SAMPLES
from vse.sources.base.evidence import Observed
from vse.sources.base.probes import PROBES
from vse.sources.base.regions import NoRegion, find_region

Tool = TypeVar("Tool")


@dataclass(frozen=True)
class Subject:
    """What a probe is given: the question, the settings, and what the probes that it needs have gathered."""

    question: str
    settings: Settings
    _chat: tuple[Message, ...] = field(repr=False)
    """The conversation that ends with the question. Empty when the helper model is asked: it reads only text."""
    _evidence: Mapping[str, Draws] = field(repr=False)
    _asks_for_answers: bool = field(default=False, repr=False)
    """What the probe declared as `answers`."""
    capabilities: Capabilities = frozenset()
    """What the model that will get the requests can do."""
    _pool: ModelPool = field(default_factory=ModelPool, repr=False)

    @property
    def pictures(self) -> list[Picture]:
        """The item's images and pages. Each has its `pixels` as a PIL image."""
        return [picture for turn in self._chat for picture in turn.pictures]

    def tool(self, name: str, load: Callable[..., Tool], *arguments: object) -> Tool:
        """Something that is slow to load, such as a detector. It is kept and unloaded along with the models."""
        return self._pool.tool(name, load, *arguments)

    def draws(self, probe: str) -> Draws:
        """All that a probe named in `needs` gathered."""
        return self._evidence[PROBES.resolve(probe).name]

    def samples(self, probe: str) -> list[Sample]:
        """Its samples, the invalid ones included."""
        return self.draws(probe).samples

    def by_view(self, probe: str) -> dict[int | None, list[Sample]]:
        """The same by the number of their view. A probe that repeats reads its own earlier rounds here."""
        draws = self._evidence.get(PROBES.resolve(probe).name)
        return draws.by_view() if draws else {}

    def view(self, number: int, perturbation: str | None = None, strength: float | None = None) -> View:
        """The numbered view, by default of the kind and strength in the settings."""
        kind = perturbation or self.settings.perturbation
        if kind not in PERTURBATIONS:
            raise InputError(f"Unknown perturbation {kind!r}. Choose from: {', '.join(PERTURBATIONS)}.")
        settings = self.settings
        strength = usual_strength(kind, settings) if strength is None else strength
        return View(kind, number, settings.seed, strength, self._region() if kind in REGION_NOISES else None)

    def _region(self) -> Region:
        if len(pictures := self.pictures) != 1:
            raise NoRegion(f"region noise takes one image, not {len(pictures)}")
        answer = self._evidence[ANSWER].samples[0].text if ANSWER in self._evidence else ""
        detector = partial(self.tool, "detector", load_detector)
        return find_region(
            pictures[0], self.question, answer, self.settings.regions, lambda name: detector(name, self.settings.device)
        )

    def request(
        self,
        *turns: str,
        system: str | None = None,
        view: View | None = None,
        samples: int = 1,
        temperature: float | None = None,
        max_tokens: int | None = None,
        continuations: Sequence[str] = (),
        hidden_states: bool = False,
        choices: Sequence[str] = (),
        topics: Sequence[str] = (),
    ) -> Request:
        """A chat whose turns alternate between user and assistant. With no turns, the question is asked as usual.

        With `continuations` the model writes nothing: each is a reply to score, and comes back as a sample with
        its token probabilities. With `hidden_states` each sample carries the model's states at its last token.
        `choices` are the only replies allowed, to a question of the probe's own. `topics` are stored with the
        samples, to say what the request asked about.
        """
        if isinstance(continuations, str) or not all(isinstance(continuation, str) for continuation in continuations):
            raise InputError("The continuations must be a list of texts.")
        samples = len(continuations) or samples
        if not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"A request takes 1 to {MAX_SAMPLES} samples, not {samples}.")
        first, *later = turns or (self.prompt(),)
        messages = [Message("system", (system,))] if system else []
        messages += [*self._chat[:-1], self._asking(first)]
        messages += [Message("user" if place % 2 else "assistant", (text,)) for place, text in enumerate(later)]
        temperature = self.settings.temperature if temperature is None else temperature
        request = Request(tuple(messages), view, samples, temperature, max_tokens or self.settings.max_tokens)
        request = replace(request, hidden_states=hidden_states, choices=tuple(choices), topics=tuple(topics))
        in_format = self._format.validates_replies and self._asks_for_answers
        if continuations or not in_format:
            return replace(request, continuations=tuple(continuations), in_format=in_format)
        constraint = self._format.constraint
        return replace(request, in_format=True, choices=constraint.choices, schema=constraint.schema)

    def prompt(self, question: str | None = None) -> str:
        """A question, by default the item's, followed by what the answer format asks for and the instruction."""
        return "\n".join(filter(None, (question or self.question, self._closing)))

    def claims(self) -> list[Claim]:
        """Those that the answer under test makes, if it is long text."""
        return self._format.claims_in(self.samples(ANSWER)[0].text)

    def values(self) -> list[ValueToFind]:
        """Those of the answer under test."""
        return self._format.values_in(self.samples(ANSWER)[0].text)

    def observed(self, reader: str, kind: type[Observed]) -> Observed | None:
        """What a reader named in `needs` found, unless it failed."""
        draws = self._evidence[PROBES.resolve(reader).name]
        return None if draws.failure else kind.model_validate(draws.observed)

    def spellings(self, answer: str) -> list[str]:
        """The replies that a model would write if it meant an answer, to give as `continuations`."""
        return self._format.spellings(self.question, answer)

    @property
    def answer_has_parts(self) -> bool:
        """Whether answers are scored by field or by claim."""
        return self._format.part_kind is not None

    @cached_property
    def _format(self) -> AnswerFormat:
        return format_of(self.settings.format_options)

    @cached_property
    def _closing(self) -> str:
        return self._format.closing(self.question, self.settings.instruction)

    def _asking(self, text: str) -> Message:
        """The question's turn with this text. Where the text only adds to it, its images keep their places."""
        asked = self._chat[-1] if self._chat else Message("user", ())
        if asked.parts and text.startswith(asked.text):
            *before, last = asked.parts
            added = text[len(asked.text) :]
            if isinstance(last, str):
                return Message("user", (*before, last + added))
            return Message("user", (*asked.parts, added.lstrip())) if added else asked
        return Message("user", (*asked.pictures, text))


def usual_strength(kind: str, settings: SamplingSettings) -> float:
    if kind in ("noise", *REGION_NOISES):
        return settings.sigma
    return {"mask": settings.mask_ratio, FEATURE_NOISE: settings.feature_noise}.get(kind, 0)
