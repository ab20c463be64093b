"""Images that are named by an http or https address. Each is fetched into the cache. Problems are ValueError."""

import asyncio
import os
import re
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from vse.config.secrets import SECRET_NAME
from vse.records.digests import digest_of
from vse.records.errors import one_line
from vse.system.files import PRIVATE, private_cache_folder, replacing
from vse.system.tasks import on_own_loop

MAX_BYTES = 100 * 2**20
MAX_SECONDS = 60
MAX_REDIRECTS = 5
RETRIES, FIRST_WAIT, LONGEST_WAIT = 3, 0.5, 30
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
MOST_SECONDS_FRESH = 3600
_CACHED_AS = re.compile(r"#cached=([0-9a-f]{32})$")


_fetched: set[Path] = set()
"""The copies that were fetched for the work in hand, which must see one picture from start to end."""


def forget_fetches() -> None:
    """Start a new piece of work, for which each address is fetched again unless its server said that it keeps."""
    _fetched.clear()


def is_address(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def without_secrets(source: str) -> str:
    """A password or a query may be a key, as in a signed link."""
    return re.sub(r"(?<=://)[^/?#]*@|[?#].*", "", source, flags=re.DOTALL) if is_address(source) else source


def without_keys(text: str) -> str:
    """Any text as it is, except an address with a password or a signature, which loses them and its query."""
    if not is_address(text):
        return text
    names = (name for name, _ in parse_qsl(text.partition("?")[2], keep_blank_values=True))
    has_key = re.match(r"\w+://[^/?#]*@", text) or any(map(SECRET_NAME.search, names))
    return without_secrets(text) if has_key else text


def as_stored(source: str) -> str:
    """What a run may keep. If a part had to go, the name of the copy in the cache stands in for it."""
    is_plain = without_secrets(source) == source or _CACHED_AS.search(source)
    return source if is_plain else f"{without_secrets(source)}#cached={digest_of(source)}"


def file_name(source: str) -> str:
    return unquote(without_secrets(source).rpartition("/")[2]) if is_address(source) else Path(source).name


def local_file(source: str | os.PathLike[str]) -> Path:
    if not (isinstance(source, str) and is_address(source)):
        return Path(source).expanduser()
    stored = _CACHED_AS.search(source)
    path = private_cache_folder("addresses") / (stored[1] if stored else digest_of(source))
    if stored and not path.exists():
        raise ValueError("its address had a query or a password, which is not stored, and its copy has left the cache")
    # A copy's time of change is set to when it goes stale.
    if not stored and not (path.exists() and (path in _fetched or time.time() < path.stat().st_mtime)):
        content, seconds_fresh = on_own_loop(_fetch_with_retries(source))
        with replacing(path, durable=False, mode=PRIVATE) as file:
            file.write(content)
        os.utime(path, (time.time(), time.time() + seconds_fresh))
        _fetched.add(path)
    return path


class _Busy(ValueError):
    """The server's answer may be another one later."""

    def __init__(self, status: int, headers: Mapping[str, str]) -> None:
        super().__init__(f"its server answered HTTP {status}")
        self.delay: float | None = None
        after = headers.get("retry-after", "").strip()
        with suppress(ValueError, OverflowError):
            self.delay = float(after) if after.isdecimal() else parsedate_to_datetime(after).timestamp() - time.time()


async def _fetch_with_retries(address: str) -> tuple[bytes, float]:
    for attempt in range(RETRIES):
        try:
            return await _fetch(address)
        except _Busy as busy:
            if (busy.delay or 0) > LONGEST_WAIT:
                raise
            await asyncio.sleep(FIRST_WAIT * 2**attempt if busy.delay is None else busy.delay)
    return await _fetch(address)


async def _fetch(address: str) -> tuple[bytes, float]:
    import httpx2

    too_large = ValueError(f"it is over the limit of {MAX_BYTES // 2**20} MiB for an address")
    if not urlsplit(address).hostname:
        raise ValueError("the address names no host")
    headers = {"User-Agent": "visual-semantic-entropy", "Accept-Encoding": "identity"}
    try:
        async with (
            asyncio.timeout(MAX_SECONDS),
            httpx2.AsyncClient(
                follow_redirects=True, max_redirects=MAX_REDIRECTS, timeout=None, verify=trusted_certificates()
            ) as client,
            client.stream("GET", address, headers=headers) as response,
        ):
            if response.status_code in PASSING_STATUSES:
                raise _Busy(response.status_code, response.headers)
            if response.status_code != 200:
                raise ValueError(f"its server answered HTTP {response.status_code}")
            if int(response.headers.get("content-length", 0)) > MAX_BYTES:
                raise too_large
            content = bytearray()
            async for chunk in response.aiter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise too_large
    except TimeoutError:
        raise ValueError(f"it did not arrive within {MAX_SECONDS} s") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise ValueError(f"it cannot be fetched: {one_line(error, 120)}") from None
    return bytes(content), min(map(_seconds_fresh, (reply.headers for reply in (*response.history, response))))


def _seconds_fresh(headers: Mapping[str, str]) -> float:
    """How long the server says that its reply stays true. 0 if it does not say."""
    control = headers.get("cache-control", "").lower()
    if not re.search(r"no-store|no-cache", control):
        with suppress(KeyError, ValueError, TypeError):
            if max_age := re.search(r'\bmax-age="?(\d{1,12})', control):
                lifetime = float(max_age[1])
            else:
                lifetime = (
                    parsedate_to_datetime(headers["expires"]) - parsedate_to_datetime(headers["date"])
                ).total_seconds()
            return max(0, min(lifetime - int(headers.get("age", 0)), MOST_SECONDS_FRESH))
    return 0


@cache
def trusted_certificates() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
