"""What an audit has shown about a batch."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from vse.records.evidence import Record

AuditBy = Literal["unit", "item"]
PolicyVerdict = Literal["kept", "broken", "undecided"]
Ending = Literal["all", "max-labels", "no-gain", "waiting"]


class UnitToSee(Record):
    id: str
    unit: str
    """$ for a whole item."""
    value: JsonValue = None


class Certificate(Record):
    """With probability `confidence`, at most `max_error` of the `accepted` units or items are wrong."""

    certified: bool
    """Whether anything is accepted."""
    accepted: int
    accepted_doubted: int
    """Those of them that are doubted, and that nobody has seen. The promise has room for them."""
    total: int
    """An item that has no answer counts as one."""
    labels_used: int
    """The units or items that were drawn and read."""
    labels_reused: int
    """Those of them that had a label already, which may have been given with the score in sight."""
    labels_wrong: int
    """Those of them that were wrong, corrected, skipped or without a label."""
    max_error: float
    confidence: float
    """For all audits of this batch together."""
    by: AuditBy
    counted: str
    """What is counted, in the plural."""
    method: str
    threshold: float | None
    """The highest score that is accepted."""
    max_labels: int
    ending: Ending
    """Why it stopped: all is certified, the labels are used up, more would hardly help, or it waits for some."""
    policy: PolicyVerdict | None
    """On a run that was made under a policy: how its promise has fared."""
    number: int
    """Of this audit among the run's."""
    risk: float
    """This audit's part of 1 - `confidence`."""
    seed: int
    started: datetime
    batch: str
    """A digest of the answers that it is about."""
    wanted: list[UnitToSee]
    """The next that it would like a label for."""
    left: list[UnitToSee]
    """What is neither accepted nor settled by a person, the most doubtful first."""
    warnings: list[str]
