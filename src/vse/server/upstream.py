"""Send an application's request to the hosted model as it was written. Nothing is retried, and no redirect followed."""

import os
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
from fastapi import Request

from vse.config.secrets import HIDDEN, SECRET_NAME
from vse.media.addresses import trusted_certificates
from vse.models.hosted.detect import public_address
from vse.models.specs import HostedSpec
from vse.records.errors import one_line
from vse.server.errors import UpstreamError

MAX_REPLY_BYTES = 64 * 2**20
CONNECT_SECONDS = 10
_ABOUT_ONE_HOP = r"connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|content-(?:length|encoding)"
_NOT_SENT_ON = re.compile(
    rf"{_ABOUT_ONE_HOP}|host|expect|accept-encoding|cookie|origin|referer|forwarded|x-forwarded-.*|x-real-ip"
)
_NOT_SENT_BACK = re.compile(rf"{_ABOUT_ONE_HOP}|date|server|set-cookie|alt-svc|strict-.*|access-control-.*|x-vse-.*")
KEY_HEADERS = (b"authorization", b"api-key", b"x-api-key")

RawHeaders = list[tuple[bytes, bytes]]


class UpstreamReply:
    """A reply whose body has not been read yet."""

    def __init__(self, response: httpx2.Response, upstream: "Upstream") -> None:
        self._response, self._upstream = response, upstream
        self._content: bytes | None = None
        self.status, self.is_success = response.status_code, response.is_success
        self.content_type = response.headers.get("content-type", "").lower()
        named = ((name.lower(), value) for name, value in response.headers.raw)
        self.headers: RawHeaders = [pair for pair in named if not _NOT_SENT_BACK.fullmatch(pair[0].decode("latin-1"))]

    async def pieces(self, *, limited: bool = False) -> AsyncIterator[bytes]:
        """The body as it arrives. Whoever holds on to the pieces asks for them `limited`."""
        size = 0
        with self._upstream.explaining_faults():
            async for piece in self._response.aiter_bytes():
                if (size := size + len(piece)) > MAX_REPLY_BYTES and limited:
                    raise UpstreamError(f"The model's reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB.")
                yield piece

    async def whole(self) -> bytes:
        if self._content is None:
            content = b"".join([piece async for piece in self.pieces(limited=True)])
            self._content = content if self.is_success else self._upstream.without_secrets(content)
        return self._content


class Upstream:
    def __init__(self, spec: HostedSpec, own_key: str | None, silence_seconds: float) -> None:
        """`own_key` is the one that callers send to this server. It is never sent on."""
        parts, key = urlsplit(spec.base_url), os.environ.get(spec.key_variable, "").strip()
        self._base, self._query = parts._replace(query="").geturl().rstrip("/"), parse_qsl(parts.query)
        self._address, self._own_key, self._silence_seconds = public_address(spec.base_url), own_key, silence_seconds
        self._own_headers = _headers_from_environment(key)
        # With no key on either side, the caller's is the one that the model's service expects.
        self._replaced = {*(name for name, _ in self._own_headers), *(KEY_HEADERS if key or own_key else ())}
        in_query = (value for name, value in self._query if SECRET_NAME.search(name) or name == "code")
        self._secrets = [secret.encode() for secret in (key, parts.password, *in_query) if secret and len(secret) > 3]
        self._client = httpx2.AsyncClient(
            verify=trusted_certificates(),
            timeout=httpx2.Timeout(silence_seconds, connect=min(CONNECT_SECONDS, silence_seconds)),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
        )

    @asynccontextmanager
    async def reply_to(self, request: Request, path: str, content: bytes | None) -> AsyncIterator[UpstreamReply]:
        own_names = {name for name, _ in self._query}
        asked = [pair for pair in request.query_params.multi_items() if pair[0] not in own_names]
        query = urlencode([*self._query, *(pair for pair in asked if not self._is_own_key(pair[1]))])
        address = f"{self._base}/{path}{'?' if query else ''}{query}"
        # Not the client's own `build_request`, which would add the cookies that other callers' replies have set.
        outgoing = httpx2.Request(
            request.method,
            address,
            headers=self._headers_for(request),
            content=content,
            extensions={"timeout": self._client.timeout.as_dict()},
        )
        with self.explaining_faults():
            response = await self._client.send(outgoing, stream=True)
        try:
            yield UpstreamReply(response, self)
        finally:
            await response.aclose()

    async def close(self) -> None:
        await self._client.aclose()

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            message = f"The server at {self._address} was silent for {self._silence_seconds:g} s; see --timeout."
            raise UpstreamError(message) from None
        except httpx2.HTTPError as error:
            reason = self.without_secrets(one_line(error, 200).encode()).decode().rstrip(".")
            raise UpstreamError(f"The connection to the server at {self._address} failed: {reason}.") from None

    def without_secrets(self, content: bytes) -> bytes:
        """A service may quote a key that it refuses, and the caller is not meant to have ours."""
        for secret in self._secrets:
            content = content.replace(secret, HIDDEN.encode())
        return content

    def _headers_for(self, request: Request) -> RawHeaders:
        passed = [
            (name, value)
            for name, value in request.headers.raw
            if name not in self._replaced
            and not _NOT_SENT_ON.fullmatch(name.decode("latin-1"))
            and not self._is_own_key(value.decode("latin-1"))
        ]
        return [*passed, *self._own_headers, (b"accept-encoding", b"identity")]

    def _is_own_key(self, value: str) -> bool:
        return self._own_key is not None and self._own_key in (value, *value.split())


def _headers_from_environment(key: str) -> RawHeaders:
    """Those that the `openai` client sends with our own requests to this model."""
    lines = (line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines())
    headers: Mapping[str, str | None] = {
        "authorization": key and f"Bearer {key}",
        "openai-organization": os.environ.get("OPENAI_ORG_ID"),
        "openai-project": os.environ.get("OPENAI_PROJECT_ID"),
        **{name.strip().lower(): value.strip() for name, _, value in lines},
    }
    return [(name.encode(), value.encode()) for name, value in headers.items() if value]
