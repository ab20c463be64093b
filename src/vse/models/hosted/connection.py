"""Send one request to a server: under the limit on requests in flight, within a deadline, and again if that helps."""

import asyncio
import json
import os
import random
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai

from vse.config.secrets import secrets_in
from vse.models.hosted.completions import has_run_out_in_reasoning, read_completion
from vse.models.hosted.detect import new_client, public_address, unreachable
from vse.models.hosted.problems import FATAL_STATUSES, Problem, problem_inside, read_problem
from vse.models.replies import failed
from vse.models.roles import VISION_KEY_VARIABLE
from vse.models.specs import HostedSpec
from vse.records.errors import InputError, ModelError, one_line
from vse.records.evidence import Sample, Usage

MakeBody = Callable[[], dict[str, Any]]

NO_KEY = "no-key-was-set"  # The client insists on a key; most self-hosted servers want none.
FIRST_WAIT, LONGEST_WAIT, LONGEST_WAIT_ON_REQUEST = 0.5, 8, 120


class OutOfTokens(list[Sample]):
    """The samples of a reply whose reasoning left no room for all of its answer."""


def client_options(spec: HostedSpec) -> dict[str, Any]:
    key = os.environ.get(spec.key_variable, "").strip() or NO_KEY
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{spec.key_variable} holds characters that no key has.")
    parts = urlsplit(spec.base_url)
    address = parts._replace(query="").geturl()
    return {
        "base_url": address,
        "default_query": dict(parse_qsl(parts.query)),
        "api_key": key,
        "max_retries": 0,
        "sends_openai_headers": spec.key_variable == VISION_KEY_VARIABLE,
    }


class Connection:
    """For use on one event loop."""

    def __init__(self, spec: HostedSpec, concurrency: int) -> None:
        self._spec, self._address, options = spec, public_address(spec.base_url), client_options(spec)
        secrets = (options["api_key"], urlsplit(spec.base_url).password, *options["default_query"].values())
        self._secrets = [secret for secret in (*secrets, *secrets_in(spec.extra_body)) if secret and len(secret) > 3]
        # The client's own timeout is between two bytes, and its retries cannot read an error's body.
        self._client = new_client(options, timeout=None)
        self._places = asyncio.Semaphore(concurrency)
        self._has_answered = False
        self._fatal_errors: list[ModelError] = []

    async def complete(self, body: MakeBody, usage: Usage) -> list[Sample] | Problem:
        """Adds what was spent to `usage`. A `Problem` is the server's refusal of this request."""
        for attempt in range(self._spec.retries + 1):
            outcome = await self._attempt(body, usage, is_last=attempt == self._spec.retries)
            if isinstance(outcome, list) or (isinstance(outcome, Problem) and not self._is_worth_a_retry(outcome)):
                return outcome
            if attempt < self._spec.retries:
                usual = min(FIRST_WAIT * 2**attempt, LONGEST_WAIT) * random.uniform(0.75, 1)
                await asyncio.sleep(usual if isinstance(outcome, str) or outcome.delay is None else outcome.delay)
        return [failed(outcome)] if isinstance(outcome, str) else outcome

    def as_sample(self, problem: Problem) -> Sample:
        """Raises `ModelError` if no other request would fare better."""
        said = self.without_secrets(problem.message)
        if problem.is_about_the_content:
            return Sample(status="refused", problem=f"the server refused this input (HTTP {problem.status}: {said})")
        # After one success, a 403 is about this item and not the key.
        if (status := problem.fatal_status) and not (status == 403 and self._has_answered):
            what = FATAL_STATUSES[status].format(key=self._spec.key_variable)
            self._fatal_errors.append(
                ModelError(f"The server at {self._address} {what} (HTTP {problem.status}: {said})")
            )
            raise self._fatal_errors[-1]
        advice = "; see --max-side, --max-tokens and --extra-body" if problem.status in (400, 413, 422) else ""
        return failed(f"the server answered HTTP {problem.status}: {said.rstrip('.')}{advice}")

    def without_secrets(self, message: object) -> str:
        text = str(message)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return one_line(text, 300)

    def _is_worth_a_retry(self, problem: Problem) -> bool:
        return problem.is_retryable and not problem.fatal_status and (problem.delay or 0) <= LONGEST_WAIT_ON_REQUEST

    async def _attempt(self, body: MakeBody, usage: Usage, *, is_last: bool) -> list[Sample] | Problem | str:
        """A text says how the connection failed."""
        errors_before = len(self._fatal_errors)
        try:
            async with self._places, asyncio.timeout(self._spec.timeout):
                if len(self._fatal_errors) > errors_before:  # It came while this request waited for its place.
                    raise self._fatal_errors[-1]
                usage.requests += 1
                response = await self._client.post("chat/completions", body=body(), cast_to=httpx2.Response)
        except TimeoutError:
            return f"the server did not reply in {self._spec.timeout:g} s; see --timeout"
        except openai.APIStatusError as error:
            return read_problem(error.status_code, error.response.content, error.response.headers)
        except openai.APIConnectionError as error:
            if is_last and (no_server := unreachable(error, self._address)):
                raise no_server from None
            return f"the connection broke: {self.without_secrets(error.__cause__ or error)}"
        return self._read(response, usage)

    def _read(self, response: Any, usage: Usage) -> list[Sample] | Problem:
        try:
            # Written out and read again, so that half of a surrogate pair becomes a question mark.
            content = json.loads(json.dumps(response.json(), ensure_ascii=False).encode(errors="replace"))
            if problem := problem_inside(content, response.headers):
                return problem
        except (ValueError, RecursionError) as error:
            return [failed(f"the server's reply is not a chat completion (Invalid JSON: {one_line(error, 100)})")]
        samples, spent = read_completion(content)
        usage.prompt_tokens += spent.prompt_tokens
        usage.completion_tokens += spent.completion_tokens
        self._has_answered = True
        is_cut_off = any(sample.status in ("truncated", "unfinished") for sample in samples)
        return OutOfTokens(samples) if is_cut_off and has_run_out_in_reasoning(content) else samples
