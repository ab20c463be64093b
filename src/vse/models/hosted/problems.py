"""Read a server's error, and tell what it means: stop the work, try again, or give up on this one request."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from vse.records.json_values import leaves

MAX_ERROR_BYTES = 2**16
PASSING_STATUSES = (408, 409, 429)
# Refusals that would meet every later request too, and what to do about each.
FATAL_STATUSES = {
    401: "did not accept the key in {key}",
    402: "wants payment",
    403: "did not let the key in {key} use this model",
    404: "has no such model or route; check the model's name, and that the address ends in /v1",
    405: "takes no chat requests there; check that the address ends in /v1",
}
_NO_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|credits?|balance|funds)|billing_(?:hard_limit|not_active|error)|exceeded_current_quota"
    r"|budget_exceeded|credit balance is too low|quotaid \w+perday|spend_limit_(?:reached|exceeded)"
    r"|credit_balance_exhausted|credits are depleted|openrouter_(?:guardrail_budget|workspace_budget|key_limit)"
)
# OpenRouter's 402 for too many paid requests at once, which passes when they end.
_TOO_MUCH_IN_FLIGHT = "in_flight_budget"
_BAD_KEY = re.compile(r"api key|authorization header", re.IGNORECASE)
_FLAGGED = re.compile(r"flagged|moderation|content[_ ]?(?:policy|filter|management)|guardrail|safety system")
# Servers that answer 500 to a request that they cannot take say so in the message.
_NEVER_PASSES = re.compile(
    r"schema|grammar|pattern|context (?:size|length|window)|not supported|unsupported|failed to (?:load|decode) image"
)


@dataclass(frozen=True)
class Problem:
    status: int
    message: str
    details: str = ""
    """Every key and value of the error, in lower case. A proxy may have wrapped the original at any depth."""
    delay: float | None = None
    """The seconds that the server asks us to wait."""

    @property
    def is_about_the_content(self) -> bool:
        is_refusal = 400 <= self.status < 500 and not self.is_retryable and not _NO_QUOTA.search(self.details)
        return is_refusal and bool(_FLAGGED.search(self.details))

    @property
    def fatal_status(self) -> int | None:
        """A key of `FATAL_STATUSES`, if no later request could fare better."""
        if _TOO_MUCH_IN_FLIGHT in self.details:
            return None
        if _NO_QUOTA.search(self.details):
            return 402
        if self.status == 400 and _BAD_KEY.search(self.message):  # Gemini's way to say 401.
            return 401
        return self.status if self.status in FATAL_STATUSES else None

    @property
    def is_retryable(self) -> bool:
        if self.status in PASSING_STATUSES or _TOO_MUCH_IN_FLIGHT in self.details:
            return True
        return self.status >= 500 and self.status != 501 and not _NEVER_PASSES.search(self.message.lower())


def read_problem(status: int, content: bytes, headers: Mapping[str, str]) -> Problem:
    text = content[:MAX_ERROR_BYTES].decode(errors="replace")
    body: Any = text
    with suppress(ValueError, RecursionError):
        body = json.loads(text)
        return problem_in(body, status, headers)
    return Problem(status, text[:1000] or "no message", text.lower(), _delay_in(headers, ""))


def problem_in(body: Any, status: int, headers: Mapping[str, str]) -> Problem:
    details = " ".join(f"{path[-1] if path else ''} {value}" for path, value in leaves(body)).lower()
    return Problem(status, _message_of(body) or "no message", details, _delay_in(headers, details))


def problem_inside(body: Any, headers: Mapping[str, str]) -> Problem | None:
    """The error in a reply whose status is 200, as OpenRouter sends once the model has begun."""
    whole = body[0] if isinstance(body, list) and body else body
    choices = whole.get("choices") if isinstance(whole, dict) else None
    holders = [whole, *(choices[:1] if isinstance(choices, list) else ())]
    error = next((holder["error"] for holder in holders if isinstance(holder, dict) and holder.get("error")), None)
    if error is None:
        return None
    code = re.fullmatch(r"[45]\d\d", str(error.get("code") or error.get("status"))) if isinstance(error, dict) else None
    return problem_in(error, int(code[0]) if code else 500, headers)


def _message_of(body: object) -> str:
    """Servers wrap their message in objects and, as Gemini does, in an array."""
    if isinstance(body, list) and body:
        return _message_of(body[0])
    if isinstance(body, dict):
        message = _message_of(body.get("error") or body.get("message") or body.get("detail") or body.get("msg"))
        if isinstance(metadata := body.get("metadata"), dict) and (cause := _cause_in(metadata.get("raw"))):
            message = f"{message}: {cause}"
        field = body.get("param") or body.get("loc")
        return f"{message} ({field})" if field and str(field) not in message else message
    return str(body or "")


def _cause_in(raw: object) -> str:
    """OpenRouter passes on its provider's error as text, which may be an event of a stream."""
    if isinstance(raw, str):
        with suppress(ValueError, RecursionError):
            return _message_of(json.loads(raw.strip().removeprefix("data:"))) or raw
    return _message_of(raw)


def _delay_in(headers: Mapping[str, str], details: str) -> float | None:
    after = headers.get("retry-after", "")
    for written, unit in ((headers.get("retry-after-ms", ""), 0.001), (after, 1)):
        if re.fullmatch(r"\d{1,9}(?:\.\d*)?", written.strip()):
            return float(written) * unit
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(after).timestamp() - time.time())
    in_body = re.search(r"(?:retrydelay\W+|retry in )(\d{1,9}(?:\.\d+)?)s", details)  # Gemini sends no header.
    return float(in_body[1]) if in_body else None
