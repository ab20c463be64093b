"""The plan says which probes go to which roles, in which order, and which estimators follow. It calls no model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import cycle, groupby
from typing import Any

from vse.answers.base.format import AnswerFormat
from vse.answers.selection import format_of, read_files_named, read_settings
from vse.config.models import HELPER, PAGE, VISION
from vse.config.sampling import SamplingSettings
from vse.config.settings import Settings
from vse.core.errors import InputError
from vse.core.records import ANSWER
from vse.media.views import REGION_NOISES
from vse.methods.auto import CASCADE, check_cascade, method_meant
from vse.methods.base.estimators import (
    ESTIMATORS,
    TOKEN_PROBABILITIES,
    Method,
    bind,
    every_method,
    listed_methods,
    parts_of_blend,
    probes_of,
)
from vse.methods.base.probes import probe_named, with_prerequisites
from vse.methods.on_page import ON_PAGE, PAGE_CHECK
from vse.models.backends import capabilities_of
from vse.models.capabilities import Capabilities
from vse.models.roles import how_to_fill, specs_by_role, take_functions
from vse.models.specs import ModelFunction, ModelSpec
from vse.pipeline.requirements import Requirement, can_gather, format_misfit, missing_roles, requirements_of, suits
from vse.policy import scope
from vse.policy.policy import Policy, as_policy


@dataclass(frozen=True)
class Wave:
    """Probes that go to one role's model together."""

    role: str
    probes: tuple[str, ...]


@dataclass(frozen=True)
class Stage:
    """A part of the work on every item: some probes to run, and perhaps the scoring."""

    probes: tuple[str, ...]
    scores: bool
    needs_every_probe: bool = False
    """Whether an item fails when failed requests leave any of these probes with too few samples."""


@dataclass(frozen=True)
class Plan:
    settings: Settings
    functions: Mapping[str, ModelFunction]
    """The models that are Python functions, by role."""
    models: Mapping[str, ModelSpec]
    """By role."""
    methods: tuple[Method, ...]
    """The reported one first."""
    waves: tuple[Wave, ...]
    requirements: tuple[Requirement, ...]
    policy: Policy | None
    has_picked_method: bool = False
    """Whether the method was `auto`."""

    @property
    def answer_format(self) -> AnswerFormat:
        return format_of(self.settings.format_options)

    @property
    def asks_vision_model(self) -> bool:
        """False where the answers are given, and only the page or other models check them."""
        return (
            any(wave.role == VISION and wave.probes != (ANSWER,) for wave in self.waves)
            or not self.settings.answers_given
        )

    @property
    def whole(self) -> Stage:
        """All of the work, as one stage."""
        return Stage(tuple(name for wave in self.waves for name in wave.probes), scores=True)

    def stages_by_role(self) -> list[Stage]:
        """All of the work, in stages that each need only one model."""
        runs = groupby(self.waves, key=lambda wave: wave.role)
        gathering = [Stage(tuple(name for wave in waves for name in wave.probes), scores=False) for _, waves in runs]
        return [*gathering, Stage((), scores=True)]

    def check_capabilities(self, role: str, capabilities: Capabilities) -> None:
        for requirement in self.requirements:
            if requirement.role == role and requirement.capability not in capabilities:
                raise requirement.refusal(self.models[role])

    def varied(self, **options: Any) -> "Plan":
        """The plan for some other settings, with the same functions and under the same policy."""
        base, policy = self.settings.flat(), self.policy
        settings = read_settings(options, base) if policy is None else scope.settings_under(policy, options, base)
        plan = make_plan(settings, self.functions, policy)
        return plan if "method" in options else replace(plan, has_picked_method=self.has_picked_method)


def plan_from_options(options: Mapping[str, Any], *, answers_given: bool = False) -> Plan:
    """From a user's keyword arguments, in which a model may be a function."""
    named, functions = take_functions(options)
    given = read_files_named(named)
    if (source := given.pop("policy", None)) is None:
        return make_plan(read_settings(given, {"answers_given": answers_given}), functions)
    policy = as_policy(source)
    base = {**scope.fitted_settings(policy), "answers_given": answers_given}
    return make_plan(scope.settings_under(policy, given, base), functions, policy)


def make_plan(settings: Settings, functions: Mapping[str, ModelFunction], policy: Policy | None = None) -> Plan:
    """Raises `InputError` for what is known not to work, before any model is loaded."""
    asked, settings = settings.method, _with_method_picked(settings)
    check_cascade(settings)
    models = specs_by_role(settings, settings.temperature, functions)
    answer_format = format_of(settings.format_options)
    main, *others = methods = _chosen_methods(settings, models)
    for method in methods:
        for role in missing_roles(method, models):
            raise InputError(f"{method.name} asks the role {role!r}, which has no model. Give it {how_to_fill(role)}.")
    if not suits(main, answer_format):
        raise InputError(f"{main.name} is not available: {format_misfit(main, answer_format)}.")
    if settings.answers_given and TOKEN_PROBABILITIES in main.needs and ANSWER in main.needs:
        raise InputError(f"{main.name} is not available: a given answer has no token probabilities.")
    if policy is not None:
        scope.check_roles(policy, models)
    waves = in_waves(probes_of(main, *(each for each in others if suits(each, answer_format))), settings)
    requirements = tuple(requirements_of(main, settings))
    plan = Plan(settings, functions, models, methods, waves, requirements, policy, settings.method != asked)
    for role, spec in models.items():
        plan.check_capabilities(role, capabilities_of(spec))
    return plan


def plan_for_stored_evidence(settings: Settings) -> Plan:
    """Only scores, so it asks nothing of any model but the distance's."""
    settings = _with_method_picked(settings)
    models = specs_by_role(settings, settings.temperature, {})
    return Plan(settings, {}, models, _chosen_methods(settings, models), waves=(), requirements=(), policy=None)


def in_waves(probes: Iterable[str], sampling: SamplingSettings) -> tuple[Wave, ...]:
    """The probes and all that they need, ordered to change models as seldom as possible."""
    waiting = with_prerequisites(probes)
    # The helper goes first, so that the vision model need not wait for rewordings halfway through its work. The page
    # is read next, so that a missing extra costs no sampling.
    roles = cycle(dict.fromkeys([HELPER, PAGE, VISION, *(probe_named(name).asks for name in waiting)]))
    waves, role = [], next(roles)
    while waiting:
        ready = [
            name
            for name in waiting
            if probe_named(name).asks == role and set(with_prerequisites([name])) & set(waiting) == {name}
        ]
        if ANSWER in ready and sampling.perturbation in REGION_NOISES:
            ready = [ANSWER]  # The objects that it names are where the noise goes.
        if ready:
            waves.append(Wave(role, tuple(ready)))
            waiting = [name for name in waiting if name not in ready]
        else:
            role = next(roles)
    return tuple(waves)


def _with_method_picked(settings: Settings) -> Settings:
    """Results, runs and policies record the method that `auto` stands for. One that needs the page implies --ocr."""
    method = method_meant(settings)
    return settings.model_copy(update={"method": method, "ocr": settings.ocr or method in (ON_PAGE, PAGE_CHECK)})


def _chosen_methods(settings: Settings, models: Mapping[str, ModelSpec]) -> tuple[Method, ...]:
    """The main method, then the others, then the parts of any blends."""
    answer_format = format_of(settings.format_options)
    # `all` gathers the full evidence, of which the cascade's would only be a second copy.
    in_full = (each for each in every_method() if each.name != CASCADE)
    available = (each for each in in_full if can_gather(bind(each, settings), answer_format, models))
    named = [ESTIMATORS.resolve(settings.method), *listed_methods(settings.methods, available)]
    named += [ESTIMATORS.resolve(ON_PAGE)] if settings.ocr else []  # Under any method, the fields get their sources.
    parts = [part for method in named if len(its_own := parts_of_blend(method, settings)) > 1 for part in its_own]
    return tuple({method.name: bind(method, settings) for method in (*named, *parts)}.values())
