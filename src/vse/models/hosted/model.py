"""A model behind an OpenAI-compatible server."""

import base64
import io
import os
import threading
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
from PIL import Image

from vse.core.errors import InputError, ModelError, one_line
from vse.core.records import ModelCard, Notice, Sample, Usage
from vse.media.views import Size, render
from vse.models.contract import Reply, Request, cannot_continue
from vse.models.hosted.completions import read_completion
from vse.models.hosted.detect import detect_server, public_address, raise_if_unreachable
from vse.models.hosted.profiles import PROFILES, known_server
from vse.models.hosted.refusals import Refusals
from vse.models.replies import failed
from vse.models.specs import HostedSpec

NO_KEY = "no-key-was-set"  # The client insists on a key; most self-hosted servers want none.
# Refusals that would meet every later request too, and what to do about each.
FATAL_STATUSES = {
    401: "did not accept the key in {key}",
    402: "wants payment",
    403: "did not let the key in {key} use this model",
    404: "has no such model or route; check the model's name, and that the address ends in /v1",
    405: "takes no chat requests there; check that the address ends in /v1",
}


class HostedModel:
    def __init__(self, spec: HostedSpec) -> None:
        self.spec = spec
        self._address = public_address(spec.base_url)
        key = os.environ.get(spec.key_variable, "").strip() or NO_KEY
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{spec.key_variable} holds characters that no key has.")
        parts = urlsplit(spec.base_url)
        query = dict(parse_qsl(parts.query))
        self._secrets = [secret for secret in (key, parts.password, *query.values()) if secret and len(secret) > 3]
        self._sent = threading.local()
        self._client = openai.OpenAI(
            base_url=parts._replace(query="").geturl(),
            default_query=query,
            api_key=key,
            timeout=spec.timeout,
            max_retries=spec.retries,
            http_client=openai.DefaultHttpxClient(event_hooks={"request": [self._count_request]}),
        )
        server = detect_server(self._client, self._address, known_server(spec))
        self._profile = PROFILES[server]
        if spec.temperature > self._profile.max_temperature:
            raise InputError(f"This server takes a --temperature of at most {self._profile.max_temperature:g}.")
        self.capabilities = self._profile.capabilities(spec.extra_body)
        self._refusals = Refusals()
        self.parallel_requests = spec.concurrency or self._profile.concurrency
        removed = [field for field, value in spec.extra_body.items() if value is None]
        self.card = ModelCard(name=spec.name, backend=server, left_out=[*self._profile.left_out, *removed])

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        sampled = iter(self._send([request for request in requests if not request.continuations]))
        return [cannot_continue(request) if request.continuations else next(sampled) for request in requests]

    def _send(self, requests: Sequence[Request]) -> list[Reply]:
        calls = [(place, seed) for place, request in enumerate(requests) for seed in request.sample_seeds]
        answered: dict[int, tuple[Sample, Usage, list[Notice]]] = {}
        # Unlike an executor's, these threads are not waited for after an error or Ctrl-C.
        with ThreadPool(max(1, min(self.parallel_requests, len(calls)))) as pool:
            prepared = pool.map(self._prepare, requests, chunksize=1)

            def call(number: int) -> None:
                place, seed = calls[number]
                answered[number] = self._sample(requests[place], prepared[place][0], seed)

            for _ in pool.imap_unordered(call, range(len(calls))):
                pass
        caveats = [Notice(code="hidden-top-k", message=self._profile.caveat)] if self._profile.caveat else []
        replies = [Reply([], sizes, notices=list(caveats)) for _, sizes in prepared]
        for number, (place, _) in enumerate(calls):
            sample, usage, notices = answered[number]
            replies[place].samples.append(sample)
            replies[place].usage = Usage.total([replies[place].usage, usage])
            replies[place].notices += notices
        return replies

    def _prepare(self, request: Request) -> tuple[list[dict[str, Any]], list[Size]]:
        messages, sizes = [], []
        for message in request.messages:
            content: list[dict[str, Any]] = []
            for part in message.parts:
                if isinstance(part, str):
                    content.append({"type": "text", "text": part})
                else:
                    sizes.append(self._profile.fit(part.pixels.size, self.spec.name, self.spec.max_side))
                    url = _png_url(render(part, sizes[-1], request.view))
                    content.append({"type": "image_url", "image_url": {"url": url}})
            only_text = all(isinstance(part, str) for part in message.parts)
            messages.append({"role": message.role, "content": message.text if only_text else content})
        return messages, sizes

    def _sample(
        self, request: Request, messages: list[dict[str, Any]], seed: int
    ) -> tuple[Sample, Usage, list[Notice]]:
        wanted = self._profile.fields(request, seed) | self.spec.extra_body
        wanted = {name: value for name, value in wanted.items() if value is not None}
        self._sent.count = 0
        outcome = None
        while outcome is None:
            fields, notices = self._refusals.adapt(wanted)
            outcome = self._post(messages, fields)
        sample, usage = outcome
        usage.requests = self._sent.count
        if request.temperature == 0 and wanted.get("temperature") != 0:
            notices.append(Notice(code="not-greedy", message="The answer is not greedy: --extra-body set it aside."))
        return sample, usage, notices

    def _post(self, messages: list[dict[str, Any]], fields: dict[str, Any]) -> tuple[Sample, Usage] | None:
        """None if the server refused a field that the next try will go without."""
        body = {**fields, "model": self.spec.name, "messages": messages}
        try:
            return read_completion(self._client.post("chat/completions", body=body, cast_to=httpx2.Response).content)
        except openai.APIStatusError as error:
            status, said = error.status_code, self._without_secrets(_message_of(error.body) or error.message)
            # OpenAI answers 403 when a model may not be asked for its token probabilities.
            if status in (400, 403, 422) and self._refusals.learn(fields, said, self.spec.temperature):
                return None
            self._raise_if_fatal(error, said)
            advice = "; see --max-side, --max-tokens and --extra-body" if status in (400, 413, 422) else ""
            return failed(f"the server answered HTTP {status}: {said.rstrip('.')}{advice}"), Usage()
        except openai.APIConnectionError as error:
            raise_if_unreachable(error, self._address)
            if isinstance(error, openai.APITimeoutError):
                return failed(f"the server did not reply in {self.spec.timeout:g} s; see --timeout"), Usage()
            return failed(f"the connection broke: {self._without_secrets(error.__cause__ or error)}"), Usage()

    def _raise_if_fatal(self, error: Any, said: str) -> None:
        status = error.status_code
        if status == 400 and "api key" in said.lower():  # Gemini's way to say 401.
            status = 401
        elif error.code == "insufficient_quota":
            status = 402
        if status in FATAL_STATUSES:
            what = FATAL_STATUSES[status].format(key=self.spec.key_variable)
            raise ModelError(f"The server at {self._address} {what} (HTTP {error.status_code}: {said})") from None

    def _count_request(self, _: object) -> None:
        self._sent.count = getattr(self._sent, "count", 0) + 1

    def _without_secrets(self, message: object) -> str:
        text = str(message)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return one_line(text, 300)


def _message_of(body: object) -> str:
    """Servers wrap their message in objects and, as Gemini does, in an array."""
    if isinstance(body, list) and body:
        return _message_of(body[0])
    if isinstance(body, dict):
        message = _message_of(body.get("error") or body.get("message") or body.get("detail") or body.get("msg"))
        field = body.get("param") or body.get("loc")
        return f"{message} ({field})" if field and str(field) not in message else message
    return str(body or "")


def _png_url(image: Image.Image) -> str:
    """PNG, because JPEG removes a third of the noise. Noise hardly compresses, so no time is spent trying."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
