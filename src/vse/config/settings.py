"""All settings under their flat names, as users type them and plug-ins read them.

Only the edges and the plan take `Settings`. Every other part names the group that it uses.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from vse.config.groups import VISION, MachineSettings, ModelSettings, SamplingSettings, ScoringSettings
from vse.config.secrets import with_secrets_hidden

INTERNAL_SETTINGS = (
    "format_options",
    "role_base_urls",
    "answers_given",
    "is_model_named",
    "sources",
    "others",
    "batch",
)
"""Worked out from other options, and so neither keyword arguments nor flags."""

# Programs read these two keys of a run's settings, so they are stored even when they are not set.
_UNSET_FORMAT_OPTIONS = {"choices": None, "schema": None}


class Settings(ScoringSettings, SamplingSettings, ModelSettings):
    format_options: dict[str, JsonValue] = {}
    """The option that chose the answer format, with its value. Empty for short text."""

    @property
    def has_second_opinion(self) -> bool:
        """Whether anything looks at the image besides the model that answered."""
        return self.has_other_models or self.ocr

    @property
    def has_other_models(self) -> bool:
        return self.answers_given or bool(self.witnesses or self.others)

    @property
    def checkers(self) -> list[str]:
        """The roles of the models that look at the image to check a given answer, or the vision model's."""
        is_asked = self.answers_given and (self.is_model_named or not self.others)
        return [*([VISION] if is_asked else []), *self.witnesses]

    def for_item(self, own_format: Mapping[str, Any]) -> "Settings":
        """With an item's own format, such as its choices, unless the user chose one for all items."""
        if self.format_options or not own_format:
            return self
        return self.model_copy(update={"format_options": dict(own_format)})

    def flat(self) -> dict[str, Any]:
        """Every value by its flat name, as a base for other settings."""
        return self.model_dump(exclude={"format_options"}) | _UNSET_FORMAT_OPTIONS | self.format_options

    def stored(self) -> dict[str, Any]:
        """What runs, policies and studies keep."""
        return with_secrets_hidden(
            {name: value for name, value in self.flat().items() if name not in MachineSettings.model_fields}
        )


def option_name(setting: str) -> str:
    return {"roles": "--role", "rules": "--rule", "others": "--witness-column"}.get(setting) or "--" + setting.replace(
        "_", "-"
    )
