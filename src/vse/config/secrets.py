"""Keep the keys that `--extra-body` may hold out of stored settings."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import JsonValue, PlainSerializer

from vse.records.digests import digest_of

HIDDEN = "[hidden]"
SECRET_NAME = re.compile(
    r"key(?!word)|token|secret|passw|auth(?!ors?$)|credential|signature|bearer|cookie|^sig$|^pwd$", re.IGNORECASE
)
# Request fields whose texts only steer the reply. Any other text could be a key.
_HARMLESS_FIELDS = frozenset(
    """chat_template_kwargs grammar guided_choice guided_regex modalities reasoning reasoning_effort reasoning_format
    response_format service_tier stop structured_outputs thinking verbosity""".split()  # noqa: SIM905
)


def with_secrets_hidden(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as they may be stored or quoted."""
    body = settings.get("extra_body")
    if not isinstance(body, dict):
        return dict(settings)
    return {**settings, "extra_body": {field: _hidden(value, (field,)) for field, value in body.items()}}


StoredSettings = Annotated[dict[str, JsonValue], PlainSerializer(with_secrets_hidden)]
"""Also for settings that were read from a file which held a key."""


def secrets_in(body: Mapping[str, JsonValue]) -> list[str]:
    """The texts of an extra body that are not stored."""
    hidden = with_secrets_hidden({"extra_body": dict(body)})["extra_body"]
    return [text for text, stored in zip(_texts(dict(body)), _texts(hidden), strict=True) if text != stored]


def lacks_hidden_texts(body: Mapping[str, JsonValue]) -> bool:
    """Whether an extra body came from a stored file, and so cannot be sent as it is."""
    return any(text.startswith(HIDDEN) for text in _texts(dict(body)))


def _hidden(value: JsonValue, names: tuple[str, ...]) -> JsonValue:
    if isinstance(value, dict):
        return {name: _hidden(inner, (*names, name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [_hidden(inner, names) for inner in value]
    if not isinstance(value, str) or value.startswith(HIDDEN):
        return value
    if SECRET_NAME.search(names[-1]):
        return HIDDEN  # With no digest, so that a run can go on with a new key.
    return value if names[0] in _HARMLESS_FIELDS else f"{HIDDEN} {digest_of(value)[:8]}"


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
