"""A probe is a way of gathering evidence: a function from an item to the requests to send about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from vse.errors import InputError
from vse.models.contract import Message, Request
from vse.models.pool import Speaker
from vse.records import Draws, Sample
from vse.registry import Entry, Registry
from vse.settings import MAX_SAMPLES, Settings
from vse.views.perturb import PERTURBATIONS, View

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

    def view(self, number: int, perturbation: str | None = None, strength: float | None = None) -> View:
        """The numbered view, by default of the kind and strength in the settings."""
        kind = perturbation or self.settings.perturbation
        if kind not in PERTURBATIONS:
            raise InputError(f"Unknown perturbation {kind!r}. Choose from: {', '.join(PERTURBATIONS)}.")
        usual = {"noise": self.settings.sigma, "mask": self.settings.mask_ratio}.get(kind, 0)
        return View(kind, number, self.settings.seed, usual if strength is None else strength)

    def request(
        self,
        *turns: str,
        system: str | None = None,
        view: View | None = None,
        samples: int = 1,
        temperature: float | None = None,
        max_tokens: int | None = None,
    ) -> Request:
        """A chat whose turns alternate between user and assistant. With no turns, the question is asked as usual."""
        if not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"A request takes 1 to {MAX_SAMPLES} samples, not {samples}.")
        first, *later = turns or (self.prompt(),)
        messages = [Message("system", (system,))] if system else []
        messages += [*self._chat[:-1], self._asking(first)]
        messages += [Message("user" if place % 2 else "assistant", (text,)) for place, text in enumerate(later)]
        temperature = self.settings.temperature if temperature is None else temperature
        return Request(tuple(messages), view, samples, temperature, max_tokens or self.settings.max_tokens)

    def prompt(self, question: str | None = None) -> str:
        """A question, by default the item's, followed by the instruction."""
        return "\n".join(filter(None, (question or self.question, self.settings.instruction)))

    def _asking(self, text: str) -> Message:
        """The question's turn with this text. Where the text only adds to it, its images keep their places."""
        asked = self._chat[-1] if self._chat else Message("user", ())
        if asked.parts and text.startswith(asked.text):
            *before, last = asked.parts
            added = text[len(asked.text) :]
            ending = (last + added,) if isinstance(last, str) else (last, *filter(None, [added.lstrip()]))
            return Message("user", (*before, *ending))
        return Message("user", (*asked.pictures, text))


@dataclass(frozen=True, kw_only=True)
class Probe(Entry):
    asks: Speaker
    calls: int | Literal["views"]

    def most_calls(self, settings: Settings) -> int:
        return settings.views if self.calls == "views" else self.calls


PROBES: Registry[Probe] = Registry("probe")


def probe(
    name: str, *, calls: int | Literal["views"], needs: Sequence[str] = (), asks: Speaker = "vision"
) -> Callable[[ProbeFunction], ProbeFunction]:
    """Register a function that takes a `Subject` and returns a list of `subject.request(...)`.

    Args:
        name: What estimators call it in their `needs`.
        calls: The most samples that it takes for an item, or "views" for the number of views. For cost estimates.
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


def in_waves(names: Iterable[str]) -> list[tuple[Speaker, list[str]]]:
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
        if ready:
            waves.append((speaker, ready))
            waiting = [name for name in waiting if name not in ready]
        else:
            speaker = "vision" if speaker == "helper" else "helper"
    return waves
