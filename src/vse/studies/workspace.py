"""What a study works with: its items, a run folder for their evidence, its stored measures, and the models."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from vse.answers.selection import format_of, own_format
from vse.config.groups import FUNCTION_PREFIX, HELPER, VISION
from vse.config.settings import Settings
from vse.evaluation.grades import JUDGE, grade_by_rule
from vse.meaning.comparer import Comparer
from vse.meaning.contract import distance_model_key
from vse.media.documents import sources_of
from vse.models.backends import capabilities_of
from vse.models.capabilities import Capability
from vse.models.pool import ModelPool
from vse.models.roles import specs_by_role
from vse.pipeline.case import Case
from vse.pipeline.plan import Plan, Stage, in_waves
from vse.pipeline.scoring import scores_from
from vse.policy.scope import kind_of
from vse.records.digests import digest_of
from vse.records.errors import InputError
from vse.records.evidence import ANSWER, Comparisons, Draws, Item
from vse.runs.run import Run
from vse.runs.runner import Progress, Runner
from vse.sources.base.estimators import ESTIMATORS, bind
from vse.sources.base.subject import Subject
from vse.store.folder import RunFolder, Shard
from vse.store.formats import ItemRecord, RecordHead
from vse.store.lines import as_line, parse
from vse.studies.formats import FORMAT_VERSION, Measure
from vse.studies.sources import Source, prepare_folder
from vse.system.files import replacing


class Measures:
    """A key is a kind and then all that the value depends on, so that no value can be out of date."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: tuple[Any, ...]) -> Any:
        """None if it is not there, or damaged."""
        path = self._path(key)
        stored = parse(path.read_bytes(), Measure, path, newest=FORMAT_VERSION) if path.is_file() else None
        return stored and stored.value

    def put(self, key: tuple[Any, ...], value: Any) -> None:
        with replacing(self._path(key)) as file:
            file.write(as_line(Measure(format_version=FORMAT_VERSION, value=value)))

    def _path(self, key: tuple[Any, ...]) -> Path:
        return self._folder / f"{key[0]}-{digest_of(*key)}.json"


def plan_for_probes(plan: Plan, probes: Sequence[str]) -> Plan:
    # An item needs a result to be graded, and this method costs no call and no distance.
    methods = (ESTIMATORS.resolve("sequence-prob"),)
    return replace(plan, methods=methods, waves=in_waves(probes, plan.settings))


def stages_of(plan: Plan) -> list[Stage]:
    """The helper has its turn first, so that it is never in memory beside the vision model."""
    whole = Stage(plan.whole.probes, scores=ANSWER in plan.whole.probes, needs_every_probe=True)
    helper = tuple(name for wave in plan.waves if wave.role == HELPER for name in wave.probes)
    return [replace(whole, probes=helper, scores=False), whole] if helper and whole.scores else [whole]


if TYPE_CHECKING:
    from vse.local.hidden_states import HiddenStates
    from vse.local.model import LocalModel

Each = TypeVar("Each")


@dataclass(frozen=True)
class StudiedItem:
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
        self._plan, self._pool = source.plan, ModelPool()
        self._tried: set[str] = set()
        self.settings = source.plan.settings
        self._measures = Measures(out / "measures")
        self.warnings: list[str] = []
        self.failed: dict[str, str] = {}

    def gather(self, probes: Sequence[str], among: Sequence[StudiedItem] | None = None) -> list[StudiedItem]:
        """Run the probes that each item still lacks, and return the items that did not fail."""
        items = self._source.data.items if among is None else [seen.item for seen in among]
        if not items:
            return []
        plan, data = plan_for_probes(self._plan, probes), replace(self._source.data, items=items)
        if not self._tried:
            prepare_folder(self._folder, self._source)
        runner = Runner(
            self._folder, plan, Shard(), retry_failed=self._retry_failed and not self._tried, pool=self._pool
        )
        self._tried.update(probes)
        if self._is_out_of_reach and runner.work_needed(data).calls[VISION]:
            remedy = "the function as model=" if self.settings.model.startswith(FUNCTION_PREFIX) else "--base-url"
            raise InputError(f"The run lacks evidence that this study needs; give {remedy} again to gather it.")
        summary = runner.run(data, stages_of(plan), progress=self._progress)
        self.warnings += summary.warnings
        self.failed |= summary.errors
        index, grades = self._folder.index(RecordHead), {seen.item.id: seen.wrong for seen in among or ()}
        alive = [item for item in items if item.id not in summary.errors]
        return [StudiedItem(item, index[item.id].read(ItemRecord), grades.get(item.id)) for item in alive]

    def graded(self) -> list[StudiedItem]:
        """The items whose answer is known to be right or wrong. No other is worth sampling."""
        if not self._grading.get("labels") and not any(item.references for item in self._source.data.items):
            raise InputError("This study needs to know which answers are wrong: give references, or --labels.")
        if self._grading["grading"] not in (None, JUDGE):
            grade_by_rule(self._grading["grading"], [], None)  # A misspelt rule should not wait for the answers.
        answered = self.gather([ANSWER])
        judge = self.settings.model_dump(include={"helper_model", "helper_base_url"})
        correct = {row["id"]: row["correct"] for row in Run(self._folder.path).rows(**self._grading, **judge)}
        graded = [replace(seen, wrong=not mark) for seen in answered if (mark := correct[seen.item.id]) is not None]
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
    def comparer(self, seen: StudiedItem, distance: str | None = None) -> Iterator[Comparer]:
        """It starts from the comparisons that the item's run has, and new ones are kept."""
        settings = self._plan.varied(distance=distance).settings if distance else self.settings
        name = distance_model_key(settings)
        key = ("distances", name, seen.item.id, seen.record.question_digest)
        stored = self._measures.get(key)
        known = Comparisons.model_validate(stored) if stored else seen.record.comparisons.get(name, Comparisons())
        literals = format_of(settings.format_options or own_format(seen.item)).literals
        get_model = partial(self._pool.distance_model, settings)
        comparer = Comparer(seen.item.question, settings, get_model, known, literals)
        yield comparer
        if len((now := comparer.cache()).pairs) > len(known.pairs):
            self._measures.put(key, now.model_dump(mode="json"))

    def measured(self, seen: StudiedItem, name: tuple[Any, ...], measure: Callable[[Subject], Any]) -> Any:
        """What `measure` gives for the item, kept under the name. None if the item cannot be opened, and so fails."""
        key = (*name, seen.image, seen.record.question_digest)
        if (value := self._measures.get(key)) is None:
            item = seen.item
            case = Case(item.question, sources_of(item), own_format=own_format(item), evidence=seen.record.evidence)
            try:
                case.open_images()
            except InputError as error:
                self.failed[seen.item.id] = str(error)
                return None
            self._measures.put(key, value := measure(case.subject(self.settings, pool=self._pool)))
        return value

    def require_hidden_states(self, study: str, otherwise: str = "") -> None:
        if not self.has_hidden_states:
            raise InputError(f"{study} needs the inside of a local model, and this one is not local{otherwise}.")

    @property
    def has_hidden_states(self) -> bool:
        return Capability.HIDDEN_STATES in capabilities_of(self._plan.models[VISION]) and not self._is_out_of_reach

    def hidden_states(self, settings: Settings) -> "HiddenStates":
        spec = specs_by_role(settings, settings.temperature, {})[VISION]
        return cast("LocalModel", self._pool.model(VISION, spec)).hidden_states

    def free_memory(self) -> None:
        self._pool.unload()

    @cached_property
    def _is_out_of_reach(self) -> bool:
        """A run keeps neither the address of its server nor its model function."""
        if self._source.run is None or VISION in self._plan.functions or self.settings.base_url is not None:
            return False
        cards = self._source.run.manifest().models.get(VISION, [])
        return any(kind_of(card) != "local" for card in cards)


def scores_of(
    seen: StudiedItem, comparer: Comparer, methods: Sequence[str], perturbed: Draws | None = None
) -> dict[str, float | None]:
    """By the names as they are given. `perturbed` stands in for the item's own perturbed views."""
    draws = seen.record.evidence | ({} if perturbed is None else {"perturbed": perturbed})
    resolved = [bind(ESTIMATORS.resolve(name), Settings()) for name in methods]
    scores = scores_from(seen.item.question, draws, resolved, comparer)
    return {name: scores[method.name] for name, method in zip(methods, resolved, strict=True)}
