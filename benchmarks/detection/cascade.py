"""The cascade against the full scores on the test questions. Its own probes run, and stored replies answer them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from benchmarks.common import mean_with_interval, save
from benchmarks.detection import RESULTS
from benchmarks.detection.cascade_spellings import Spellings
from benchmarks.detection.evidence import Stored, Subset, photograph, read_stored
from benchmarks.detection.gather_witness import TEST_SETS, WITNESS, held_out
from benchmarks.detection.witness import lead
from vse.evaluation.comparison import Outcome
from vse.evaluation.grades import grade_by_rule
from vse.models.capabilities import Capability
from vse.models.contract import Reply, Request
from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.gathering import gather
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import ANSWER, Draws, Item, Sample
from vse.sources.base.estimators import probes_of

CASCADE = "cascade"
Evidence = Mapping[str, Draws]


def text_only(sample: Sample) -> Sample:
    return sample.model_copy(update={"logprobs": None, "entropies": None})


def from_witness(evidence: Evidence, request: Request) -> list[Sample]:
    return [*evidence.get("witness-in-doubt", Draws(samples=[])).samples, *evidence["witness"].samples][:1]


def from_three_views(evidence: Evidence, request: Request) -> list[Sample]:
    return evidence["three-views"].by_view()[request.view and request.view.number]


def from_single_samples(evidence: Evidence, request: Request) -> list[Sample]:
    return list(map(text_only, evidence["perturbed"].by_view()[request.view.number]))


@dataclass(frozen=True)
class Route:
    full_method: str
    stored_samples: Callable[[Evidence, Request], list[Sample]]
    witness: str | None = None
    has_probabilities: bool = True


ROUTES = {
    "witness": Route("cross-check", from_witness, WITNESS),
    "views": Route("vse-plus", from_three_views),
    "no token probabilities": Route("vse", from_single_samples, has_probabilities=False),
}


@dataclass(frozen=True)
class StoredModel:
    route: Route
    subset: str
    stored: Stored
    spellings: Spellings
    capabilities = frozenset(Capability)

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        return [Reply(self._samples(request)) for request in requests]

    def _samples(self, request: Request) -> list[Sample]:
        if request.continuations:
            return self.spellings.of(self.subset, self.stored, request)
        return self.route.stored_samples(self.stored.evidence, request)


def replayed(model: StoredModel, driver: Driver, item: Item) -> tuple[dict[str, float | None], int]:
    """The scores, and the requests that the cascade made besides the answer."""
    case = model.stored.as_case(item)
    scores = driver.score(case, driver.plan.methods[1:]).scores
    if not model.route.has_probabilities:
        case.evidence[ANSWER] = Draws(samples=[text_only(case.answer)])
    case.open_images()
    own_probes = probes_of(driver.plan.methods[0])[1:]
    for name in own_probes:
        case.evidence.pop(name, None)
        (case.evidence[name],) = gather(model, [(case.subject(driver.plan.settings), name)])
    drawn = (case.evidence[name] for name in own_probes)
    requests = sum(1 if draws.scored else len(draws.samples) for draws in drawn)
    return scores | driver.score(case, driver.plan.methods[:1]).scores, requests


def outcomes_of(route: Route, name: str, subset: Subset, pool: ModelPool) -> list[tuple[Outcome, int]]:
    options = {"cascade": True, "witness": route.witness, "methods": [route.full_method, "avg-entropy"]}
    driver, stored, found = Driver(plan_from_options(options), pool), read_stored(name), []
    spellings = Spellings(pool)
    for item in held_out(subset):
        answer = stored[item.id].evidence[ANSWER].samples[0]
        if answer.valid and stored[item.id].covers(probes_of(driver.plan.methods[1])):
            scores, samples = replayed(StoredModel(route, name, stored[item.id], spellings), driver, item)
            grades = grade_by_rule(subset.grading, [(item, answer.text)], None)
            is_right = bool(grades.is_correct(item.id))
            found.append((Outcome(photograph(item), is_right, grades.scores[item.id], scores, {}), samples))
    return found


def summary(route: Route, pool: ModelPool) -> dict[str, Any]:
    found = {name: each for name, subset in TEST_SETS.items() if (each := outcomes_of(route, name, subset, pool))}
    outcomes = {name: [outcome for outcome, _ in each] for name, each in found.items()}
    every = [pair for each in found.values() for pair in each]
    return {
        "scored": [sum(outcome.scores[CASCADE] is not None for outcome, _ in every), len(every)],
        "in doubt": {name: round(fmean(samples > 0 for _, samples in each), 2) for name, each in found.items()},
        "samples": mean_with_interval([1 + samples for _, samples in every]),
        "mean": [lead(CASCADE, other, outcomes) for other in (route.full_method, "avg-entropy")],
        "by subset": {name: lead(CASCADE, route.full_method, {name: each}) for name, each in outcomes.items()},
    }


def main() -> None:
    pool = ModelPool()
    save(RESULTS, "cascade", {name: summary(route, pool) for name, route in ROUTES.items()})


if __name__ == "__main__":
    main()
