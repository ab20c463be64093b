"""Begin an audit by freezing its batch, its thresholds and its random order, or find the one that was begun."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from vse.answers.base.units import WHOLE, UnitName
from vse.policy.policy import abstains, score_under, unsupported_units
from vse.records.certificates import AuditBy
from vse.records.digests import seed_of
from vse.records.errors import InputError
from vse.records.results import ResultSummary
from vse.records.units import UNCHECKED_SCORE, WHOLE_ANSWER
from vse.stats.ladder import place_rungs
from vse.store.audits import plans_in, write_plan
from vse.store.contents import RunContents
from vse.store.formats import FORMAT_VERSION, AuditPlan

# Of the risk that is left, so that a batch can always be audited once more.
RISK_OF_THE_FIRST, RISK_OF_A_LATER = 0.95, 0.5


@dataclass(frozen=True)
class AuditRequest:
    """None stands for what the run's policy or its last audit has, or else for the default."""

    max_error: float | None = None
    confidence: float | None = None
    by: AuditBy | None = None
    seed: int | None = None
    max_labels: int | None = None
    method: str | None = None
    new_items: bool = False
    ignore_policy: bool = False

    def __post_init__(self) -> None:
        for name, share in (("--max-error", self.max_error), ("--confidence", self.confidence)):
            if share is not None and not 0 < share < 1:
                raise InputError(f"{name} is a share above 0 and below 1, such as 0.1 for 10%; not {share:g}.")
        if self.by not in (None, "unit", "item"):
            raise InputError(f"--by takes unit or item, not {self.by!r}.")
        if self.max_labels is not None and self.max_labels < 1:
            raise InputError("--max-labels must be at least 1.")


def plan_for(run: RunContents, request: AuditRequest) -> AuditPlan:
    """The run's audit with these settings, which is frozen and stored now if there is none."""
    if not run.results:
        raise InputError("The run has no answered item yet.")
    with run.labels.locked():
        plans = plans_in(run.folder.path)
        valid = [plan for plan in plans if not run.voids(plan)]
        items = _batch(run, valid, request.new_items)
        policy = None if request.ignore_policy or request.method else run.policy
        # A policy promises one thing: about whole items, or about their parts.
        has_parts = run.answer_format.part_kind is not None
        promised_by: AuditBy = "item" if policy and policy.scope.fields is None and has_parts else "unit"
        by: AuditBy = (request.by or promised_by) if has_parts else "unit"
        policy = policy if by == promised_by else None
        wanted = {
            "max_error": request.max_error or (policy and policy.max_error),
            "confidence": request.confidence,
            "by": by if request.max_error or request.by or policy else None,
            "seed": request.seed,
            "method": request.method,
        }
        for plan in reversed(valid):
            is_same = all(value in (None, getattr(plan, name)) for name, value in wanted.items())
            if is_same and list(plan.answers) == items and (plan.policy_error is None) == (policy is None):
                return plan
        if not (max_error := request.max_error or (policy and policy.max_error)):
            raise InputError("Give --max-error: the most that may be wrong, as a share of what is accepted.")
        plan = _freeze(run, items, request, max_error, by, policy is not None, plans)
        write_plan(run.folder.path, plan)
        return plan


def _batch(run: RunContents, valid: Sequence[AuditPlan], new_items: bool) -> list[str]:
    """A run may grow, and an audit keeps to the items that it began with."""
    audited = {item for plan in valid for item in plan.answers}
    if valid and not (new_items and run.results.keys() - audited):
        return list(valid[-1].answers)
    return [item for item in run.results if item not in audited]


def _freeze(
    run: RunContents,
    items: list[str],
    request: AuditRequest,
    max_error: float,
    by: AuditBy,
    is_of_policy: bool,
    earlier: Sequence[AuditPlan],
) -> AuditPlan:
    run.check_one_scale()
    method = request.method or run.reported_method
    if method not in run.methods:
        raise InputError(f"The run has no score {method}. It has: {', '.join(run.methods)}.")
    confidence, seed = request.confidence or 0.9, request.seed or 0
    answers = {item: run.answer_key(item) for item in items}
    risk = _risk_left(run, answers, earlier, confidence)
    scored = sorted(
        (
            (math.inf if score is None else score, item, unit)
            for item in items
            for unit, score in _members_of(run, item, by, method, is_of_policy)
        ),
        key=lambda member: member[0],
    )
    scores = np.array([score for score, _, _ in scored if score < math.inf])
    number = max((plan.number for plan in earlier), default=0) + 1
    rungs = [(len(scores), risk)] if is_of_policy and len(scores) else place_rungs(scores, max_error, risk)
    return AuditPlan(
        format_version=FORMAT_VERSION,
        id=os.urandom(8).hex(),
        number=number,
        started=datetime.now(UTC).replace(microsecond=0),
        max_error=max_error,
        confidence=confidence,
        risk=risk,
        by=by,
        seed=seed,
        method=method,
        policy_error=run.policy.max_error if run.policy and is_of_policy else None,
        rungs=rungs,
        thresholds=[float(scores[size - 1]) for size, _ in rungs],
        failed=[] if request.new_items and earlier else [item.id for item in run.items if item.id not in run.results],
        answers=answers,
        members=[(item, unit) for _, item, unit in scored],
        # A later audit was chosen with the earlier one's labels in sight, so it needs an order of its own.
        order=np.random.default_rng(seed_of("audit", seed, number)).permutation(len(scores)).tolist(),
    )


def _risk_left(run: RunContents, answers: dict[str, str], earlier: Sequence[AuditPlan], confidence: float) -> float:
    """Audits that have an answer in common share one risk. One that never read a label has used none."""
    have_read = {label.audit for label in run.labels} | run.labels.drawn.keys()
    spent = defaultdict[str, float](float)
    for plan in (plan for plan in earlier if plan.id in have_read):
        for item, _ in plan.answers.items() & answers.items():
            spent[item] += plan.risk
    used = max(spent.values(), default=0)
    if used >= 1 - confidence:
        raise InputError(
            f"Earlier audits of this batch have taken a risk of {used:.3g}, so no more can be promised at a "
            f"confidence of {confidence:g}. Give a --confidence below {math.floor(1000 * (1 - used)) / 1000:g}."
        )
    return (1 - confidence - used) * (RISK_OF_A_LATER if used else RISK_OF_THE_FIRST)


def _members_of(
    run: RunContents, item: str, by: AuditBy, method: str, is_of_policy: bool
) -> Iterator[tuple[str, float | None]]:
    """Each with its score, which is None if it cannot be accepted."""
    result = run.results[item]
    unsupported = unsupported_units(result)
    if is_of_policy and (policy := run.policy):
        parts: dict[UnitName, dict[str, float | None]] = {name: part.scores for name, part in result.parts.items()}
        for name, scores in (parts if parts and by == "unit" else {WHOLE: result.scores}).items():
            score = score_under(policy, scores, name)
            yield name or WHOLE_ANSWER, None if name in unsupported or abstains(policy, score) else score
        return
    by_unit = {name: None if name in unsupported else score for name, score in _scores_of(result, method).items()}
    if by == "unit" and by_unit:
        yield from by_unit.items()
    else:
        deciding = [by_unit.get(name) for name in run.labellable(item).deciding_units]
        known = [score for score in deciding if score is not None]
        yield WHOLE_ANSWER, max(known) if len(known) == len(deciding) else None


def _scores_of(result: ResultSummary, method: str) -> dict[str, float | None]:
    """What a method cannot judge ranks with the unchecked. Where it failed, there is no score."""
    return {
        unit.name: UNCHECKED_SCORE if method in unit.unchecked_by else unit.scores.get(method) for unit in result.units
    }
