"""Whether a policy suits a run, and which of the run's scores one could use."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from vse.decision import scope
from vse.decision.policy import Policy, abstains, score_under
from vse.errors import InputError
from vse.estimators.base import ESTIMATORS
from vse.records import Item
from vse.runs.formats import Manifest, RecordSummary
from vse.structured.fields import path_name
from vse.structured.schemas import leaves, parse_json


def check_fit(policy: Policy, manifest: Manifest, items: Iterable[Item], answered: Collection[RecordSummary]) -> None:
    scope.check_settings(policy, manifest.settings)
    scope.check_items(policy, items)
    for card in manifest.models.get("vision", ()):
        scope.check_model(policy, card)
    for name in policy.weights:
        if answered and not any(each.result and name in each.result.scores for each in answered):
            raise InputError(f"The policy needs the score {name}, which this run lacks; vse run --policy adds it.")


def drift_in(policy: Policy, answered: Collection[RecordSummary]) -> list[str]:
    if policy.scope.fields is None:
        scores = [score_under(policy, each.result.scores) for each in answered if each.result]
    else:
        scores = [score_under(policy, own, name) for each in answered for name, own in own_fields(each).items()]
    return list(filter(None, [scope.drift(policy, sum(abstains(policy, score) for score in scores), len(scores))]))


def candidates(method: str | None, answered: Collection[RecordSummary]) -> list[str]:
    """The one that the user named; or else the reported one, and then the others."""
    results = [each.result for each in answered if each.result]
    if not results:
        raise InputError("The run has no answered item yet.")
    reported = Counter(result.method for result in results).most_common(1)[0][0]
    scored = list(dict.fromkeys([reported, *(name for result in results for name in result.scores)]))
    if method is None:
        return scored
    if (name := method if method in scored else ESTIMATORS.resolve(method).name) not in scored:
        raise InputError(f"The run has no score {name}. It has: {', '.join(scored)}.")
    return [name]


def own_fields(record: RecordSummary) -> dict[str, Mapping[str, float | None]]:
    """The scores of the fields that the answer itself has, as opposed to those that only samples have."""
    result = record.result
    if result is None or result.answer is None or not result.fields:
        return {}
    names = (path_name(path) for path, _ in leaves(parse_json(result.answer)))
    return {name: result.fields[name].scores for name in names if name in result.fields}
