"""A Python function as the model."""

import asyncio
import inspect
import threading
import weakref
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from PIL import Image
from pydantic import ValidationError

from vse.media.views import render, shrink_to, side_for
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Reply, Request, cannot_continue
from vse.models.replies import Token, failed, read_reply
from vse.models.specs import DEFAULT_MAX_SIDE, FunctionSpec
from vse.records.errors import ModelError, first_problem, one_line
from vse.records.evidence import ModelCard, Sample, Usage
from vse.system.tasks import all_or_none, callers_loop, holding, on_loop, on_own_loop

CONCURRENCY_IF_ASYNC = 16

_turns: weakref.WeakValueDictionary[int, threading.Semaphore] = weakref.WeakValueDictionary()
"""By the identity of a function, or of a method's object: so that no two models call it at once."""


def function_capabilities(spec: FunctionSpec) -> Capabilities:
    """One that is declared to return text has none. Any other may return token probabilities."""
    returns = getattr(spec.function, "__annotations__", {}).get("return")
    return frozenset() if returns in (str, "str") else frozenset([Capability.TOKEN_PROBABILITIES])


class FunctionModel:
    def __init__(self, spec: FunctionSpec) -> None:
        if (function := spec.function) is None:
            raise ModelError(f"The model {spec.name!r} is a Python function; give the function itself, from Python.")
        self.spec, self._function = spec, function
        self.card = ModelCard(name=spec.name, backend="function")
        self._has_returned: set[bool] = set()
        """Whether each reply so far had token probabilities."""
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.parallel_requests = spec.concurrency or (CONCURRENCY_IF_ASYNC if self._is_async else 1)
        self._turn = _turns.setdefault(id(getattr(function, "__self__", function)), threading.Semaphore())
        self._places = asyncio.Semaphore(self.parallel_requests)
        self._threads = ThreadPoolExecutor(self.parallel_requests, "vse-function")

    @property
    def capabilities(self) -> Capabilities:
        return frozenset() if self._has_returned == {False} else function_capabilities(self.spec)

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        sampled = [request for request in requests if not request.continuations]
        shown = [self._images(request) for request in sampled]
        calls = [
            partial(self._call, images, _prompt(request), request.temperature)
            for request, images in zip(sampled, shown, strict=True)
            for _ in range(request.samples)
        ]
        loop = callers_loop()
        if self._is_async or self.parallel_requests > 1:
            samples = iter(on_own_loop(all_or_none(self._overlapping(call, loop) for call in calls)))
        else:
            samples = (self._alone(call, loop) for call in calls)
        replies = (
            Reply(
                [next(samples) for _ in range(each.samples)],
                [image.size for image in images],
                Usage(requests=each.samples),
            )
            for each, images in zip(sampled, shown, strict=True)
        )
        done = [cannot_continue(request) if request.continuations else next(replies) for request in requests]
        self._has_returned |= {
            bool(sample.logprobs or sample.entropies) for reply in done for sample in reply.samples if sample.valid
        }
        return done

    def _images(self, request: Request) -> list[Image.Image]:
        sides = {picture: side_for([picture], self.spec.max_side, DEFAULT_MAX_SIDE) for picture in request.pictures}
        return [render(picture, shrink_to(picture.size, sides[picture]), request.view) for picture in request.pictures]

    def _call(self, images: Sequence[Image.Image], prompt: str, temperature: float) -> Any:
        copies = [image.copy() for image in images]
        return self._function(copies[0] if len(copies) == 1 else copies, prompt, temperature)

    def _alone(self, call: "partial[Any]", loop: asyncio.AbstractEventLoop | None) -> Sample:
        """In the caller's thread, since a plain function may not be safe in any other."""
        with holding(self._turn):
            try:
                returned = call()
                return _as_sample(on_own_loop(on_loop(returned, loop)) if inspect.isawaitable(returned) else returned)
            except Exception as error:
                return _raised(error)

    async def _overlapping(self, call: "partial[Any]", loop: asyncio.AbstractEventLoop | None) -> Sample:
        async with self._places:
            try:
                returned = call() if self._is_async else await asyncio.wrap_future(self._threads.submit(call))
                return _as_sample(await on_loop(returned, loop) if inspect.isawaitable(returned) else returned)
            except Exception as error:
                return _raised(error)


def _prompt(request: Request) -> str:
    turns = request.messages
    return turns[0].text if len(turns) == 1 else "\n".join(f"{turn.role.title()}: {turn.text}" for turn in turns)


def _raised(error: Exception) -> Sample:
    return failed(f"the model function raised {type(error).__name__}: {one_line(error)}")


def _as_sample(returned: object) -> Sample:
    if isinstance(returned, str):
        return read_reply(returned)
    if not (isinstance(returned, Mapping) and isinstance(returned.get("text"), str)):
        return failed(f"the model function returned {type(returned).__name__}, not text")
    try:
        given = Sample.model_validate({name: returned.get(name) for name in ("logprobs", "entropies", "tokens")})
    except ValidationError as error:
        return failed(f"the model function returned bad {first_problem(error)}")
    if len({len(each) for each in (given.tokens, given.logprobs, given.entropies) if each}) > 1:
        return failed("the model function returned tokens, logprobs and entropies of different lengths")
    count = len(given.logprobs or given.entropies or ())
    unknown: list[Any] = [None] * count
    columns = (given.tokens or [""] * count, given.logprobs or unknown, given.entropies or unknown)
    return read_reply(returned["text"], tokens=[Token(*each) for each in zip(*columns, strict=False)])
