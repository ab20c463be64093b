"""Asking the helper model a question that takes one word, and reading its reply."""

import re

from vse.config.models import MachineSettings

YES_OR_NO = "Reply Yes or No."


def tokens_for_one_word(settings: MachineSettings) -> int:
    """Generous for a hosted helper, which may reason before its word."""
    return 2 if settings.helper_base_url is None else 1024


def yes_or_no(reply: str) -> bool | None:
    word = re.match(r"\W*(yes|no)\b", reply.lower())
    return None if word is None else word[1] == "yes"
