"""Run probes: send what they ask for, for many items at once, and keep what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vse.errors import InputError, VseError, one_line
from vse.hashing import seed_of
from vse.models.contract import Model, Reply, Request
from vse.models.replies import held_to
from vse.probes.base import PROBES, Subject, with_prerequisites
from vse.probes.regions import NoRegion
from vse.records import Draws, Usage


def gather(model: Model, jobs: Sequence[tuple[Subject, str]]) -> list[Draws]:
    """Run each named probe on its subject, in one call to the model. A probe that repeats takes one a round."""
    sent: list[list[Request]] = [[] for _ in jobs]
    received: list[list[Reply]] = [[] for _ in jobs]
    unasked: dict[int, Draws] = {}

    def plan(place: int, subject: Subject, name: str) -> list[Request]:
        try:
            return _requests(subject, name, first=len(sent[place]))
        except NoRegion as reason:
            unasked[place] = Draws(samples=[reason.sample])
            return []

    due = dict(enumerate(jobs))
    while planned := {place: requests for place, job in due.items() if (requests := plan(place, *job))}:
        replies = iter(model.reply([request for requests in planned.values() for request in requests]))
        due = {}
        for place, requests in planned.items():
            sent[place] += requests
            received[place] += [next(replies) for _ in requests]
            subject, name = jobs[place]
            if PROBES.resolve(name).entry.repeats(subject.settings):
                so_far = {**subject._evidence, name: _as_draws(name, sent[place], received[place])}
                due[place] = (replace(subject, _evidence=so_far), name)
    return [unasked.get(place) or _as_draws(name, sent[place], received[place]) for place, (_, name) in enumerate(jobs)]


def without_failures(evidence: Mapping[str, Draws]) -> dict[str, Draws]:
    """What is worth keeping for another try: not a probe with a failed request, nor anything built on it."""
    bad = {name for name, draws in evidence.items() if any(sample.status == "failed" for sample in draws.samples)}
    if "answer" in evidence and not evidence["answer"].samples[0].valid:
        bad.add("answer")
    return {name: draws for name, draws in evidence.items() if bad.isdisjoint([name, *draws.built_on])}


def _requests(subject: Subject, name: str, first: int) -> list[Request]:
    try:
        requests = list(PROBES.resolve(name)(subject))
    except VseError:
        raise
    except Exception as error:
        raise InputError(f"The probe {name} raised {type(error).__name__}: {one_line(error)}") from error
    if not all(isinstance(request, Request) for request in requests):
        raise InputError(f"The probe {name} must return a list of subject.request(...).")
    return [
        replace(request, seed=seed_of(subject.settings.seed, name, number, _content(request)))
        for number, request in enumerate(requests, first)
    ]


def _content(request: Request) -> list[str]:
    return [part if isinstance(part, str) else part.digest for turn in request.messages for part in turn.parts]


def _as_draws(name: str, requests: list[Request], replies: list[Reply]) -> Draws:
    numbers = [each.view.number if each.view else None for each in requests for _ in range(each.samples)]
    return Draws(
        perturbation=next((f"{each.view.perturbation} {each.view.strength:g}" for each in requests if each.view), None),
        view_numbers=numbers if any(request.view for request in requests) else [],
        samples=[
            held_to(sample, request.choices, request.schema, request.messages[-1].text)
            for request, reply in zip(requests, replies, strict=True)
            for sample in reply.samples
        ],
        constrained=any(request.choices or request.schema for request in requests),
        prompts=list(dict.fromkeys(request.messages[-1].text for request in requests)),
        views=len({request.view for request in requests} - {None}),
        image_sizes=next((reply.image_sizes for reply in replies if reply.image_sizes), []),
        built_on=with_prerequisites([name])[:-1],
        usage=Usage.total(reply.usage for reply in replies),
        notices=list({notice.message: notice for reply in replies for notice in reply.notices}.values()),
    )
