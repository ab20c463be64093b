"""All settings under their flat names, as users type them and plug-ins read them.

Only the edges and the plan take `Settings`. Every other part names the group that it uses.
"""

from collections.abc import Mapping
from typing import Any

from pydantic import JsonValue

from vse.config.models import MachineSettings, ModelSettings
from vse.config.sampling import SamplingSettings
from vse.config.scoring import ScoringSettings

INTERNAL_SETTINGS = ("format_options", "role_base_urls", "answers_given")
"""Worked out from other options, and so neither keyword arguments nor flags."""

OPTIONAL_SETTINGS = ("roles", "answers_given", "ocr", "cascade")
"""Stored only where they are used, so that a run or a policy without them stays in format 1."""

# Programs read these two keys of a run's settings, so they are stored even when they are not set.
_UNSET_FORMAT_OPTIONS = {"choices": None, "schema": None}


class Settings(ScoringSettings, SamplingSettings, ModelSettings):
    format_options: dict[str, JsonValue] = {}
    """The option that chose the answer format, with its value. Empty for short text."""

    @property
    def choices(self) -> Any:
        return self.format_options.get("choices")

    @property
    def schema(self) -> Any:
        return self.format_options.get("schema")

    @property
    def has_second_opinion(self) -> bool:
        """Whether anything looks at the image besides the model that answered."""
        return self.has_other_models or self.ocr

    @property
    def has_other_models(self) -> bool:
        return self.answers_given or bool(self.witnesses)

    def for_item(self, own_format: Mapping[str, Any]) -> "Settings":
        """With an item's own format, such as its choices, unless the user chose one for all items."""
        if self.format_options or not own_format:
            return self
        return self.model_copy(update={"format_options": dict(own_format)})

    def flat(self) -> dict[str, Any]:
        """Every value by its flat name, as a base for other settings."""
        unused = [name for name in OPTIONAL_SETTINGS if not getattr(self, name)]
        return self.model_dump(exclude={"format_options", *unused}) | _UNSET_FORMAT_OPTIONS | self.format_options

    def stored(self) -> dict[str, Any]:
        """What runs, policies and studies keep."""
        return {name: value for name, value in self.flat().items() if name not in MachineSettings.model_fields}


def option_name(setting: str) -> str:
    return "--role" if setting == "roles" else "--" + setting.replace("_", "-")


def fits_format_1(stored: Mapping[str, Any]) -> bool:
    """Whether the first release knew all of these stored settings."""
    return stored.keys() <= Settings().stored().keys()
