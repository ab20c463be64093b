"""What a person says about a unit. A label belongs to the value that was judged."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from vse.records.evidence import Record

Mark = Literal["right", "wrong", "corrected", "added", "removed", "skipped"]
EDITS: tuple[Mark, ...] = ("corrected", "added", "removed")
"""The marks that change the data."""
LABELS_FILE = "labels.jsonl"


class Label(Record):
    """One mark on one unit, or on a row of a list."""

    id: str
    """Names this label, so that it can be undone."""
    item: str
    unit: str
    """A unit's name, a row such as items[2] that is removed, or one such as items[+1] that is added."""
    key: str
    """A digest of the item, its question, its image, the unit and the value. The label counts while it holds."""
    mark: Mark
    value: JsonValue = None
    """What was judged."""
    beside: dict[str, JsonValue] = {}
    """The rest of its row, by which a row that has moved into its place is told from its own."""
    correction: JsonValue = None
    """The right value, or the row that is added."""
    grade: Annotated[float, Field(ge=0, le=1)] | None = None
    """Where a file gave part of the credit, or annotators disagreed: how much."""
    by: str
    at: datetime
    file: str | None = None
    """The name of the file that it was imported from."""
    audit: str | None = None
    """The audit that asked for it."""
    at_random: bool = False
    """Whether its item came up in the random order, so that it counts towards a policy."""

    @property
    def is_right(self) -> bool | None:
        """None if the unit was skipped."""
        return None if self.mark == "skipped" else self.mark == "right"
