"""Refuse a policy for anything that it was not fitted for."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from vse.answers.selection import format_options_in, own_format, read_settings
from vse.config.changes import changes_between, for_roles
from vse.config.models import FUNCTION_PREFIX, HELPER
from vse.config.settings import Settings
from vse.core.errors import InputError, ModelError, one_line
from vse.core.records import Item, ModelCard
from vse.models.specs import Kind
from vse.policy.policy import Policy

# These leave the scores' distribution as it is. The revision is checked as a commit, once the model is loaded.
FREE_SETTINGS = ("seed", "method", "methods", "revision")
KINDS = {"local": "a local model", "hosted": "a model on a server (--base-url)", "function": "a model function"}
DRIFT_GAP, DRIFT_LEVEL = 0.05, 0.01
ADVICE = "Its guarantee would not hold; calibrate a policy for this."


def binding_settings(stored: Mapping[str, Any], roles: Collection[str]) -> dict[str, Any]:
    """Those of a run's settings that its scores depend on, if they ask these roles."""
    settings = for_roles(Settings().stored() | dict(stored), roles)
    return {name: value for name, value in settings.items() if name not in FREE_SETTINGS}


def kind_of(card: ModelCard) -> Kind:
    return "function" if card.backend == "function" else "local" if card.device else "hosted"


def settings_under(policy: Policy, options: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """The options laid over `base`, by default the policy's own settings, with the methods that it needs."""
    settings = read_settings(options, base or {**policy.scope.settings, "method": next(iter(policy.weights))})
    check_settings(policy, settings.stored())
    is_function = settings.model.startswith(FUNCTION_PREFIX)
    _check_kind(policy, "function" if is_function else "local" if settings.is_local else "hosted")
    more = [settings.methods] if isinstance(settings.methods, str) else settings.methods
    return settings.model_copy(update={"methods": list(dict.fromkeys([*policy.weights, *more]))})


def check_settings(policy: Policy, settings: Mapping[str, Any]) -> None:
    fitted: Mapping[str, Any] = policy.scope.settings
    roles = {*fitted.get("roles", ()), *([HELPER] if "helper_model" in fitted else [])}
    if changes := changes_between(binding_settings(fitted, roles), binding_settings(settings, roles)):
        raise InputError(f"The policy was fitted for other settings: {'; '.join(changes)}. {ADVICE}")


def check_model(policy: Policy, card: ModelCard) -> None:
    _check_kind(policy, kind_of(card))
    fitted = policy.scope.revision
    if fitted and card.revision and fitted != card.revision:
        raise ModelError(
            f"The policy was fitted for revision {fitted} of {card.name}, not {card.revision}. "
            f"Use --revision {fitted}, or calibrate again."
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


def _check_kind(policy: Policy, kind: Kind) -> None:
    if kind != policy.scope.kind:
        name = one_line(policy.scope.settings.get("model"), 100)
        raise InputError(f"The policy was fitted for {name} as {KINDS[policy.scope.kind]}, not as {KINDS[kind]}.")


def drift(policy: Policy, abstained: int, answers: int) -> str | None:
    """A warning if the share of abstentions differs from the calibration's by much, and by more than chance."""
    then, expected = policy.calibration.answers, 1 - policy.calibration.coverage
    if not answers or abs(abstained / answers - expected) < DRIFT_GAP:
        return None
    from scipy import stats

    table = [[abstained, answers - abstained], [round(then * expected), then - round(then * expected)]]
    if stats.fisher_exact(table).pvalue >= DRIFT_LEVEL:
        return None
    return (
        f"The policy abstains on {abstained / answers:.0%} of these {answers:,} "
        f"{'answers' if policy.scope.fields is None else 'fields'}, against {expected:.0%} when it was calibrated. "
        "The data seem to differ, so its guarantee may not hold; label a sample and calibrate again."
    )
