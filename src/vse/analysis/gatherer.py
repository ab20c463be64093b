"""An engine that runs the probes that a study names, and leaves the scoring to the study."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from vse.errors import NoAnswerError
from vse.estimators.base import ESTIMATORS
from vse.pipeline.case import Case
from vse.pipeline.engine import Engine, Stage
from vse.probes.base import Subject, in_waves, with_prerequisites
from vse.records import Draws, Item
from vse.views.images import open_picture


class Gatherer(Engine):
    def __init__(self, engine: Engine, probes: Sequence[str] = ()) -> None:
        super().__init__(engine.settings, engine.function)
        self.pool = engine.pool
        # An item needs a result to be graded, and this method costs no call and no distance.
        self.methods = [ESTIMATORS.resolve("sequence-prob")]
        self.whole = Stage(tuple(with_prerequisites(probes)), scores="answer" in probes)
        self._waves = in_waves(self.whole.probes, engine.settings)

    def stages(self) -> list[Stage]:
        """The helper has its turn first, so that it is never in memory beside the vision model."""
        helper = tuple(name for speaker, names in self._waves if speaker == "helper" for name in names)
        return [Stage(helper, scores=False), self.whole] if helper and self.whole.scores else [self.whole]

    def process(self, cases: Iterable[Case], stage: Stage) -> Iterator[Case]:
        for case in super().process(cases, stage):
            case.error = case.error or next(_failures(case, stage), None)
            yield case

    def subject(self, item: Item, evidence: Mapping[str, Draws]) -> Subject:
        """The item as a probe gets it, to make the same requests of the model's inside."""
        own = {"choices": item.choices} if item.choices else {}
        pictures = tuple(map(open_picture, item.images))
        return self._subject(
            Case(item.question, own_settings=own, evidence=dict(evidence), pictures=pictures), "vision"
        )


def _failures(case: Case, stage: Stage) -> Iterator[NoAnswerError]:
    """An item with a probe that failed requests have made useless has failed, so that it can be retried."""
    for name in stage.probes:
        samples = case.evidence[name].samples
        problem = next((each.problem for each in samples if each.status == "failed"), None)
        if problem and 2 * sum(each.valid for each in samples) < len(samples):
            yield NoAnswerError(f"The probe {name} failed: {problem.rstrip('.')}.")
