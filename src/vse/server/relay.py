"""A response that is written while the work on it goes on, and that stops the work when the client goes."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import Response
from starlette.types import Receive, Scope, Send

from vse.server.errors import CLIENT_GONE, UpstreamError, error_response
from vse.server.events import STREAM_TYPE
from vse.server.upstream import RawHeaders
from vse.server.worker import while_client_waits


class Writer:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.has_started = self.is_stream = False

    async def start(self, status: int, headers: RawHeaders, ours: Mapping[str, str]) -> None:
        added = [(name.lower().encode(), value.encode()) for name, value in ours.items()]
        self.has_started = True
        self.is_stream = any(name == b"content-type" and STREAM_TYPE.encode() in value for name, value in headers)
        await self._send({"type": "http.response.start", "status": status, "headers": [*headers, *added]})

    async def write(self, piece: bytes) -> None:
        if piece:
            await self._send({"type": "http.response.body", "body": piece, "more_body": True})

    async def whole(self, status: int, headers: RawHeaders, ours: Mapping[str, str], content: bytes) -> None:
        await self.start(status, headers, {**ours, "Content-Length": str(len(content))})
        await self.write(content)


class Relay(Response):
    """The reply ends only once `write` has returned, so all that it holds is let go before the client can go."""

    def __init__(self, write: Callable[[Writer], Coroutine[Any, Any, None]]) -> None:
        super().__init__()
        self._write = write

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writer = Writer(send)
        try:
            await while_client_waits(receive, self._write(writer))
        except UpstreamError as error:
            if not writer.has_started:
                raise
            if not writer.is_stream:
                return  # The connection is closed, which tells the client that the body is not whole.
            await writer.write(b"\n\ndata: " + bytes(error_response(502, str(error)).body) + b"\n\n")
        if not writer.has_started:
            await writer.start(CLIENT_GONE, [], {})
        await send({"type": "http.response.body"})
