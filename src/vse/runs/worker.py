"""Turn items into records. The same code runs in the main process and in each Ray actor."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from vse.answers.selection import own_format
from vse.config.settings import Settings
from vse.media.documents import sources_of
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.gathering import without_failures
from vse.pipeline.plan import Stage
from vse.records.errors import InputError
from vse.records.evidence import ANSWER, OTHERS, Item, ModelCard, Record, Usage
from vse.records.rule_versions import RULES_VERSION
from vse.sources.base.estimators import ESTIMATORS, Method, bind, probes_of
from vse.store.formats import FORMAT_VERSION, ItemRecord
from vse.store.migrate import evidence_under_present_rules
from vse.store.resuming import (
    has_older_rules,
    image_digest,
    image_stamp,
    others_digest,
    question_digest,
    scoring_digest,
)


class Task(Record):
    item: Item
    previous: ItemRecord | None


class Finished(Record):
    record: ItemRecord
    cards: dict[str, ModelCard]
    usage: Usage
    """Of the evidence that is new."""


def work(driver: Driver, stage: Stage, tasks: Iterable[Task]) -> Iterator[Finished]:
    scored_with = scoring_digest(driver.plan.settings.stored())
    started: deque[tuple[Task, ItemRecord]] = deque()

    def cases() -> Iterator[Case]:
        for task in tasks:
            started.append((task, _next_record(task)))
            yield _case(task, driver.plan.settings)

    for case in driver.process(cases(), stage):
        task, record = started.popleft()
        methods = {method.name: method for method in (*driver.plan.methods, *case.more_methods)}
        record.evidence, record.comparisons, record.seconds = case.evidence, case.comparisons, case.seconds
        record.error = str(case.error) if case.error else _failed_requests(case, methods)
        if case.result is not None:
            record.result, record.scored_with, record.rules_version = case.result, scored_with, RULES_VERSION
            record.calls = {name: _calls(method, case) for name, method in methods.items()}
        _keep_old_scores(record, task.previous, driver.plan.settings.for_item(case.own_format))
        record.probes = list(record.evidence)
        if case.result is not None:  # An unscored record lists no method, so that a later pass scores it.
            record.methods = list(dict.fromkeys([case.result.method, *case.result.scores]))
        old = task.previous.evidence if task.previous else {}
        usage = Usage.total(
            draws.usage
            for name, draws in case.evidence.items()
            if name not in old or draws.usage is not old[name].usage
        )
        yield Finished(record=record, cards=driver.pool.cards, usage=usage)


def _next_record(task: Task) -> ItemRecord:
    previous = task.previous
    known = previous is not None and bool(previous.evidence)
    return ItemRecord(
        format_version=FORMAT_VERSION,
        id=task.item.id,
        revision=previous.revision + 1 if previous else 1,
        question_digest=question_digest(task.item),
        others_digest=others_digest(task.item),
        image_digest=previous.image_digest if previous and known else image_digest(task.item),
        image_stamp=previous.image_stamp if previous and known else image_stamp(task.item),
    )


def _case(task: Task, settings: Settings) -> Case:
    item = task.item
    case = Case(
        item.question, sources_of(item), given_answer=item.answer, others=item.others, own_format=own_format(item)
    )
    if (previous := task.previous) is not None:
        evidence = without_failures(previous.evidence) if previous.error else dict(previous.evidence)
        if previous.others_digest != others_digest(item):
            evidence.pop(OTHERS, None)
        case.evidence, case.comparisons = evidence_under_present_rules(
            evidence, previous.comparisons, previous.rules_version
        )
        case.seconds = previous.seconds
        case.more_methods = list(_known_methods(previous.result.scores if previous.result else (), settings))
    return case


def _known_methods(names: Iterable[str], settings: Settings) -> Iterator[Method]:
    for name in names:
        with suppress(InputError):  # A plugin's method, and the plugin is not loaded now.
            method = bind(ESTIMATORS.resolve(name), settings)
            probes_of(method)
            yield method


def _failed_requests(case: Case, methods: Mapping[str, Method]) -> str | None:
    """An item whose score is missing because requests failed has failed, so that it is counted and can be retried."""
    if case.result is None:
        return None
    for name, score in case.result.scores.items():
        if score is None:
            for probe in probes_of(methods[name]):
                if probe in case.evidence and (problem := case.evidence[probe].failure):
                    return f"No {name} score, because requests failed: {problem}."
    return None


def _calls(method: Method, case: Case) -> int:
    """One for each sample that a model wrote, and one for each request to score replies."""
    drawn = [
        case.evidence[name]
        for name in probes_of(method)
        if name in case.evidence and name != OTHERS and not (name == ANSWER and case.given_answer is not None)
    ]
    return sum(draws.usage.requests if draws.scored else len(draws.samples) for draws in drawn)


def _keep_old_scores(record: ItemRecord, previous: ItemRecord | None, settings: Settings) -> None:
    """Scores that were not made again stay, as long as they were made with the same distance and rules."""
    if previous is None or previous.result is None:
        return
    if record.result is None:
        record.result, record.scored_with, record.calls = previous.result, previous.scored_with, previous.calls
        record.rules_version = previous.rules_version
    elif record.scored_with == previous.scored_with and not has_older_rules(previous, settings):
        record.result.scores = previous.result.scores | record.result.scores
        old_scores = {unit.name: unit.scores for unit in previous.result.units}
        for unit in record.result.units:
            unit.scores = old_scores.get(unit.name, {}) | unit.scores
        record.calls = previous.calls | record.calls
