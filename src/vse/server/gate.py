"""Turn a request away before its body takes up memory."""

import asyncio
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vse.server.access import Access
from vse.server.errors import error_response

UPLOAD_SECONDS = 60
MAX_JSON_VALUES = 600_000
DISCARD_SECONDS = 2
MAX_PASSING, MAX_PASSING_MIB = 1024, 512


@dataclass(frozen=True)
class Limits:
    queue: int
    """The most requests in hand at once, from their first byte to their reply."""
    body_mib: int
    shadow_queue: int = 256
    """The most replies that wait to be scored."""
    silence_seconds: float = 600
    """How long a hosted model may be silent on a request that is passed on. The `openai` client waits as long."""

    def check_size(self, size: int) -> None:
        if size > self.body_mib * 2**20:
            raise HTTPException(413, f"The request is over the limit of {self.body_mib} MiB. Send a smaller image.")


class Places:
    """Room for so many requests, or so many bytes. For use on one event loop."""

    def __init__(self, room: int, seconds_to_wait: Callable[[], int], limit_in_words: str | None = None) -> None:
        self._room, self._seconds_to_wait, self._limit = room, seconds_to_wait, limit_in_words or f"{room} requests"
        self.in_hand = 0

    @contextmanager
    def taken(self, size: int = 1) -> Iterator[None]:
        if self.in_hand + size > self._room:
            message = f"The queue is full, at {self._limit}. Try again shortly."
            raise HTTPException(429, message, {"Retry-After": str(self._seconds_to_wait())})
        self.in_hand += size
        try:
            yield
        finally:
            self.in_hand -= size


class Gate:
    """ASGI middleware. Starlette's own limit on bodies would answer in plain text, not in OpenAI's shape.

    A request on a `passing` path costs little until it is scored, so it takes one of the `places` only then.
    """

    def __init__(
        self,
        app: ASGIApp,
        access: Access,
        limits: Limits,
        seconds_to_wait: Callable[[], int],
        places: Places | None = None,
        passing: Container[str] = (),
    ) -> None:
        self._app, self._access, self._limits, self._passing_paths = app, access, limits, passing
        self._places = places or Places(limits.queue, seconds_to_wait)
        self._passing = Places(MAX_PASSING, lambda: 1)
        most_mib = max(MAX_PASSING_MIB, limits.body_mib)
        self._passing_bytes = Places(most_mib * 2**20, lambda: 1, f"{most_mib} MiB of requests")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, is_passing = Headers(scope=scope), scope["path"] in self._passing_paths
        with ExitStack() as held:
            try:
                self._access.check(scope["path"], headers)
                self._limits.check_size(int(headers.get("content-length", 0)))
                if scope["method"] == "POST":
                    held.enter_context((self._passing if is_passing else self._places).taken())
            except HTTPException as refusal:
                if "expect" not in headers:
                    await _discard_body(receive)
                await error_response(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, send)
                return

            def count_bytes(size: int) -> None:
                held.enter_context(self._passing_bytes.taken(size if is_passing else 0))

            is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
            may_be_many_values = not is_form and not 0 < int(headers.get("content-length", 0)) <= MAX_JSON_VALUES
            await self._app(scope, self._limited(receive, count_bytes, counts_values=may_be_many_values), send)

    def _limited(self, receive: Receive, count_bytes: Callable[[int], None], *, counts_values: bool) -> Receive:
        """A body may come with no stated length, or stall and keep its place."""
        size = values = 0
        deadline: float | None = asyncio.get_running_loop().time() + UPLOAD_SECONDS

        async def limited() -> Message:
            nonlocal size, values, deadline
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"The request took over {UPLOAD_SECONDS} s to arrive.") from None
            size += len(message.get("body", b""))
            self._limits.check_size(size)
            count_bytes(len(message.get("body", b"")))
            # Parsing holds up every other request, and takes a hundred bytes for each value.
            values += sum(map(message.get("body", b"").count, (b",", b"[", b"{"))) if counts_values else 0
            if values > MAX_JSON_VALUES:
                raise HTTPException(413, f"The request is over the limit of {MAX_JSON_VALUES:,} JSON values.")
            if not message.get("more_body"):
                deadline = None
            return message

        return limited


async def _discard_body(receive: Receive) -> None:
    """A client that is still sending would see a broken connection in place of our reply."""
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_SECONDS):
            while (await receive()).get("more_body"):
                pass
