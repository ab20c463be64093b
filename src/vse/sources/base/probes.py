"""A probe is a way of gathering evidence: a function from an item to the requests to send about it.

It declares all that the pipeline must know of it, so the pipeline treats built-in probes and plug-ins alike.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, TypeVar

from pydantic import BaseModel

from vse.config.groups import READER, VISION
from vse.config.options import check_role_name
from vse.config.settings import Settings
from vse.models.backends import capabilities_of
from vse.models.capabilities import Capabilities, Capability
from vse.models.roles import specs_by_role
from vse.records.errors import InputError
from vse.sources.base.registry import Entry, Registry


@dataclass(frozen=True)
class CallsByAnswer:
    """The calls of a probe that depend on the answer under test, and on what its model can do."""

    count: Callable[[Settings, Capabilities, str | None], int]
    """The answer is None while it is not known."""


@dataclass(frozen=True)
class ExpectedCost:
    """How a probe's cost usually compares with its most calls, for `--dry-run`."""

    share: float = 1
    """Of those calls, that are made."""
    calls_per_prompt: float = 1
    """How many of them are samples of one prompt, which a server may draw in one request."""


Calls: TypeAlias = int | Literal["views"] | Callable[[Settings], int] | CallsByAnswer
BacksAnswer: TypeAlias = Callable[[Any, Sequence[str]], Sequence[bool]]
ProbeFunction = TypeVar("ProbeFunction", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Probe(Entry):
    """The fields are the arguments of `probe` and `reader`."""

    calls: Calls
    asks: str
    requires: Capabilities = frozenset()
    optional: bool = False
    answers: bool = False
    repeats: Callable[[Settings], bool] | None = None
    takes_given_samples: bool = False
    judges_whole_answers: bool = False
    backs_answer: BacksAnswer | None = None
    expected_cost: Callable[[Settings, Capabilities], ExpectedCost] | None = None
    only_if: Callable[[Any], bool] | None = None
    returns: type[BaseModel] | None = None

    def most_calls(self, settings: Settings, capabilities: Capabilities, answer: str | None) -> int:
        if isinstance(self.calls, CallsByAnswer):
            return self.calls.count(settings, capabilities, answer)
        if isinstance(self.calls, str):
            return settings.views
        return self.calls(settings) if callable(self.calls) else self.calls


PROBES: Registry[Probe] = Registry("probe")


def probe(
    name: str,
    *,
    calls: Calls,
    needs: Sequence[str] = (),
    asks: str = VISION,
    requires: Sequence[str] = (),
    optional: bool = False,
    answers: bool = False,
    repeats: Callable[[Settings], bool] | None = None,
    takes_given_samples: bool = False,
    judges_whole_answers: bool = False,
    backs_answer: BacksAnswer | None = None,
    expected_cost: Callable[[Settings, Capabilities], ExpectedCost] | None = None,
    only_if: Callable[[Any], bool] | None = None,
) -> Callable[[ProbeFunction], ProbeFunction]:
    """Register a function that takes a `Subject` and returns a list of `subject.request(...)`.

    Args:
        name: What estimators call it in their `needs`.
        calls: The most samples that it takes for an item, for cost estimates: a number, "views" for the number of
            views, or a function of the settings.
        needs: Probes that must have run first.
        asks: The role whose model gets the requests: "vision" for the model under test, "helper" for the language
            model, or a name of your own, which the user fills with `--role`. It may hold a `{parameter}`.
        requires: What that model must be able to do: "token-probabilities", "continuations", "hidden-states" or
            "constraints".
        optional: Whether its methods can do without it. It then has no samples where the model lacks what it requires.
        answers: Whether its samples are answers to the question. Those must follow the answer format, and can be
            shown as a result's meanings.
        repeats: Whether, under these settings, it is called again after each round until it returns no request.
        takes_given_samples: Whether the samples that a user gives to `score` may stand in for its own.
        judges_whole_answers: Whether its samples are judgements of whole answers, which say nothing about one field.
        backs_answer: A function of the evidence and its samples' texts: whether each backs the answer under test.
            They are then shown as those that do and the rest by wording, which saves comparing every pair.
        expected_cost: A function of the settings and the model's capabilities, for `--dry-run`.
        only_if: A function of the `Subject`: whether this item needs the probe. Its model is loaded only if one does.
    """
    check_role_name(re.sub(r"\{\w+\}", "x", asks))
    if isinstance(requires, str) or not set(requires) <= set(Capability):
        raise InputError(f"A probe requires a list of some of {', '.join(Capability)}; not {requires!r}.")

    def register(function: ProbeFunction) -> ProbeFunction:
        entry = Probe(
            name=name,
            function=function,
            needs=tuple(needs),
            calls=calls,
            asks=asks,
            requires=frozenset(map(Capability, requires)),
            optional=optional,
            answers=answers,
            repeats=repeats,
            takes_given_samples=takes_given_samples,
            judges_whole_answers=judges_whole_answers,
            backs_answer=backs_answer,
            expected_cost=expected_cost,
            only_if=only_if,
        )
        PROBES.add(entry)
        return function

    return register


def reader(
    name: str, *, returns: type[BaseModel], needs: Sequence[str] = (), role: str = READER, optional: bool = False
) -> Callable[[ProbeFunction], ProbeFunction]:
    """Register a function that gathers evidence with no chat model. It takes a `Subject` and returns a record.

    Args:
        name: What sources call it in their `needs`, and in `observed`.
        returns: The pydantic model of what it returns, as which that is stored and read back.
        needs: Probes and readers that must have run first.
        role: For a reader that a setting turns on, the role that this fills.
        optional: Whether a run that lacks its evidence can still be scored.
    """

    def register(function: ProbeFunction) -> ProbeFunction:
        PROBES.add(
            Probe(
                name=name, function=function, needs=tuple(needs), calls=0, asks=role, returns=returns, optional=optional
            )
        )
        return function

    return register


def probe_named(name: str) -> Probe:
    variant = PROBES.resolve(name)
    if "{" not in variant.entry.asks:
        return variant.entry
    return replace(variant.entry, asks=variant.entry.asks.format(**variant.arguments))


def with_prerequisites(names: Iterable[str], _trail: tuple[str, ...] = ()) -> list[str]:
    """The canonical names of the probes and of all that they need, each after its needs."""
    ordered: list[str] = []
    for name in names:
        variant = PROBES.resolve(name)
        if variant.name in _trail:
            raise InputError(f"The probe {variant.name} needs itself.")
        ordered += [*with_prerequisites(variant.needs, (*_trail, variant.name)), variant.name]
    return list(dict.fromkeys(ordered))


def most_calls(probes: Iterable[str], settings: Settings, answer: str | None = None) -> Counter[str]:
    """The calls that these probes take for one item at most, by role. `answer` is the one under test, if known."""
    calls: Counter[str] = Counter()
    models = specs_by_role(settings, settings.temperature, {})
    for entry in map(probe_named, probes):
        capabilities = capabilities_of(models[entry.asks]) if entry.asks in models else frozenset(Capability)
        if entry.requires <= capabilities and entry.only_if is None:
            calls[entry.asks] += entry.most_calls(settings, capabilities, answer)
    return calls
