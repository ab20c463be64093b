"""Run probes: send what they ask for, for many items at once, and keep what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel

from vse.answers.base.format import AnswerFormat
from vse.answers.selection import format_of
from vse.models.capabilities import Capability
from vse.models.contract import Model, Reply, Request
from vse.models.replies import failed
from vse.pipeline.warnings import lost_text_warnings
from vse.records.digests import seed_of
from vse.records.errors import InputError, ModelError, VseError, one_line
from vse.records.evidence import ANSWER, Draws, Sample, Usage
from vse.sources.base.probes import PROBES, probe_named, with_prerequisites
from vse.sources.base.regions import NoRegion
from vse.sources.base.subject import Subject


@dataclass
class _Job:
    """One probe on one item, with what it has sent and received so far."""

    subject: Subject
    name: str
    requests: list[Request] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    obstacle: Sample | None = None
    """Why the probe could not be run. It is kept in place of replies."""

    def next_requests(self, model: Model) -> list[Request]:
        entry = probe_named(self.name)
        if lacking := entry.requires - model.capabilities:
            if not entry.optional:
                self.obstacle = Sample(status="invalid", problem=f"the {entry.asks} model {min(lacking).lack}")
            return []
        if self.requests and not (entry.repeats and entry.repeats(self.subject.settings)):
            return []
        so_far = {self.name: self.draws()} if self.requests else {}
        subject = replace(self.subject, _evidence={**self.subject._evidence, **so_far}, _asks_for_answers=entry.answers)
        subject = replace(subject, capabilities=model.capabilities)
        try:
            return _seeded_requests(subject, self.name, first=len(self.requests))
        except NoRegion as reason:
            self.obstacle = reason.sample
            return []

    def draws(self) -> Draws:
        if self.obstacle is not None:
            return Draws(samples=[self.obstacle])
        return _as_draws(self.name, self.requests, self.replies, format_of(self.subject.settings.format_options))


def gather(model: Model, probes: Sequence[tuple[Subject, str]], *, may_fail: bool = False) -> list[Draws]:
    """Run each named probe on its subject, in one call to the model. A probe that repeats takes one a round.

    With `may_fail`, a model that can no longer be reached gives failed samples and does not stop the work.
    """
    jobs = going = [_Job(subject, name) for subject, name in probes]
    while this_round := [(job, requests) for job in going if (requests := job.next_requests(model))]:
        sent = [request for _, requests in this_round for request in requests]
        replies = iter(_ask(model, sent, may_fail=may_fail))
        for job, requests in this_round:
            job.requests += requests
            job.replies += [next(replies) for _ in requests]
        going = [job for job, _ in this_round]
    return [job.draws() for job in jobs]


def observe(subject: Subject, reader: str) -> Draws:
    """Run a reader. One that fails costs this item its score, and another try may mend that."""
    built_on = with_prerequisites([reader])[:-1]
    try:
        observed = (probe_named(reader).returns or BaseModel).model_validate(PROBES.resolve(reader)(subject))
    except VseError:
        raise
    except Exception as error:  # Readers' libraries raise errors of many types.
        return Draws(samples=[failed(f"it raised {type(error).__name__}: {one_line(error)}")], built_on=built_on)
    return Draws(samples=[], observed=observed.model_dump(mode="json"), built_on=built_on)


def without_failures(evidence: Mapping[str, Draws]) -> dict[str, Draws]:
    """What is worth keeping for another try: not a probe with a failed request, nor anything built on it."""
    bad = {name for name, draws in evidence.items() if draws.failure}
    if ANSWER in evidence and not evidence[ANSWER].samples[0].valid:
        bad.add(ANSWER)
    return {name: draws for name, draws in evidence.items() if bad.isdisjoint([name, *draws.built_on])}


def _ask(model: Model, requests: Sequence[Request], *, may_fail: bool) -> list[Reply]:
    try:
        return model.reply(requests)
    except ModelError as error:
        if not may_fail:
            raise
        return [Reply([failed(str(error))] * request.samples, usage=Usage(requests=1)) for request in requests]


def _seeded_requests(subject: Subject, name: str, first: int) -> list[Request]:
    try:
        requests = list(PROBES.resolve(name)(subject))
    except VseError:
        raise
    except Exception as error:
        raise InputError(f"The probe {name} raised {type(error).__name__}: {one_line(error)}") from error
    if not all(isinstance(request, Request) for request in requests):
        raise InputError(f"The probe {name} must return a list of subject.request(...).")
    used = {Capability.CONTINUATIONS for request in requests if request.continuations}
    used |= {Capability.HIDDEN_STATES for request in requests if request.hidden_states}
    for capability in sorted(used - probe_named(name).requires):
        raise InputError(f"The probe {name} uses {capability}, so it must say requires=['{capability}'].")
    return [
        replace(request, seed=seed_of(subject.settings.seed, name, number, _content(request)))
        for number, request in enumerate(requests, first)
    ]


def _content(request: Request) -> list[str]:
    return [part if isinstance(part, str) else part.digest for turn in request.messages for part in turn.parts]


def _as_draws(name: str, requests: list[Request], replies: list[Reply], answer_format: AnswerFormat) -> Draws:
    numbers = [request.view.number if request.view else None for request in requests for _ in range(request.samples)]
    notices = [notice for reply in replies for notice in reply.notices]
    notices += lost_text_warnings(requests[0].pictures, replies[0].image_sizes) if requests else []
    return Draws(
        perturbation=next(
            (f"{request.view.perturbation} {request.view.strength:g}" for request in requests if request.view), None
        ),
        view_numbers=numbers if any(request.view for request in requests) else [],
        samples=[
            answer_format.checked(sample, request.messages[-1].text, is_under_test=name == ANSWER)
            if request.in_format
            else sample
            for request, reply in zip(requests, replies, strict=True)
            for sample in reply.samples
        ],
        constrained=bool(requests) and all(request.in_format for request in requests),
        topics=[list(request.topics) for request in requests] if any(request.topics for request in requests) else [],
        scored=any(request.continuations for request in requests),
        prompts=list(dict.fromkeys(request.messages[-1].text for request in requests)),
        views=len({request.view for request in requests} - {None}),
        image_sizes=next((reply.image_sizes for reply in replies if reply.image_sizes), []),
        built_on=with_prerequisites([name])[:-1],
        usage=Usage.total(reply.usage for reply in replies),
        notices=list({notice.message: notice for notice in notices}.values()),
    )
