"""Turn a request away before its body takes up memory."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vse.server.access import Access
from vse.server.errors import error_response

UPLOAD_SECONDS = 60
MAX_JSON_VALUES = 600_000
DISCARD_SECONDS = 2


@dataclass(frozen=True)
class Limits:
    queue: int
    """The most requests in hand at once, from their first byte to their reply."""
    body_mib: int

    def check_size(self, size: int) -> None:
        if size > self.body_mib * 2**20:
            raise HTTPException(413, f"The request is over the limit of {self.body_mib} MiB. Send a smaller image.")


class Gate:
    """ASGI middleware. Starlette's own limit on bodies would answer in plain text, not in OpenAI's shape."""

    def __init__(self, app: ASGIApp, access: Access, limits: Limits, seconds_to_wait: Callable[[], int]) -> None:
        self._app, self._access, self._limits, self._seconds_to_wait = app, access, limits, seconds_to_wait
        self._in_hand = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, takes_a_place = Headers(scope=scope), scope["method"] == "POST"
        try:
            self._access.check(scope["path"], headers)
            self._limits.check_size(int(headers.get("content-length", 0)))
            if takes_a_place and self._in_hand >= self._limits.queue:
                message = f"The queue is full, at {self._limits.queue} requests. Try again shortly."
                raise HTTPException(429, message, {"Retry-After": str(self._seconds_to_wait())})
        except HTTPException as refusal:
            if "expect" not in headers:
                await _discard_body(receive)
            await error_response(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, send)
            return
        self._in_hand += takes_a_place
        is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
        try:
            await self._app(scope, self._limited(receive, is_form=is_form), send)
        finally:
            self._in_hand -= takes_a_place

    def _limited(self, receive: Receive, *, is_form: bool) -> Receive:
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
            # Parsing holds up every other request, and takes a hundred bytes for each value.
            values += 0 if is_form else sum(map(message.get("body", b"").count, (b",", b"[", b"{")))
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
