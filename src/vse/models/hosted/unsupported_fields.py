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
_UNKNOWN_NAME = re.compile(r'Unknown name \\?"(\w+)')  # Gemini lists every field that it does not know.
# As Alibaba, vLLM and Azure put it: "should be [0, 5]", "max allowed: 5", "less than or equal to 5".
_UPPER_LIMIT = re.compile(r"(?:\[0, ?|max allowed:? |equal to |between 0 and |at most |<= ?)(\d{1,3})\b", re.IGNORECASE)

ONLY_ABLE_PROVIDERS = {"require_parameters": True}
"""Keeps OpenRouter from providers that would ignore a field, such as the schema."""
_NO_ABLE_PROVIDER = "no endpoints found that can handle the requested parameters"
# OpenRouter does not say which field no provider takes, so these go in turn.
_LEAST_NEEDED = ("logprobs", "seed")


class UnsupportedFields:
    def __init__(self) -> None:
        self._said: dict[str, str] = {}
        self._most_alternatives: int | None = None
        self._lock = threading.Lock()

    def adapt(self, fields: dict[str, Any]) -> tuple[dict[str, Any], list[Notice]]:
        """The fields without those that were refused, and a notice for each change."""
        with self._lock:
            said = dict(self._said)
        kept, notices = dict(fields), []
        if self._most_alternatives is not None and "top_logprobs" in kept:
            kept["top_logprobs"] = self._most_alternatives
        for name in [name for name in fields if _key(name, fields) in said]:
            value, quote = kept.pop(name), f"The server said: {said[_key(name, fields)]}"
            if name in LENGTH_FIELDS:
                kept[LENGTH_FIELDS[name]] = value
            elif name == "provider":
                message = "No provider takes every field of the request, so some may be ignored, such as the schema."
                notices.append(Notice(code="field-left-out", message=message))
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
        if self._learn_fewer_alternatives(sent, message):
            return True
        named = [name for name in (*OPTIONAL, *LENGTH_FIELDS, "temperature") if name in sent and _names(message, name)]
        # A length field is also named when its value is too large, which the other spelling would not mend.
        blamed = next((name for name in named if name not in LENGTH_FIELDS or _UNSUPPORTED.search(message)), None)
        if blamed is None or LENGTH_FIELDS.get(blamed) in self._said:
            return False
        if blamed == "temperature" and temperature != 1:
            raise ModelError(f"The server refuses the temperature; use --temperature 1. It said: {message}")
        with self._lock:
            for name in {
                blamed,
                *(name for name in _UNKNOWN_NAME.findall(message) if name in named and name in OPTIONAL),
            }:
                self._said.setdefault(_key(name, sent), message)
        return True

    def learn_of_providers(self, sent: dict[str, Any], message: str) -> bool:
        """Whether OpenRouter found no provider for all of the fields, in which case the next try asks for less."""
        if sent.get("provider") != ONLY_ABLE_PROVIDERS or _NO_ABLE_PROVIDER not in message.lower():
            return False
        with self._lock:
            if "provider" in self._said:
                return True
            blamed = next((name for name in _LEAST_NEEDED if name in sent), "provider")
            if blamed == "provider":  # With no requirement, a provider takes what it can.
                self._said = {name: said for name, said in self._said.items() if _NO_ABLE_PROVIDER not in said.lower()}
            self._said.setdefault(blamed, message)
        return True

    def _learn_fewer_alternatives(self, sent: dict[str, Any], message: str) -> bool:
        limit = _UPPER_LIMIT.search(message) if "logprobs" in message.lower() else None
        if limit is None or type(asked := sent.get("top_logprobs")) is not int or int(limit[1]) >= asked:
            return False
        self._most_alternatives = int(limit[1])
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
