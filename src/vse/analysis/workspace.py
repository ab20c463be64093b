"""What a study works with: its items, a run folder for their evidence, and the models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vse.analysis.gatherer import Gatherer
from vse.analysis.measures import Measures
from vse.analysis.sources import Source, prepare_folder
from vse.decision.scope import kind_of
from vse.errors import InputError
from vse.estimators.base import ESTIMATORS
from vse.evaluation.grading import JUDGE, grade_by_rule
from vse.meaning.comparer import Comparer
from vse.meaning.judges import judge_name
from vse.pipeline.verdict import weigh
from vse.probes.base import Subject
from vse.records import Comparisons, Draws, Item
from vse.runs.folder import RunFolder, Shard
from vse.runs.formats import ItemRecord, RecordHead
from vse.runs.reader import Run
from vse.runs.runner import Progress, Runner
from vse.settings import FUNCTION_PREFIX, Settings

if TYPE_CHECKING:
    from vse.models.local.inside import Inside
    from vse.models.local.model import LocalModel

Each = TypeVar("Each")


@dataclass(frozen=True)
class Seen:
    """An item with its evidence."""

    item: Item
    record: ItemRecord
    wrong: bool | None = None

    @property
    def image(self) -> str:
        """Items with the same value are resampled together."""
        return self.record.image_digest or self.item.id


class Workspace:
    def __init__(
        self, source: Source, out: Path, grading: Mapping[str, Any], progress: Progress | None, *, retry_failed: bool
    ) -> None:
        self._source, self._grading, self._progress, self._retry_failed = source, grading, progress, retry_failed
        self._folder = RunFolder(out / "run")
        self._engine = source.engine
        self._tried: set[str] = set()
        self.settings = source.engine.settings
        self._measures = Measures(out / "measures")
        self.warnings: list[str] = []
        self.failed: dict[str, str] = {}

    def gather(self, probes: Sequence[str], among: Sequence[Seen] | None = None) -> list[Seen]:
        """Run the probes that each item still lacks, and return the items that did not fail."""
        items = self._source.data.items if among is None else [each.item for each in among]
        if not items:
            return []
        engine, data = Gatherer(self._engine, probes), replace(self._source.data, items=items)
        if not self._tried:
            prepare_folder(self._folder, self._source)
        runner = Runner(self._folder, engine, Shard(), retry_failed=self._retry_failed and not self._tried)
        self._tried.update(probes)
        if self._is_out_of_reach and runner.calls_needed(data)["vision"]:
            remedy = "the function as model=" if self.settings.model.startswith(FUNCTION_PREFIX) else "--base-url"
            raise InputError(f"The run lacks evidence that this study needs; give {remedy} again to gather it.")
        summary = runner.run(data, engine.stages(), progress=self._progress)
        self.warnings += summary.warnings
        self.failed |= summary.errors
        index, grades = self._folder.index(RecordHead), {each.item.id: each.wrong for each in among or ()}
        alive = [item for item in items if item.id not in summary.errors]
        return [Seen(item, index[item.id].read(ItemRecord), grades.get(item.id)) for item in alive]

    def graded(self) -> list[Seen]:
        """The items whose answer is known to be right or wrong. No other is worth sampling."""
        if not self._grading.get("labels") and not any(item.references for item in self._source.data.items):
            raise InputError("This study needs to know which answers are wrong: give references, or --labels.")
        if self._grading["grading"] not in (None, JUDGE):
            grade_by_rule(self._grading["grading"], [], None)  # A misspelt rule should not wait for the answers.
        answered = self.gather(["answer"])
        judge = self.settings.model_dump(include={"helper_model", "helper_base_url"})
        correct = {row["id"]: row["correct"] for row in Run(self._folder.path).rows(**self._grading, **judge)}
        graded = [replace(each, wrong=not mark) for each in answered if (mark := correct[each.item.id]) is not None]
        self.note_left_out(len(answered) - len(graded), "could not be graded")
        return graded

    def each(self, things: Sequence[Each]) -> Iterator[Each]:
        """Go through them, showing progress."""
        if self._progress is not None:
            self._progress.start(1, 1, len(things), 0)
        for thing in things:
            yield thing
            if self._progress is not None:
                self._progress.advance()

    def note_left_out(self, count: int, why: str) -> None:
        if count:
            self.warnings.append(f"Items that {why} are left out: {count:,}.")

    @contextmanager
    def comparer(self, seen: Seen, distance: str | None = None) -> Iterator[Comparer]:
        """It starts from the verdicts that the item's run has, and new ones are kept."""
        settings = self._engine.varied(distance=distance).settings if distance else self.settings
        name = judge_name(settings)
        key = ("distances", name, seen.item.id, seen.record.question_digest)
        stored = self._measures.get(key)
        known = Comparisons.model_validate(stored) if stored else seen.record.comparisons.get(name, Comparisons())
        choices = settings.choices or seen.item.choices
        comparer = Comparer(seen.item.question, settings, lambda: self._engine.pool.judge(settings), known, choices)
        yield comparer
        if len((now := comparer.cache()).pairs) > len(known.pairs):
            self._measures.put(key, now.model_dump(mode="json"))

    def measured(self, seen: Seen, name: tuple[Any, ...], measure: Callable[[Subject], Any]) -> Any:
        """What `measure` gives for the item, kept under the name. None if the item cannot be opened, and so fails."""
        key = (*name, seen.image, seen.record.question_digest)
        if (value := self._measures.get(key)) is None:
            try:
                subject = Gatherer(self._engine).subject(seen.item, seen.record.evidence)
            except InputError as error:
                self.failed[seen.item.id] = str(error)
                return None
            self._measures.put(key, value := measure(subject))
        return value

    def need_inside(self, study: str, otherwise: str = "") -> None:
        if not self.has_inside:
            raise InputError(f"{study} needs the inside of a local model, and this one is not local{otherwise}.")

    @property
    def has_inside(self) -> bool:
        return self.settings.is_local and not self._is_out_of_reach

    def inside(self, settings: Settings) -> "Inside":
        return cast("LocalModel", self._engine.pool.model("vision", settings)).inside

    def free_memory(self) -> None:
        self._engine.pool.unload()

    @cached_property
    def _is_out_of_reach(self) -> bool:
        """A run keeps neither the address of its server nor its model function."""
        if self._source.run is None or self._engine.function is not None or self.settings.base_url is not None:
            return False
        cards = self._source.run.manifest().models.get("vision", [])
        return any(kind_of(card) != "local" for card in cards)


def scores_of(
    seen: Seen, comparer: Comparer, methods: Sequence[str], perturbed: Draws | None = None
) -> dict[str, float | None]:
    """By the names as they are given. `perturbed` stands in for the item's own perturbed views."""
    draws = seen.record.evidence | ({} if perturbed is None else {"perturbed": perturbed})
    resolved = [ESTIMATORS.resolve(name) for name in methods]
    scores = weigh(seen.item.question, draws, resolved, None, comparer).scores
    return {name: scores[method.name] for name, method in zip(methods, resolved, strict=True)}
