"""A probe is a way of gathering evidence: a function from an item to the requests to send about it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, TypeVar

from vse.errors import InputError
from vse.models.contract import Message, Request
from vse.models.pool import Speaker
from vse.probes.adaptive import ADAPTIVE_SAMPLES_PER_VIEW
from vse.probes.regions import NoRegion, find_region
from vse.records import Draws, Sample
from vse.registry import Entry, Registry
from vse.settings import MAX_SAMPLES, SHORT_ANSWER_INSTRUCTION, Settings
from vse.structured.choices import choices_prompt
from vse.structured.schemas import schema_prompt
from vse.views.perturb import FEATURE_NOISE, PERTURBATIONS, REGION_NOISES, Region, View

Calls: TypeAlias = int | Literal["views"] | Callable[[Settings], int]
ProbeFunction = TypeVar("ProbeFunction", bound=Callable[..., Any])


@dataclass(frozen=True)
class Subject:
    """What a probe is given: the question, the settings, and what the probes that it needs have gathered."""

    question: str
    settings: Settings
    _chat: tuple[Message, ...] = field(repr=False)
    """The conversation that ends with the question. Empty when the helper model is asked: it reads only text."""
    _evidence: Mapping[str, Draws] = field(repr=False)

    def samples(self, probe: str) -> list[Sample]:
        """The samples of a probe named in `needs`, the invalid ones included."""
        return self._evidence[PROBES.resolve(probe).name].samples

    def _so_far(self, probe: str) -> Draws:
        return self._evidence.get(probe) or Draws(samples=[])

    def view(self, number: int, perturbation: str | None = None, strength: float | None = None) -> View:
        """The numbered view, by default of the kind and strength in the settings."""
        kind = perturbation or self.settings.perturbation
        if kind not in PERTURBATIONS:
            raise InputError(f"Unknown perturbation {kind!r}. Choose from: {', '.join(PERTURBATIONS)}.")
        settings = self.settings
        strength = usual_strength(kind, settings) if strength is None else strength
        return View(kind, number, settings.seed, strength, self._region() if kind in REGION_NOISES else None)

    def _region(self) -> Region:
        pictures = [picture for turn in self._chat for picture in turn.pictures]
        if len(pictures) != 1:
            raise NoRegion(f"region noise takes one image, not {len(pictures)}")
        answer = "".join(each.text for each in self._so_far("answer").samples)
        return find_region(pictures[0], self.question, answer, self.settings)

    def request(
        self,
        *turns: str,
        system: str | None = None,
        view: View | None = None,
        samples: int = 1,
        temperature: float | None = None,
        max_tokens: int | None = None,
    ) -> Request:
        """A chat whose turns alternate between user and assistant. With no turns, the question is asked as usual.

        A single turn made by `prompt` is held to the choices or the schema, if there are any.
        """
        if not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"A request takes 1 to {MAX_SAMPLES} samples, not {samples}.")
        first, *later = turns or (self.prompt(),)
        messages = [Message("system", (system,))] if system else []
        messages += [*self._chat[:-1], self._asking(first)]
        messages += [Message("user" if place % 2 else "assistant", (text,)) for place, text in enumerate(later)]
        temperature = self.settings.temperature if temperature is None else temperature
        request = Request(tuple(messages), view, samples, temperature, max_tokens or self.settings.max_tokens)
        if later or not self._chat or not first.endswith(self._closing()):
            return request
        schema = None if self.settings.schema is None else json.dumps(self.settings.schema)
        return replace(request, choices=tuple(self.settings.choices or ()), schema=schema)

    def prompt(self, question: str | None = None) -> str:
        """A question, by default the item's, followed by the choices or schema and the instruction."""
        return "\n".join(filter(None, (question or self.question, self._closing())))

    def _closing(self) -> str:
        settings = self.settings
        form = choices_prompt(self.question, settings.choices) if settings.choices else ""
        if settings.schema is not None:
            form = schema_prompt(settings.schema)
        # The usual instruction asks for a word or phrase, which would contradict a form of its own.
        is_replaced = form and settings.instruction == SHORT_ANSWER_INSTRUCTION
        return "\n".join(filter(None, (form, "" if is_replaced else settings.instruction)))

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


def usual_strength(kind: str, settings: Settings) -> float:
    if kind in ("noise", *REGION_NOISES):
        return settings.sigma
    return {"mask": settings.mask_ratio, FEATURE_NOISE: settings.feature_noise}.get(kind, 0)


@dataclass(frozen=True, kw_only=True)
class Probe(Entry):
    asks: Speaker
    calls: Calls

    def most_calls(self, settings: Settings) -> int:
        if self.calls != "views":
            return self.calls(settings) if callable(self.calls) else self.calls
        return settings.views * (ADAPTIVE_SAMPLES_PER_VIEW if self.repeats(settings) else 1)

    def repeats(self, settings: Settings) -> bool:
        """Whether it is run again and again, until it asks for nothing more."""
        return settings.adaptive and self.name == "perturbed"


PROBES: Registry[Probe] = Registry("probe")


def probe(
    name: str, *, calls: Calls, needs: Sequence[str] = (), asks: Speaker = "vision"
) -> Callable[[ProbeFunction], ProbeFunction]:
    """Register a function that takes a `Subject` and returns a list of `subject.request(...)`.

    Args:
        name: What estimators call it in their `needs`.
        calls: The most samples that it takes for an item, for cost estimates: a number, "views" for the number of
            views, or a function of the settings.
        needs: Probes that must have run first.
        asks: "vision" for the model under test, "helper" for the language model.
    """

    def register(function: ProbeFunction) -> ProbeFunction:
        PROBES.add(Probe(name=name, function=function, needs=tuple(needs), asks=asks, calls=calls))
        return function

    return register


def with_prerequisites(names: Iterable[str], _trail: tuple[str, ...] = ()) -> list[str]:
    """The canonical names of the probes and of all that they need, each after its needs."""
    ordered: list[str] = []
    for name in names:
        variant = PROBES.resolve(name)
        if variant.name in _trail:
            raise InputError(f"The probe {variant.name} needs itself.")
        ordered += [*with_prerequisites(variant.needs, (*_trail, variant.name)), variant.name]
    return list(dict.fromkeys(ordered))


def in_waves(names: Iterable[str], settings: Settings | None = None) -> list[tuple[Speaker, list[str]]]:
    """Groups of probes that can go to one model together, ordered to change models as seldom as possible."""
    waiting = with_prerequisites(names)
    waves: list[tuple[Speaker, list[str]]] = []
    speaker: Speaker = "helper"
    while waiting:
        ready = [
            name
            for name in waiting
            if PROBES.resolve(name).entry.asks == speaker and set(with_prerequisites([name])) & set(waiting) == {name}
        ]
        if "answer" in ready and settings is not None and settings.perturbation in REGION_NOISES:
            ready = ["answer"]  # Its words say where the noise goes.
        if ready:
            waves.append((speaker, ready))
            waiting = [name for name in waiting if name not in ready]
        else:
            speaker = "vision" if speaker == "helper" else "helper"
    return waves
