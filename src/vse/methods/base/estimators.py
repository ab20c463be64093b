"""An estimator is a pure function from evidence to a score. With values for its parameters, it is a method."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field

from vse.config.settings import Settings
from vse.core.records import ANSWER, PrintedText
from vse.methods.base.evidence import Evidence
from vse.methods.base.probes import PROBES, with_prerequisites
from vse.methods.base.registry import Entry, Registry, Variant
from vse.models.capabilities import Capability

EstimatorFunction = TypeVar("EstimatorFunction", bound=Callable[..., Any])
Views: TypeAlias = Literal["clean", "perturbed"]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]

# Needs that are not probes.
DISTANCE = "distance"
TOKEN_PROBABILITIES = Capability.TOKEN_PROBABILITIES.value


@dataclass(frozen=True, kw_only=True)
class Estimator(Entry):
    range: str
    variants: tuple[str, ...]
    formats: tuple[str, ...]
    is_part: bool = False
    """Whether it exists for a blend to use. `all` does not list it, and its missing score gets no warning."""
    parts: Callable[[Settings], Sequence[str]] | None = None
    """For a blend: the methods that it joins under some settings."""
    locates: Callable[[Evidence], PrintedText | None] | None = None
    """For a method that looks on the page: where it found the value."""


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

    def register(function: EstimatorFunction) -> EstimatorFunction:
        entry = Estimator(
            name=name,
            function=function,
            needs=tuple(needs),
            range=range,
            variants=tuple(variants),
            formats=tuple(formats),
        )
        ESTIMATORS.add(entry)
        return function

    return register


def blend(
    name: str, *, parts: Callable[[Settings], Sequence[str]], range: str, formats: Sequence[str] = ()
) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register a function of the evidence and `parts`, the names of the methods that it joins.

    Where it has several, results show their scores beside its own, so that a policy can learn other weights for them.
    """

    def register(function: EstimatorFunction) -> EstimatorFunction:
        ESTIMATORS.add(
            Estimator(
                name=name, function=function, needs=(), range=range, variants=(), formats=tuple(formats), parts=parts
            )
        )
        return function

    return register


def blend_part(
    name: str, *, needs: Sequence[str], formats: Sequence[str] = ()
) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register an estimator for a blend to use. Its scores run from 0 to 1."""

    def register(function: EstimatorFunction) -> EstimatorFunction:
        common: dict[str, Any] = {"range": "0 to 1", "variants": (), "formats": tuple(formats)}
        ESTIMATORS.add(Estimator(name=name, function=function, needs=tuple(needs), is_part=True, **common))
        return function

    return register


def locator(name: str) -> Callable[[EstimatorFunction], EstimatorFunction]:
    """Register the function that gives the `source` of each field which the named method scores."""

    def register(function: EstimatorFunction) -> EstimatorFunction:
        ESTIMATORS.add(replace(ESTIMATORS.resolve(name).entry, locates=function))
        return function

    return register


def parts_of_blend(method: Method, settings: Settings) -> list[Method]:
    return list(map(ESTIMATORS.resolve, method.entry.parts(settings))) if method.entry.parts else []


def bind(method: Method, settings: Settings) -> Method:
    """The method as it is under these settings. Only a blend changes: it needs the probes of its parts."""
    if not (parts := parts_of_blend(method, settings)):
        return method
    compares = any(DISTANCE in part.needs for part in parts)
    needs = dict.fromkeys([*probes_read_by(*parts), *([DISTANCE] if compares else [])])
    arguments = {**method.arguments, "parts": [part.name for part in parts]}
    return Variant(method.name, replace(method.entry, needs=tuple(needs)), arguments)


def every_method() -> list[Method]:
    entries = sorted(
        (each for each in ESTIMATORS if not each.is_part), key=lambda entry: (entry.name != "vse", entry.name)
    )
    names = [name for each in entries for name in (each.name, *(f"{each.name}:{more}" for more in each.variants))]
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
