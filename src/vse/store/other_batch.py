"""Score a stored item again as if it were in another batch, as a policy that has frozen its own needs."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from vse.answers.selection import read_settings
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.scoring import assess
from vse.records.evidence import Item
from vse.records.results import Assessment
from vse.sources.base.estimators import ESTIMATORS, bind
from vse.sources.defaults import PAGE_CHECK
from vse.store.formats import ItemRecord


class OtherBatch:
    def __init__(self, stored_settings: Mapping[str, Any], batch: Any) -> None:
        self._settings = read_settings({}, base={**stored_settings, "batch": batch})
        self._distance_model = partial(ModelPool().distance_model, self._settings)

    def result_of(self, item: Item, record: ItemRecord) -> Assessment | None:
        """With the scores of the methods that do not read the batch as they were."""
        if (old := record.result) is None or PAGE_CHECK not in old.scores:
            return old
        case = Case(item.question, evidence=record.evidence, comparisons=dict(record.comparisons))
        new = assess(case, [bind(ESTIMATORS.resolve(PAGE_CHECK), self._settings)], self._settings, self._distance_model)
        shown = new if old.method == PAGE_CHECK else old
        before, after = ({unit.name: unit.scores for unit in result.units} for result in (old, new))
        for unit in shown.units:
            unit.scores = before.get(unit.name, {}) | after.get(unit.name, {})
        return shown.model_copy(
            update={"scores": old.scores | new.scores, "warnings": old.warnings, "seconds": old.seconds}
        )
