"""Carry out a plan: take cases through its probes and then its estimators, a batch at a time."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from vse.answers.selection import check_format_options, format_of
from vse.config.groups import is_witness
from vse.meaning.contract import DistanceModel
from vse.media.addresses import forget_fetches
from vse.media.documents import draw_all
from vse.models.contract import Model
from vse.models.pool import ModelPool
from vse.models.roles import sees_images
from vse.pipeline.case import Case
from vse.pipeline.gathering import gather, observe
from vse.pipeline.given import given_answer, given_others
from vse.pipeline.plan import Plan, Stage
from vse.pipeline.scoring import assess
from vse.policy import scope
from vse.policy.policy import Policy, decide
from vse.records.errors import InputError, NoAnswerError
from vse.records.evidence import ANSWER, OTHERS, Draws, Notice
from vse.records.limits import check_question
from vse.records.results import Assessment
from vse.records.rule_versions import RULES_VERSION
from vse.sources.base.estimators import DISTANCE, Method
from vse.sources.base.probes import most_calls, probe_named
from vse.system.garbage import collector_paused


class Driver:
    """It blocks while the models work. Drivers that are given one pool share their models."""

    def __init__(self, plan: Plan, pool: ModelPool | None = None) -> None:
        if plan.policy is not None and plan.policy.scope.score_columns:
            column = plan.policy.scope.score_columns[0]
            raise InputError(f"The policy needs your own score {column!r}, so it works only on a run with that column.")
        self.plan, self.pool = plan, pool or ModelPool()
        forget_fetches()

    def load(self, stage: Stage, own_format: Mapping[str, Any] | None = None) -> int:
        """Load all that the stage needs, so that a bad name costs no sampling. Returns how many cases to batch."""
        settings = self.plan.settings.for_item(own_format or {})
        calls_by_role = most_calls(stage.probes, settings).items()
        sizes = [self._model(role).parallel_requests // calls for role, calls in calls_by_role if calls]
        compares = settings.distance != "exact" and format_of(settings.format_options).uses_distance_model
        if stage.scores and compares and any(DISTANCE in method.needs for method in self.plan.methods):
            self._distance_model()
        return min(sizes, default=1)

    def process(self, cases: Iterable[Case], stage: Stage | None = None) -> Iterator[Case]:
        """Yield each case, in order, once it is through the stage, by default the whole plan, or has an error."""
        stage = stage or self.plan.whole
        batch: list[Case] = []
        for case in cases:
            missing = tuple(name for name in stage.probes if name not in case.evidence)
            self._open(case, missing)
            batch.append(case)
            needs_models = bool(missing) and case.error is None
            if not needs_models or len(batch) >= self.load(replace(stage, probes=missing), case.own_format):
                yield from self._process_batch(batch, stage)
                batch = []
        yield from self._process_batch(batch, stage)

    def score(self, case: Case, methods: Sequence[Method]) -> Assessment:
        with self._timed([case]), collector_paused():
            case.result = assess(case, methods, self.plan.settings.for_item(case.own_format), self._distance_model)
        case.result.seconds = round(case.seconds, 3)
        return case.result

    def _open(self, case: Case, missing: Sequence[str]) -> None:
        try:
            with self._timed([case]):
                check_question(case.question)
                if self.plan.policy is not None:
                    scope.check_question(self.plan.policy, case.question, has_own_format=bool(case.own_format))
                check_format_options(case.own_format)
                settings = self.plan.settings.for_item(case.own_format)
                if settings.answers_given and ANSWER in missing:
                    case.evidence[ANSWER] = given_answer(
                        case.given_answer, case.question, format_of(settings.format_options)
                    )
                if OTHERS in missing:
                    case.evidence[OTHERS] = given_others(case.others, case.question, format_of(settings.format_options))
                probes = [probe_named(name) for name in missing if name not in case.evidence]
                if any(sees_images(entry.asks) for entry in probes):
                    case.open_images(
                        for_a_model=any(
                            entry.asks in self.plan.models and sees_images(entry.asks) and not entry.only_if
                            for entry in probes
                        )
                    )
        except InputError as error:
            case.error = error

    def _process_batch(self, batch: list[Case], stage: Stage) -> Iterator[Case]:
        plan = self.plan
        for wave in plan.waves:
            self._gather(batch, wave.role, [name for name in wave.probes if name in stage.probes])
        for case in batch:
            case.pictures = ()
            if _can_go_on(case) and stage.scores:
                more = [method for method in case.more_methods if method not in plan.methods]
                result = self.score(case, [*plan.methods, *more])
                if plan.policy is not None:
                    self._decide(plan.policy, result, case)
            if stage.needs_every_probe:
                case.error = case.error or _failed_probe(case, stage)
            yield case

    def _decide(self, policy: Policy, result: Assessment, case: Case) -> None:
        decide(policy, result)
        answer_format = format_of(self.plan.settings.for_item(case.own_format).format_options)
        if message := scope.other_rules(policy, RULES_VERSION, answer_format.name):
            result.warnings.append(Notice(code="policy-rules-changed", message=message))

    def _gather(self, batch: list[Case], role: str, names: list[str]) -> None:
        alive = [case for case in batch if _can_go_on(case)]
        with self._timed(alive) if alive else nullcontext():
            due = [(case, name) for case in alive for name in names if name not in case.evidence]
            jobs = [(case, name) for case, name in due if self._prepare(case, name, role)]
            if jobs and role in self.plan.models:
                subjects = [(case.subject(self.plan.settings, role, self.pool), name) for case, name in jobs]
                gathered = gather(model := self._model(role), subjects, may_fail=is_witness(role))
                self.plan.check_capabilities(role, model.capabilities)  # Only replies show what a function can do.
                for (case, name), draws in zip(jobs, gathered, strict=True):
                    case.evidence[name] = draws

    def _prepare(self, case: Case, name: str, role: str) -> bool:
        """Whether a probe has requests to send. If not, its evidence is stored here, or the case gets its error."""
        only_if = probe_named(name).only_if
        if role in self.plan.models and only_if is None:
            return True
        subject = case.subject(self.plan.settings, role, self.pool)
        try:
            if role in self.plan.models and only_if and only_if(subject):
                draw_all(subject.pictures)
                return True
            with collector_paused():
                case.evidence[name] = Draws(samples=[]) if only_if else observe(subject, name)
        except InputError as error:
            case.error = error
        return False

    def _model(self, role: str) -> Model:
        """Only a loaded model shows its revision, and only a reached server its kind, so both are checked here."""
        model = self.pool.model(role, self.plan.models[role])
        self.plan.check_capabilities(role, model.capabilities)
        if self.plan.policy is not None:
            scope.check_model(self.plan.policy, role, model.card)
        return model

    def _distance_model(self) -> DistanceModel:
        return self.pool.distance_model(self.plan.settings)

    @contextmanager
    def _timed(self, cases: Sequence[Case]) -> Iterator[None]:
        """Share the time among the cases, without that of loading models."""
        started = time.perf_counter() - self.pool.loading_seconds
        yield
        share = max(0, time.perf_counter() - self.pool.loading_seconds - started) / len(cases)
        for case in cases:
            case.seconds += share


def _can_go_on(case: Case) -> bool:
    """Gives the case its error once its answer has turned out to be none."""
    if case.error is None and (answer := case.answer) is not None and not answer.valid:
        case.error = NoAnswerError(f"The model gave no answer: {(answer.problem or answer.status).rstrip('.')}.")
    return case.error is None


def _failed_probe(case: Case, stage: Stage) -> NoAnswerError | None:
    for name in stage.probes:
        if (failure := case.evidence[name].failure) and not case.evidence[name].is_usable:
            return NoAnswerError(f"The probe {name} failed: {failure.rstrip('.')}.")
    return None
