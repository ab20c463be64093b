"""Register the ways of judging evidence. With values for its parameters, each is a method that a user can name.

A source returns findings, which say why. An estimator returns only a score. A joined method lists sources.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field

from vse.answers.base.format import AnswerFormat
from vse.answers.selection import format_of
from vse.config.settings import Settings
from vse.models.capabilities import Capability
from vse.records.errors import InputError
from vse.records.evidence import ANSWER
from vse.sources.base.probes import PROBES, with_prerequisites
from vse.sources.base.registry import Entry, Registry, Variant

EstimatorFunction = TypeVar("EstimatorFunction", bound=Callable[..., Any])
Weighing: TypeAlias = Literal["check", "opinion", "own-doubt"]
Views: TypeAlias = Literal["clean", "perturbed"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
CONSTRAINTS = "constraints"
"""The source that every joined method has: an answer that breaks its schema must never be backed."""

# Needs that are not probes.
DISTANCE = "distance"
TOKEN_PROBABILITIES = Capability.TOKEN_PROBABILITIES.value


@dataclass(frozen=True, kw_only=True)
class Estimator(Entry):
    range: str = "0 to 1"
    variants: tuple[str, ...] = ()
    formats: tuple[str, ...] = ()
    weighs_as: Weighing | None = None
    """None for an estimator and for a joined method."""
    by_unit: bool = True
    """Whether the function takes the `Evidence` about one unit, and not the `Answer`."""
    is_default: bool = False
    """Whether it joins every default method."""
    is_listed: bool = True
    """False for a source that exists only to be joined. `all` leaves it out, and its missing score gets no warning."""
    joins: Callable[[Settings], Sequence[str]] | None = None
    """For a joined method: its sources under some settings."""

    @property
    def is_quiet(self) -> bool:
        """Whether it speaks of few units, so that its score alone would mean little."""
        return not self.is_listed and not self.by_unit

    @property
    def is_on_unit_scale(self) -> bool:
        """Whether its scores run from 0 to 1, so that they can stand for a verdict."""
        return re.match(r"0 to 1\b", self.range) is not None


Method: TypeAlias = Variant[Estimator]
ESTIMATORS: Registry[Estimator] = Registry("method")


def estimator(
    name: str,
    *,
    needs: Sequence[str],
    range: str = "not stated",
    variants: Sequence[str] = (),
    formats: Sequence[str] = (),
) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register a function that takes `Evidence` and returns a score, higher for less trustworthy, or None.

    Its keyword parameters can be set in the method's name, as in `name:parameter=value`.

    Args:
        name: What `--method` and `--methods` call it.
        needs: The probes that it reads, and "distance" or "token-probabilities" if it uses those.
        range: The values that it can take, in words, for `vse methods`.
        variants: Parameter settings such as "views=clean" that `--methods all` computes besides the default.
        formats: The answer formats that it can score, such as "text", "choices", "json" or "claims". By
            default, all but "claims".
    """
    return _registering(name, needs=tuple(needs), range=range, variants=tuple(variants), formats=tuple(formats))


def source(
    name: str,
    *,
    needs: Sequence[str] = (),
    formats: Sequence[str] = (),
    weighs_as: Weighing = "check",
    by_unit: bool = False,
    default: bool = True,
    listed: bool = True,
) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register a function that takes an `Answer` and yields a `Finding` for each thing that it has to say.

    Args:
        name: What reasons and scores call it. `--method NAME` uses it alone.
        needs: The probes and readers whose evidence it reads, and "distance" if it compares meanings.
        formats: The answer formats that it can judge. By default, all but "claims".
        weighs_as: A "check" is a fact, whose doubt counts in full. An "opinion" is a model's, and is averaged with
            the other models'. "own-doubt" is that of the model that answered.
        by_unit: Whether the function takes the `Evidence` about one unit at a time, and returns one finding.
        default: Whether it joins the default methods.
        listed: Whether `vse methods` and `--methods all` have it.
    """
    declared = {"weighs_as": weighs_as, "by_unit": by_unit, "is_default": default, "is_listed": listed}
    return _registering(name, needs=tuple(needs), formats=tuple(formats), **declared)


opinion = partial(source, weighs_as="opinion", by_unit=True, default=False, listed=False)
"""Register a source that gives one model's opinion of each unit, for the joined methods that list it."""


def joined_method(name: str, *, formats: Sequence[str] = ()) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register a function from the settings to the names of the sources that the method joins."""
    return lambda function: _registering(name, needs=(), formats=tuple(formats), joins=function)(function)


def _registering(name: str, **declared: Any) -> Callable[[EstimatorFunction], EstimatorFunction]:
    def register(function: EstimatorFunction) -> EstimatorFunction:
        ESTIMATORS.add(Estimator(name=name, function=function, **declared))
        return function

    return register


def suits(method: Method, answer_format: AnswerFormat) -> bool:
    formats = method.entry.formats
    return answer_format.name in formats if formats or answer_format.own_method else True


def sources_joined_by(method: Method, settings: Settings) -> list[Method]:
    """Its own sources, and then those of constraints and plug-ins that suit the format. Empty unless it joins."""
    if method.entry.joins is None:
        return []
    for name in settings.sources:
        if not ESTIMATORS.knows(name):
            raise InputError(f"These scores join the source {name!r}; load it with --plugin.")
    answer_format = format_of(settings.format_options)
    plugged_in = [
        found for found in map(ESTIMATORS.resolve, (CONSTRAINTS, *settings.sources)) if suits(found, answer_format)
    ]
    return [*map(ESTIMATORS.resolve, method.entry.joins(settings)), *plugged_in]


def bind(method: Method, settings: Settings) -> Method:
    """The method as it is under these settings. Only a joined one changes: it needs what its sources need."""
    if not (joined := sources_joined_by(method, settings)):
        return method
    compares = any(DISTANCE in part.needs for part in joined)
    needs = dict.fromkeys([*probes_read_by(*joined), *([DISTANCE] if compares else [])])
    return Variant(method.name, replace(method.entry, needs=tuple(needs)), {"sources": joined})


def every_method() -> list[Method]:
    entries = sorted(
        (entry for entry in ESTIMATORS if entry.is_listed), key=lambda entry: (entry.name != "vse", entry.name)
    )
    names = [name for entry in entries for name in (entry.name, *(f"{entry.name}:{more}" for more in entry.variants))]
    return [ESTIMATORS.resolve(name) for name in names]


def listed_methods(written: str | Sequence[str], everything: Iterable[Method] = ()) -> list[Method]:
    """Methods from a list or from names between commas, with `everything` in the place of the name "all"."""
    text = written if isinstance(written, str) else ",".join(written)
    # A comma before `parameter=` continues a name.
    names = filter(None, (name.strip() for name in re.split(r",(?!\s*\w+=)", text)))
    found = [each for name in names for each in (everything if name == "all" else [ESTIMATORS.resolve(name)])]
    return list({method.name: method for method in found}.values())


def probes_read_by(*methods: Method) -> list[str]:
    """The probes that the methods name in their needs."""
    needs = (need for method in methods for need in method.needs if need not in (DISTANCE, TOKEN_PROBABILITIES))
    return [PROBES.resolve(need).name for need in needs]


def probes_of(*methods: Method) -> list[str]:
    """Every probe that the methods rest on. The answer under test is always one."""
    return with_prerequisites([ANSWER, *probes_read_by(*methods)])
