"""The files of a study's folder. A released format never changes: a change needs a new version."""

from typing import Any, Final, Literal, TypeAlias

from pydantic import JsonValue

from vse.config.secrets import StoredSettings
from vse.store.formats import Versioned

FORMAT_VERSION: Final = 1
Row: TypeAlias = dict[str, Any]


class Analysis(Versioned):
    """STUDY.json, and what `analyze` returns."""

    format_version: Literal[1]
    study: str
    finding: str
    """One sentence."""
    warnings: list[str]
    data: str
    settings: StoredSettings
    options: dict[str, JsonValue]
    """Those of this study alone."""
    table: list[Row]
    """A row for each statistic: `measure`, what it was taken over, `value`, `ci_low`, `ci_high` and `n`."""
    items: list[Row]
    """A row for each item that the statistics rest on."""
    failed: dict[str, str]
    """By id, why an item failed and was left out."""
    figures: list[str]
    """File names."""


class Measure(Versioned):
    """measures/*.json: the output of a model that is not a reply, kept so that it is paid for once."""

    format_version: Literal[1]
    value: JsonValue
