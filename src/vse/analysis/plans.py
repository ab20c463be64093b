"""A study names its own probes and does its own scoring, so its plan differs from a run's."""

from collections.abc import Sequence
from dataclasses import replace

from vse.config.models import HELPER
from vse.core.records import ANSWER
from vse.methods.base.estimators import ESTIMATORS
from vse.pipeline.plan import Plan, Stage, in_waves


def plan_for_probes(plan: Plan, probes: Sequence[str]) -> Plan:
    # An item needs a result to be graded, and this method costs no call and no distance.
    methods = (ESTIMATORS.resolve("sequence-prob"),)
    return replace(plan, methods=methods, waves=in_waves(probes, plan.settings))


def stages_of(plan: Plan) -> list[Stage]:
    """The helper has its turn first, so that it is never in memory beside the vision model."""
    whole = Stage(plan.whole.probes, scores=ANSWER in plan.whole.probes, needs_every_probe=True)
    helper = tuple(name for wave in plan.waves if wave.role == HELPER for name in wave.probes)
    return [replace(whole, probes=helper, scores=False), whole] if helper and whole.scores else [whole]
