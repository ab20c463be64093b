"""Refuse a policy for anything that it was not fitted for."""

import math
from collections.abc import Collection, Iterable, Mapping
from statistics import NormalDist
from typing import Any

from vse.answers.selection import format_options_in, own_format, read_settings
from vse.config.changes import SETTINGS_OF_ROLES, changes_between, for_roles
from vse.config.groups import VISION, is_witness
from vse.config.settings import Settings
from vse.models.specs import Kind, ModelSpec
from vse.policy.policy import FittedModel, Policy
from vse.records.errors import InputError, ModelError, one_line
from vse.records.evidence import Item, ModelCard
from vse.records.rule_versions import changes_between_rules

# These leave the scores' distribution as it is. The revision is checked as a commit, once the model is loaded.
FREE_SETTINGS = ("seed", "method", "methods", "revision", "batch")
KINDS = {"local": "a local model", "hosted": "a model on a server (--base-url)", "function": "a model function"}
DRIFT_GAP, DRIFT_LEVEL = 0.05, 0.01
ADVICE = "Its guarantee would not hold; calibrate a policy for this."


def binding_settings(stored: Mapping[str, Any], roles: Collection[str]) -> dict[str, Any]:
    """Those of a run's settings that its scores depend on, if they ask these roles."""
    witnesses = filter(is_witness, stored.get("roles", ()))  # One more of them would change what a blend means.
    settings = for_roles(Settings().stored() | dict(stored), {*roles, *witnesses})
    return {name: value for name, value in settings.items() if name not in FREE_SETTINGS}


def kind_of(card: ModelCard) -> Kind:
    return "function" if card.backend == "function" else "local" if card.device else "hosted"


def fitted_settings(policy: Policy) -> dict[str, Any]:
    """The policy's own settings, with the first of its methods as the main one."""
    methods = _methods_of(policy)
    return policy.scope.settings | ({"method": methods[0]} if methods else {})


def settings_under(policy: Policy, options: Mapping[str, Any], base: Mapping[str, Any]) -> Settings:
    """The options laid over `base`, with the methods that the policy needs."""
    settings = read_settings(options, base)
    check_settings(policy, settings.stored())
    more = [settings.methods] if isinstance(settings.methods, str) else settings.methods
    return settings.model_copy(update={"methods": list(dict.fromkeys([*_methods_of(policy), *more]))})


def _methods_of(policy: Policy) -> list[str]:
    return [name for name in policy.weights if name not in policy.scope.score_columns]


def check_settings(policy: Policy, settings: Mapping[str, Any]) -> None:
    fitted: Mapping[str, Any] = policy.scope.settings
    roles = {*fitted.get("roles", ()), *(role for role, name in SETTINGS_OF_ROLES.items() if name in fitted)}
    if changes := changes_between(binding_settings(fitted, roles), binding_settings(settings, roles)):
        raise InputError(f"The policy was fitted for other settings: {'; '.join(changes)}. {ADVICE}")


def check_roles(policy: Policy, models: Mapping[str, ModelSpec]) -> None:
    """What can be checked before the models are loaded."""
    for role, spec in models.items():
        _check_kind(policy, role, spec.kind)


def check_model(policy: Policy, role: str, card: ModelCard) -> None:
    _check_kind(policy, role, kind_of(card))
    fitted = _fitted_model(policy, role)
    if fitted and fitted.revision and card.revision and fitted.revision != card.revision:
        advice = f"Use --revision {fitted.revision}, or calibrate again." if role == VISION else "Calibrate again."
        raise ModelError(
            f"The policy was fitted for revision {fitted.revision} of {card.name}, not {card.revision}. {advice}"
        )


def check_question(policy: Policy, question: str, *, has_own_format: bool) -> None:
    fitted = policy.scope.question
    if fitted is not None and question.strip() != fitted:
        raise InputError(
            f"The policy was fitted for the question {one_line(fitted, 100)!r}, not {one_line(question, 100)!r}. "
            + ADVICE
        )
    if has_own_format not in policy.scope.own_choices and not format_options_in(policy.scope.settings):
        which = "without" if has_own_format else "with"
        raise InputError(f"The policy was fitted for questions {which} choices of their own. {ADVICE}")


def check_items(policy: Policy, items: Iterable[Item]) -> None:
    for item in items:
        if item.question.strip():  # A row without one fails by itself.
            check_question(policy, item.question, has_own_format=bool(own_format(item)))


def _fitted_model(policy: Policy, role: str) -> FittedModel | None:
    scope = policy.scope
    if role != VISION:
        return scope.roles.get(role)
    return None if scope.kind == "reader" else FittedModel(kind=scope.kind, revision=scope.revision)


def _check_kind(policy: Policy, role: str, kind: Kind) -> None:
    fitted = _fitted_model(policy, role)
    if fitted is None or fitted.kind == kind:
        return
    settings: Mapping[str, Any] = policy.scope.settings
    name = one_line(settings.get("model") if role == VISION else settings.get("roles", {}).get(role), 100)
    words = KINDS if role == VISION else KINDS | {"hosted": "a model on a server (MODEL@URL)"}
    raise InputError(f"The policy was fitted for {name} as {words[fitted.kind]}, not as {words[kind]}.")


def other_rules(policy: Policy, version: int, format_name: str) -> str | None:
    """A warning if the scores are made under rules that differ from the policy's in a way that bears on them."""
    asks_a_server = policy.scope.kind == "hosted"
    if not (changes := changes_between_rules(policy.rules_version, version, format_name, asks_a_server=asks_a_server)):
        return None
    return (
        f"The policy was fitted under version {policy.rules_version} of the scoring rules, and these scores are under "
        f"version {version}: {'; '.join(changes)}. Its guarantee may not hold; run vse score and then calibrate again."
    )


def drift(policy: Policy, abstained: int, answers: int) -> str | None:
    """A warning if the share of abstentions differs from the calibration's by much, and by more than chance."""
    then, expected = policy.calibration.answers, 1 - policy.calibration.coverage
    if not answers or abs(abstained / answers - expected) < DRIFT_GAP:
        return None
    pooled = (abstained + then * expected) / (answers + then)
    spread = math.sqrt(pooled * (1 - pooled) * (1 / answers + 1 / then))
    correction = (1 / answers + 1 / then) / 2  # For continuity, so that a few answers raise no alarm.
    if abs(abstained / answers - expected) - correction <= NormalDist().inv_cdf(1 - DRIFT_LEVEL / 2) * spread:
        return None
    return (
        f"The policy abstains on {abstained / answers:.0%} of these {answers:,} "
        f"{policy.scope.unit}, against {expected:.0%} when it was calibrated. "
        "The data seem to differ, so its guarantee may not hold; label a sample and calibrate again."
    )
