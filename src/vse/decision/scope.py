"""Refuse a policy for anything that it was not fitted for."""

from collections.abc import Iterable, Mapping
from typing import Any

from vse.decision.policy import Kind, Policy
from vse.errors import InputError, ModelError, one_line
from vse.records import Item, ModelCard
from vse.settings import FUNCTION_PREFIX, SAMPLING, SCORING, Settings, change_of, differs, make_settings

# These leave the scores' distribution as it is. The revision is checked as a commit, once the model is loaded.
FREE_SETTINGS = ("seed", "method", "methods", "revision")
KINDS = {"local": "a local model", "hosted": "a model on a server (--base-url)", "function": "a model function"}
DRIFT_GAP, DRIFT_LEVEL = 0.05, 0.01
ADVICE = "Its guarantee would not hold; calibrate a policy for this."


def binding_settings(stored: Mapping[str, Any], *, has_helper: bool) -> dict[str, Any]:
    """Those of a run's settings that its scores depend on."""
    settings = Settings().with_role(SAMPLING, SCORING) | dict(stored)
    free = FREE_SETTINGS if has_helper else (*FREE_SETTINGS, "helper_model")
    return {name: value for name, value in settings.items() if name not in free}


def kind_of(card: ModelCard) -> Kind:
    return "function" if card.backend == "function" else "local" if card.device else "hosted"


def settings_under(policy: Policy, options: Mapping[str, Any], base: Mapping[str, Any] | None = None) -> Settings:
    """The options laid over `base`, by default the policy's own settings, with the methods that it needs."""
    settings = make_settings(options, base or {**policy.scope.settings, "method": next(iter(policy.weights))})
    check_settings(policy, settings.with_role(SAMPLING, SCORING))
    is_function = settings.model.startswith(FUNCTION_PREFIX)
    _check_kind(policy, "function" if is_function else "local" if settings.is_local else "hosted")
    more = [settings.methods] if isinstance(settings.methods, str) else settings.methods
    return settings.model_copy(update={"methods": list(dict.fromkeys([*policy.weights, *more]))})


def check_settings(policy: Policy, settings: Mapping[str, Any]) -> None:
    has_helper = "helper_model" in policy.scope.settings
    fitted, now = (binding_settings(each, has_helper=has_helper) for each in (policy.scope.settings, settings))
    changed = [change_of(name, old, now.get(name)) for name, old in fitted.items() if differs(name, old, now.get(name))]
    if changed:
        raise InputError(f"The policy was fitted for other settings: {'; '.join(changed)}. {ADVICE}")


def check_model(policy: Policy, card: ModelCard) -> None:
    _check_kind(policy, kind_of(card))
    fitted = policy.scope.revision
    if fitted and card.revision and fitted != card.revision:
        raise ModelError(
            f"The policy was fitted for revision {fitted} of {card.name}, not {card.revision}. "
            f"Use --revision {fitted}, or calibrate again."
        )


def check_question(policy: Policy, question: str, *, has_own_choices: bool) -> None:
    fitted = policy.scope.question
    if fitted is not None and question.strip() != fitted:
        raise InputError(
            f"The policy was fitted for the question {one_line(fitted, 100)!r}, not {one_line(question, 100)!r}. "
            + ADVICE
        )
    has_form = policy.scope.settings.get("choices") or policy.scope.settings.get("schema") is not None
    if has_own_choices not in policy.scope.own_choices and not has_form:
        which = "without" if has_own_choices else "with"
        raise InputError(f"The policy was fitted for questions {which} choices of their own. {ADVICE}")


def check_items(policy: Policy, items: Iterable[Item]) -> None:
    for item in items:
        if item.question.strip():  # A row without one fails by itself.
            check_question(policy, item.question, has_own_choices=bool(item.choices))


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
