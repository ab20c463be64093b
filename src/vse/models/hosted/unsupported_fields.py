"""Learn from a server's HTTP 400 which field it will not take, so that no request is refused twice for it."""

import re
import threading
from typing import Any

from vse.records.digests import digest_of
from vse.records.errors import ModelError
from vse.records.evidence import Notice

# Fields that the method can do without. Longer names first, since messages name `top_logprobs` and not `logprobs`.
OPTIONAL = (
    "response_format",
    "grammar",
    "top_logprobs",
    "logprobs",
    "seed",
    "top_p",
    "top_k",
    "min_p",
    "repetition_penalty",
    "repeat_penalty",
    "presence_penalty",
    "frequency_penalty",
    "generation_config",
)
LENGTH_FIELDS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_UNSUPPORTED = re.compile(r"unsupported|not supported|unknown|unrecogni[sz]ed|unexpected|not permitted", re.IGNORECASE)


class UnsupportedFields:
    def __init__(self) -> None:
        self._said: dict[str, str] = {}
        self._lock = threading.Lock()

    def adapt(self, fields: dict[str, Any]) -> tuple[dict[str, Any], list[Notice]]:
        """The fields without those that were refused, and a notice for each change."""
        with self._lock:
            said = dict(self._said)
        kept, notices = dict(fields), []
        for name in [name for name in fields if _key(name, fields) in said]:
            value, quote = kept.pop(name), f"The server said: {said[_key(name, fields)]}"
            if name in LENGTH_FIELDS:
                kept[LENGTH_FIELDS[name]] = value
            elif name != "temperature":
                advice = f"--extra-body '{{\"{name}\": null}}' leaves it out from the start"
                notices.append(Notice(code="field-left-out", message=f"{name} was left out; {advice}. {quote}"))
            elif value == 0:
                message = f"The answer is not greedy: it was drawn at the server's own temperature. {quote}"
                notices.append(Notice(code="not-greedy", message=message))
            elif value != 1:
                message = f"A temperature of {value:g} was left out, and the server's own was used. {quote}"
                notices.append(Notice(code="field-left-out", message=message))
        if "logprobs" not in kept:
            kept.pop("top_logprobs", None)
        return kept, notices

    def learn(self, sent: dict[str, Any], message: str, temperature: float) -> bool:
        """Whether the message blames a field that can change. `temperature` is the one that the user set."""
        named = [name for name in (*OPTIONAL, *LENGTH_FIELDS, "temperature") if name in sent and _names(message, name)]
        # A length field is also named when its value is too large, which the other spelling would not mend.
        blamed = next((name for name in named if name not in LENGTH_FIELDS or _UNSUPPORTED.search(message)), None)
        if blamed is None or LENGTH_FIELDS.get(blamed) in self._said:
            return False
        if blamed == "temperature" and temperature != 1:
            raise ModelError(f"The server refuses the temperature; use --temperature 1. It said: {message}")
        with self._lock:
            self._said.setdefault(_key(blamed, sent), message)
        return True


def _key(name: str, fields: dict[str, Any]) -> str:
    """A refused schema is remembered by its content, since the server may take another."""
    return digest_of(fields[name]) if name in ("response_format", "grammar") else name


def _names(message: str, field: str) -> bool:
    name = (
        "(?:response_?format|(?:json_|response_)?schema|grammar|pattern)"
        if field == "response_format"
        else field.replace("_", "_?")
    )
    return re.search(rf"(?<![a-z_]){name}(?![a-z_])", message, re.IGNORECASE) is not None
