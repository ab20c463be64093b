"""A model behind an OpenAI-compatible server. Any number of threads may use it at once."""

import asyncio
import base64
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import Any

from PIL import Image

from vse.answers.choices.replies import pick_choice
from vse.config.secrets import lacks_hidden_texts
from vse.media.views import Size, render
from vse.models.contract import Reply, Request, cannot_continue
from vse.models.hosted.connection import Connection, OutOfTokens, client_options
from vse.models.hosted.detect import detect_server, public_address
from vse.models.hosted.problems import Problem
from vse.models.hosted.profiles import PROFILES, ignores_temperature, known_server
from vse.models.hosted.unsupported_fields import LENGTH_FIELDS, UnsupportedFields
from vse.models.specs import HostedSpec
from vse.records.errors import InputError
from vse.records.evidence import ModelCard, Notice, Sample, Usage
from vse.system.tasks import all_or_none, on_own_loop

Messages = list[dict[str, Any]]
TOKENS_FOR_REASONING = 4096


class HostedModel:
    def __init__(self, spec: HostedSpec) -> None:
        if lacks_hidden_texts(spec.extra_body):
            raise InputError("The --extra-body held text that could be a key, so it was not stored. Give it again.")
        self.spec = spec
        server = detect_server(public_address(spec.base_url), client_options(spec), known_server(spec))
        self._profile = PROFILES[server]
        if spec.temperature > self._profile.max_temperature:
            raise InputError(f"This server takes a --temperature of at most {self._profile.max_temperature:g}.")
        self.capabilities = self._profile.capabilities(spec.extra_body)
        self._refusals = UnsupportedFields()
        self._first_request = asyncio.Lock()
        self._knows_refusals = not self._profile.starts_with_one_request
        self._reasons = False
        self._draws_together = self._profile.draws_together(spec.extra_body)
        self.parallel_requests = spec.concurrency or self._profile.concurrency
        self._connection = Connection(spec, self.parallel_requests)
        self._encoders = ThreadPoolExecutor(os.cpu_count(), "vse-views")
        removed = [field for field, value in spec.extra_body.items() if value is None]
        self.card = ModelCard(name=spec.name, backend=server, left_out=[*self._profile.left_out, *removed])

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        turn = asyncio.Lock()
        return on_own_loop(all_or_none(self._reply(request, turn) for request in requests))

    async def _reply(self, request: Request, turn: asyncio.Lock) -> Reply:
        if request.continuations:
            return cannot_continue(request)
        preparing = asyncio.get_running_loop().run_in_executor(self._encoders, self._prepare, request)
        try:
            async with turn:  # Requests go out in their order, whichever image is encoded first.
                messages, sizes = await preparing
        finally:
            preparing.cancel()
        reply = Reply([], sizes, Usage(), self._caveats())
        may_share = request.samples > 1 and self._draws_together
        drawn = await self._in_one_request(request, messages, reply) if may_share else []
        reply.samples = await all_or_none(
            self._sample(request, messages, seed, reply, sample)
            for seed, sample in zip_longest(request.sample_seeds, drawn)
        )
        if may_share and len(drawn) < request.samples and any(sample.valid for sample in reply.samples):
            self._draws_together = False  # Single requests work, so it is `n` that the server does not take.
        return reply

    async def _in_one_request(self, request: Request, messages: Messages, reply: Reply) -> list[Sample]:
        """Fewer samples than were asked for, or none, if the server ignores `n` or may have refused it."""
        fields = self._profile.fields(request, request.sample_seeds[0]) | {"n": request.samples}
        outcome = await self._complete(request, messages, fields, reply)
        if isinstance(outcome, Problem):
            if _may_be_about_a_field(outcome):
                return []
            outcome = [self._connection.as_sample(outcome)]
        has_failed = len(outcome) == 1 and outcome[0].status in ("failed", "refused")
        return outcome * request.samples if has_failed else outcome[: request.samples]

    def _caveats(self) -> list[Notice]:
        notices = [Notice(code="hidden-top-k", message=self._profile.caveat)] if self._profile.caveat else []
        if ignores_temperature(self.spec.name):
            message = (
                f"Gemini's models from 3.5 on ignore the temperature, so the answer of {self.spec.name} is not greedy, "
                "and its samples are drawn at the model's own."
            )
            notices.append(Notice(code="not-greedy", message=message))
        return notices

    def _prepare(self, request: Request) -> tuple[Messages, list[Size]]:
        messages, sizes = [], []
        for message in request.messages:
            content: list[dict[str, Any]] = []
            for part in message.parts:
                if isinstance(part, str):
                    content.append({"type": "text", "text": part})
                else:
                    sizes.append(self._profile.fit(part, self.spec.name, self.spec.max_side))
                    url = _png_url(render(part, sizes[-1], request.view))
                    content.append({"type": "image_url", "image_url": {"url": url}})
            only_text = all(isinstance(part, str) for part in message.parts)
            messages.append({"role": message.role, "content": message.text if only_text else content})
        return messages, sizes

    async def _sample(
        self, request: Request, messages: Messages, seed: int, reply: Reply, drawn: Sample | None
    ) -> Sample:
        """A constraint can change a reply that was a choice already, so only one that is none is asked for again."""
        sample = drawn or await self._ask(request, messages, self._profile.fields(request, seed), reply)
        if not (request.choices and sample.valid and (holding := self._profile.constrained(request.choices))):
            return sample
        if sample.status == "ok" and pick_choice(sample.text, request.choices, request.messages[-1].text) is not None:
            return sample
        held = holding | self.spec.extra_body
        if not holding.keys() & self._refusals.adapt({name: each for name, each in held.items() if each})[0].keys():
            return sample
        told = self._profile.told_of_constraint(messages)
        return await self._ask(request, told, self._profile.fields(request, seed) | holding, reply)

    async def _ask(self, request: Request, messages: Messages, own: dict[str, Any], reply: Reply) -> Sample:
        outcome = await self._complete(request, messages, own, reply)
        return self._connection.as_sample(outcome) if isinstance(outcome, Problem) else outcome[0]

    async def _complete(
        self, request: Request, messages: Messages, own: dict[str, Any], reply: Reply
    ) -> list[Sample] | Problem:
        if not self._knows_refusals:
            async with self._first_request:
                if not self._knows_refusals:
                    outcome = await self._with_room_to_reason(request, messages, own, reply)
                    self._knows_refusals = True
                    return outcome
        return await self._with_room_to_reason(request, messages, own, reply)

    async def _with_room_to_reason(
        self, request: Request, messages: Messages, own: dict[str, Any], reply: Reply
    ) -> list[Sample] | Problem:
        """A server's token limit includes reasoning, while ours is for the answer."""
        first = None if self._reasons else await self._send(request, messages, own, reply)
        is_limit_ours = LENGTH_FIELDS.keys().isdisjoint(self.spec.extra_body)
        if first is not None and not (isinstance(first, OutOfTokens) and is_limit_ours):
            return first
        field = self._profile.length_field
        outcome = await self._send(request, messages, own | {field: own[field] + TOKENS_FOR_REASONING}, reply)
        if isinstance(outcome, Problem) and first is not None and _may_be_about_a_field(outcome):
            return first  # The model's context may be too short for more.
        self._reasons = True
        message = f"The model reasons before it answers, so each reply may take {TOKENS_FOR_REASONING:,} more tokens."
        reply.notices.append(Notice(code="reasoning", message=message))
        return outcome

    async def _send(
        self, request: Request, messages: Messages, own: dict[str, Any], reply: Reply
    ) -> list[Sample] | Problem:
        wanted = {name: value for name, value in (own | self.spec.extra_body).items() if value is not None}
        if request.temperature == 0 and wanted.get("temperature") != 0:
            reply.notices.append(
                Notice(code="not-greedy", message="The answer is not greedy: --extra-body set it aside.")
            )
        sent: dict[str, Any] = {}

        def body() -> dict[str, Any]:
            """Made when the request's turn comes, so that it goes without what has been refused by then."""
            nonlocal sent
            sent, notices = self._refusals.adapt(wanted)
            reply.notices += notices
            return {**sent, "model": self.spec.name, "messages": messages}

        while isinstance(outcome := await self._connection.complete(body, reply.usage), Problem):
            if not self._blames_a_field(outcome, sent):
                break
        return outcome

    def _blames_a_field(self, problem: Problem, sent: dict[str, Any]) -> bool:
        said = self._connection.without_secrets(problem.message)
        if self._refusals.learn_of_providers(sent, said):
            return True
        return _may_be_about_a_field(problem) and self._refusals.learn(sent, said, self.spec.temperature)


def _may_be_about_a_field(problem: Problem) -> bool:
    # OpenAI answers 403 when a model may not be asked for its token probabilities, and llama.cpp 500 to a schema.
    return problem.status in (400, 403, 422, 500) and not (problem.is_retryable or problem.is_about_the_content)


def _png_url(image: Image.Image) -> str:
    """PNG, because JPEG removes a third of the noise. Noise hardly compresses, so no time is spent trying."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
