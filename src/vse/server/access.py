"""Who may ask."""

import hmac
import ipaddress
import os
import re
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from vse.records.errors import InputError

KEY_VARIABLE = "VSE_API_KEY"
# A browser must load the page before it can send a key, and a load balancer has none.
OPEN_PATHS = re.compile(r"/(health|docs|openapi\.json|static/.*)?")


@dataclass(frozen=True)
class Access:
    key: str | None = field(default=None, repr=False)
    any_host: bool = False
    """With no key, whether to answer under names other than those of loopback."""

    def check(self, path: str, headers: Headers) -> None:
        if self.key is None:
            self._check_not_from_another_site(headers)
        elif not OPEN_PATHS.fullmatch(path):
            scheme, _, key = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(key.strip().encode(), self.key.encode()):
                message = "The key is missing or wrong. Send it as 'Authorization: Bearer KEY'."
                raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _check_not_from_another_site(self, headers: Headers) -> None:
        """Any site can have its visitors' browsers post to loopback, or point a name of its own there."""
        host = headers.get("host", "")
        if not self.any_host and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            raise HTTPException(403, f"With no key, this server answers only as localhost. Set {KEY_VARIABLE}.")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            raise HTTPException(403, "With no key, this server takes no requests from the pages of other sites.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def key_for(host: str, *, keyless: bool) -> str | None:
    """The key that callers must send. Raises `InputError` if others could reach the host with none."""
    key = os.environ.get(KEY_VARIABLE, "").strip() or None
    if key and not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} must be printable ASCII.")
    if key and keyless:
        raise InputError(f"{KEY_VARIABLE} is set, and --keyless says that there is no key. Drop one of them.")
    if not (key or keyless or is_loopback(host)):
        raise InputError(f"Others could reach {host!r}. Set a key in {KEY_VARIABLE}, or pass --keyless.")
    return key
