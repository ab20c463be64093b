"""The plan says which probes go to which roles, in which order, and which methods follow. It calls no model."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, groupby
from typing import Any

from vse.answers.base.format import AnswerFormat
from vse.answers.selection import format_of, read_files_named, read_settings
from vse.config.groups import AUTO, HELPER, VISION, SamplingSettings, is_witness
from vse.config.settings import Settings
from vse.media.views import FEATURE_NOISE, REGION_NOISES
from vse.models.backends import capabilities_of
from vse.models.capabilities import Capabilities, Capability
from vse.models.roles import filled_roles, how_to_fill, specs_by_role, take_functions
from vse.models.specs import FunctionSpec, ModelFunction, ModelSpec
from vse.pipeline.case import Case
from vse.policy import scope
from vse.policy.policy import Policy, as_policy
from vse.records.errors import InputError
from vse.records.evidence import ANSWER
from vse.sources.base.estimators import (
    TOKEN_PROBABILITIES,
    Method,
    bind,
    every_method,
    listed_methods,
    probes_of,
    suits,
)
from vse.sources.base.probes import probe_named, with_prerequisites
from vse.sources.defaults import check_cascade, method_meant, methods_chosen_by, with_defaults_picked


@dataclass(frozen=True)
class Requirement:
    needed_by: str
    """The method or the setting to name in a refusal."""
    role: str
    capability: Capability
    reason: str | None = None
    """What to say in a refusal, where naming the capability would not help."""

    def refusal(self, spec: ModelSpec) -> InputError:
        model = "a model function" if isinstance(spec, FunctionSpec) else f"the {self.role} model {spec.name!r}"
        return InputError(f"{self.needed_by} is not available: {self.reason or f'{model} {self.capability.lack}'}.")


def requirements_of_probes(method: Method) -> list[Requirement]:
    """Without these, the method's evidence cannot even be gathered."""
    probes = [each for each in map(probe_named, probes_of(method)) if not each.optional]
    return [
        Requirement(method.name, probe.asks, capability) for probe in probes for capability in sorted(probe.requires)
    ]


def requirements_of(main: Method, sampling: SamplingSettings) -> list[Requirement]:
    """All that must hold before any model call is paid for. Other methods may go without a score."""
    requirements = requirements_of_probes(main)
    if TOKEN_PROBABILITIES in main.needs:
        requirements.append(Requirement(main.name, VISION, Capability.TOKEN_PROBABILITIES))
    if sampling.perturbation == FEATURE_NOISE:
        reason = "it needs the inside of a local model"
        requirements.append(Requirement(FEATURE_NOISE, VISION, Capability.HIDDEN_STATES, reason))
    return requirements


def missing_roles(method: Method, settings: Settings) -> list[str]:
    return [role for name in probes_of(method) if (role := probe_named(name).asks) not in filled_roles(settings)]


def format_misfit(method: Method, answer_format: AnswerFormat) -> str:
    if not method.entry.formats:
        return f"it cannot score {answer_format.name}, as {answer_format.own_method} does"
    return f"it scores answers in the format {' or '.join(method.entry.formats)}, not {answer_format.name}"


def can_gather(method: Method, settings: Settings, models: Mapping[str, ModelSpec]) -> bool:
    """Whether `--methods all` takes the method."""
    if missing_roles(method, settings) or not suits(method, format_of(settings.format_options)):
        return False
    return all(probe.capability in capabilities_of(models[probe.role]) for probe in requirements_of_probes(method))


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
            any(
                name != ANSWER and not probe_named(name).only_if
                for wave in self.waves
                if wave.role == VISION
                for name in wave.probes
            )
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


def plan_from_options(options: Mapping[str, Any], *, answers_given: bool = False, **internal: Any) -> Plan:
    return Plans(options).plan(answers_given=answers_given, **internal)


def make_plan(settings: Settings, functions: Mapping[str, ModelFunction], policy: Policy | None = None) -> Plan:
    """Raises `InputError` for what is known not to work, before any model is loaded."""
    asked, settings = settings.method, with_defaults_picked(settings, may_add_sources=policy is None)
    check_cascade(settings)
    models = specs_by_role(settings, settings.temperature, functions)
    answer_format = format_of(settings.format_options)
    main, *others = methods = _chosen_methods(settings, models)
    for method in methods:
        for role in missing_roles(method, settings):
            raise InputError(f"{method.name} asks the role {role!r}, which has no model. Give it {how_to_fill(role)}.")
    if not suits(main, answer_format):
        raise InputError(f"{main.name} is not available: {format_misfit(main, answer_format)}.")
    if settings.answers_given and TOKEN_PROBABILITIES in main.needs and ANSWER in main.needs:
        raise InputError(f"{main.name} is not available: a given answer has no token probabilities.")
    if policy is not None:
        scope.check_roles(policy, models)
    waves = in_waves(probes_of(main, *(other for other in others if suits(other, answer_format))), settings)
    requirements = tuple(requirements_of(main, settings))
    plan = Plan(settings, functions, models, methods, waves, requirements, policy, settings.method != asked)
    for role, spec in models.items():
        plan.check_capabilities(role, capabilities_of(spec))
    return plan


def plan_for_stored_evidence(settings: Settings) -> Plan:
    """Only scores, so it asks nothing of any model but the distance's."""
    settings = with_defaults_picked(settings)
    models = specs_by_role(settings, settings.temperature, {})
    return Plan(settings, {}, models, _chosen_methods(settings, models), waves=(), requirements=(), policy=None)


def in_waves(probes: Iterable[str], sampling: SamplingSettings) -> tuple[Wave, ...]:
    """The probes and all that they need, ordered to change models as seldom as possible."""
    waiting = with_prerequisites(probes)
    # The helper goes first, so that the vision model need not wait for rewordings halfway through its work.
    roles = cycle(dict.fromkeys([HELPER, VISION, *(probe_named(name).asks for name in waiting)]))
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


def _chosen_methods(settings: Settings, models: Mapping[str, ModelSpec]) -> tuple[Method, ...]:
    available = (method for method in every_method() if can_gather(bind(method, settings), settings, models))
    return methods_chosen_by(settings, available)


class Plans:
    """A user's options, parsed once, and the plan for each kind of input: a question, an answer, or samples.

    Options may suit only one kind, as a policy for given answers does. The other plans then raise when they are used.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        named, self._functions = take_functions(options)
        given = read_files_named(named)
        self.policy = None if (source := given.pop("policy", None)) is None else as_policy(source)
        if self.policy is None:
            self.settings: Settings = read_settings(given)
        else:
            self.settings = scope.settings_under(self.policy, given, scope.fitted_settings(self.policy))
        listed_methods([method_meant(self.settings)])  # A misspelt name is refused at once.
        self._is_model_named = (
            self.settings.is_model_named if self.policy else bool(given.get("model") or given.get("base_url"))
        )
        self._for_checking: dict[object, Plan] = {}

    @cached_property
    def for_asking(self) -> Plan:
        return self.plan(answers_given=False)

    @cached_property
    def for_checking(self) -> Plan:
        return self.plan(answers_given=True)

    def for_checking_like(self, own_format: Mapping[str, Any], others: Sequence[str] = ()) -> Plan:
        """For an answer that shows its own format option, and comes with other systems' answers."""
        if (key := (*own_format, *others)) not in self._for_checking:
            self._for_checking[key] = self.plan(answers_given=True, format_options=own_format, others=list(others))
        return self._for_checking[key]

    def for_scoring(self, case: Case) -> Plan:
        """Samples come with no image, so no witness can look at one, no page can be read and no view be added."""
        settings = self.settings.for_item(case.own_format)
        # With no answer under test, they can only be compared with each other, as the paper does.
        is_left_to_samples = (
            case.answer is None and settings.method == AUTO and not format_of(settings.format_options).own_method
        )
        roles = {role: model for role, model in settings.roles.items() if not is_witness(role)}
        changes = {"ocr": False, "cascade": False, "roles": roles, "format_options": settings.format_options}
        method = "vse" if is_left_to_samples else settings.method
        return make_plan(
            settings.model_copy(update={**changes, "method": method, "answers_given": False}), self._functions
        )

    @cached_property
    def first(self) -> Plan:
        """The plan that a server loads at its start: for asking, unless the options suit only given answers."""
        if not self.settings.answers_given:
            with suppress(InputError):
                return self.for_asking
        try:
            return self.for_checking
        except InputError:
            return self.for_asking

    def plan(self, *, answers_given: bool, format_options: Mapping[str, Any] | None = None, **internal: Any) -> Plan:
        """`internal` are the settings that follow from the input, such as the names of other answers."""
        internal = {
            "answers_given": answers_given,
            "is_model_named": self._is_model_named or not answers_given,
        } | internal
        settings = self.settings.model_copy(update=internal)
        if format_options:  # A format may raise the default of other settings.
            settings = read_settings(format_options, settings.flat())
        if self.policy is not None:
            scope.check_settings(self.policy, settings.stored())
        return make_plan(settings, self._functions, self.policy)
