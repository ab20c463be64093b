"""Take cases through the probes and then the estimators, a batch at a time."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from vse.decision import scope
from vse.decision.policy import Policy, as_policy, decide
from vse.errors import InputError, NoAnswerError
from vse.estimators.base import DISTANCE, TOKEN_PROBABILITIES, Method, chosen_methods, most_calls, probes_of
from vse.models.contract import Message
from vse.models.function import ModelFunction, name_of
from vse.models.pool import ModelPool, Speaker
from vse.pipeline.case import MAX_IMAGES, Case
from vse.pipeline.scoring import assess
from vse.probes.base import PROBES, Subject, in_waves
from vse.probes.gather import gather
from vse.settings import Settings, check_question, make_settings, read_files_named
from vse.structured.choices import check_choices
from vse.views.images import open_picture
from vse.views.perturb import FEATURE_NOISE


@dataclass(frozen=True)
class Stage:
    """A part of the work on every item: some probes to run, and perhaps the scoring."""

    probes: tuple[str, ...]
    scores: bool


class Engine:
    def __init__(self, settings: Settings, function: ModelFunction | None = None, policy: Policy | None = None) -> None:
        self.settings = settings
        self.policy = policy
        self.function = function
        self.pool = ModelPool()
        self.methods = chosen_methods(settings)
        self.whole = Stage(tuple(probes_of(*self.methods)), scores=True)
        self._waves = in_waves(self.whole.probes, settings)
        if function is not None and TOKEN_PROBABILITIES in self.methods[0].needs:
            raise InputError(f"{settings.method} is not available: a model function gives no token probabilities.")
        if settings.perturbation == FEATURE_NOISE and not settings.is_local:
            raise InputError("feature-noise is not available: it needs the inside of a local model.")

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Engine":
        """From a user's keyword arguments, in which `model` may be a function."""
        function = options["model"] if callable(options.get("model")) else None
        given = read_files_named({**options, "model": name_of(function)} if function else options)
        if (source := given.pop("policy", None)) is None:
            return cls(make_settings(given), function)
        policy = as_policy(source)
        return cls(scope.settings_under(policy, given), function, policy)

    def varied(self, **options: Any) -> "Engine":
        """An engine with some other settings, which shares this one's models."""
        base, policy = self.settings.model_dump(), self.policy
        settings = make_settings(options, base) if policy is None else scope.settings_under(policy, options, base)
        engine = Engine(settings, self.function, policy)
        engine.pool = self.pool
        return engine

    def stages_by_model(self) -> list[Stage]:
        """The whole work in stages that each need only one model."""
        runs = groupby(self._waves, key=lambda wave: wave[0])
        gathering = [Stage(tuple(name for _, names in waves for name in names), scores=False) for _, waves in runs]
        return [*gathering, Stage((), scores=True)]

    def load(self, stage: Stage) -> int:
        """Load all that the stage needs, so that a bad name costs no sampling. Returns how many cases to batch."""
        sizes = [
            self.pool.model(speaker, self.settings, self.function).parallel_requests // calls
            for speaker, calls in most_calls(stage.probes, self.settings).items()
            if calls
        ]
        if self.policy is not None:
            scope.check_model(self.policy, self.pool.cards["vision"])
        is_judged = self.settings.distance != "exact" and not self.settings.choices
        if stage.scores and is_judged and any(DISTANCE in each.needs for each in self.methods):
            self.pool.judge(self.settings)
        return min(sizes, default=1)

    def process(self, cases: Iterable[Case], stage: Stage) -> Iterator[Case]:
        """Yield each case, in order, once it is through the stage or has an error of its own."""
        batch: list[Case] = []
        for case in cases:
            missing = [name for name in stage.probes if name not in case.evidence]
            self._open(case, missing)
            batch.append(case)
            if len(batch) >= self._load_for(case, missing, stage):
                yield from self._process_batch(batch, stage)
                batch = []
        yield from self._process_batch(batch, stage)

    def score(self, case: Case, methods: Sequence[Method]) -> None:
        with self._timed([case]):
            case.result = assess(case, methods, self._settings_for(case), lambda: self.pool.judge(self.settings))
        case.result.seconds = round(case.seconds, 3)

    def _open(self, case: Case, missing: list[str]) -> None:
        try:
            with self._timed([case]):
                check_question(case.question)
                if self.policy is not None:
                    scope.check_question(self.policy, case.question, has_own_choices=bool(case.own_settings))
                if "choices" in case.own_settings:
                    check_choices(case.own_settings["choices"])
                if any(PROBES.resolve(name).entry.asks == "vision" for name in missing):
                    count = len(case.images) + sum(len(turn.pictures) for turn in case.chat)
                    if not 1 <= count <= MAX_IMAGES:
                        raise InputError(f"A question takes 1 to {MAX_IMAGES} images, not {count}.")
                    case.pictures = tuple(map(open_picture, case.images))
        except InputError as error:
            case.error = error

    def _load_for(self, case: Case, missing: list[str], stage: Stage) -> int:
        if case.error is not None or not missing:
            return 1
        return self.load(Stage(tuple(missing), stage.scores and not self._settings_for(case).choices))

    def _process_batch(self, batch: list[Case], stage: Stage) -> Iterator[Case]:
        for speaker, names in self._waves:
            self._gather(batch, speaker, [name for name in names if name in stage.probes])
        for case in batch:
            case.pictures = ()
            if _can_go_on(case) and stage.scores:
                self.score(case, [*self.methods, *(each for each in case.more_methods if each not in self.methods)])
            if self.policy is not None and case.result is not None:
                decide(self.policy, case.result)
            yield case

    def _gather(self, batch: list[Case], speaker: Speaker, names: list[str]) -> None:
        alive = [case for case in batch if _can_go_on(case)]
        jobs = [(case, name) for case in alive for name in names if name not in case.evidence]
        if not jobs:
            return
        with self._timed(alive):
            subjects = [(self._subject(case, speaker), name) for case, name in jobs]
            gathered = gather(self.pool.model(speaker, self.settings, self.function), subjects)
        for (case, name), draws in zip(jobs, gathered, strict=True):
            case.evidence[name] = draws

    def _settings_for(self, case: Case) -> Settings:
        if "choices" in case.own_settings and (self.settings.choices or self.settings.schema is not None):
            return self.settings  # What the user asked for comes before a benchmark's own options.
        return self.settings.model_copy(update=case.own_settings) if case.own_settings else self.settings

    def _subject(self, case: Case, speaker: Speaker) -> Subject:
        chat = case.chat or (Message("user", (*case.pictures, case.question)),)
        return Subject(case.question, self._settings_for(case), chat if speaker == "vision" else (), case.evidence)

    @contextmanager
    def _timed(self, cases: Sequence[Case]) -> Iterator[None]:
        started = time.perf_counter() - self.pool.loading_seconds
        yield
        share = (time.perf_counter() - self.pool.loading_seconds - started) / len(cases)
        for case in cases:
            case.seconds += share


def _can_go_on(case: Case) -> bool:
    """Gives the case its error once its answer has turned out to be none."""
    if case.error is None and "answer" in case.evidence and not (answer := case.evidence["answer"].samples[0]).valid:
        case.error = NoAnswerError(f"The model gave no answer: {(answer.problem or answer.status).rstrip('.')}.")
    return case.error is None
