"""The files of a run folder. A released format never changes: a change needs a new version and a migration."""

from datetime import datetime
from typing import Final, Literal, TypeAlias

from vse.config.secrets import StoredSettings
from vse.policy.policy import Policy
from vse.records.certificates import AuditBy
from vse.records.evidence import Comparisons, Draws, Item, ModelCard, Record
from vse.records.labels import Label
from vse.records.results import Assessment, ResultSummary
from vse.records.rule_versions import FIRST_RULES

FORMAT_VERSION: Final = 3
Version: TypeAlias = Literal[1, 2, 3]


class Versioned(Record):
    format_version: Version


class Manifest(Versioned):
    """run.json"""

    data: str
    grading: str
    """The grading rule that suits the data."""
    settings: StoredSettings
    """The sampling settings, which never change, and the latest scoring settings."""
    models: dict[str, list[ModelCard]] = {}
    """By role, every form in which its model has answered."""
    libraries: list[dict[str, str]] = []
    """Every set of library versions that has written here."""
    policy: Policy | None = None
    """The latest that the run was made under. It is applied on reading, so no record holds a decision."""
    table: str | None = None
    """The file that the items were last read from."""
    sheet: str | None = None
    rules_version: int = FIRST_RULES
    """That of the latest command to score. Each record has its own."""


class StoredItem(Item, Versioned):
    """A line of items.jsonl"""


class RecordHead(Versioned):
    """What resuming needs of a record's line. Only this is held in memory for each item."""

    id: str
    revision: int
    """Of the lines with one id, the highest revision counts."""
    question_digest: str
    image_digest: str | None
    """Of the files' bytes. None if they could not be read."""
    image_stamp: str | None
    """The files' sizes and times. While it stays the same, they are not read again to check the digest."""
    others_digest: str | None = None
    """Of the other systems' answers, which may change from one command to the next."""
    scored_with: str | None = None
    """A digest of the settings that shape the distance and the clusters."""
    rules_version: int = FIRST_RULES
    error: str | None = None
    probes: list[str] = []
    """The keys of `evidence`."""
    methods: list[str] = []
    """The scores that are up to date with the evidence, the reported one first."""


class ItemRecord(RecordHead):
    """A line of records*.jsonl"""

    calls: dict[str, int] = {}
    """The model calls behind each score."""
    seconds: float = 0
    result: Assessment | None = None
    evidence: dict[str, Draws] = {}
    comparisons: dict[str, Comparisons] = {}


class RecordSummary(RecordHead):
    """The same line with only what ranking and comparing need."""

    calls: dict[str, int] = {}
    seconds: float = 0
    result: ResultSummary | None = None


class RecordWithResult(RecordHead):
    """The same line without its evidence."""

    result: Assessment | None = None


class JudgeGrade(Versioned):
    """A line of verdicts.jsonl: a judge's grade, kept so that it is paid for once."""

    key: str
    correct: bool


class LabelLine(Versioned):
    """A line of labels.jsonl: a label, the ids of earlier ones that are taken back, or draws of an audit."""

    label: Label | None = None
    undone: list[str] = []
    drawn: dict[str, list[int]] = {}
    """By the audit's id, the ranks of members that it drew and did not have to ask a person about."""


class AuditPlan(Versioned):
    """audit-N.json: all that an audit fixed before it read a label. It is never changed."""

    id: str
    number: int
    started: datetime
    max_error: float
    confidence: float
    risk: float
    by: AuditBy
    seed: int
    method: str
    policy_error: float | None
    """What the run's policy promises, if the audit is of the members that this accepts."""
    rungs: list[tuple[int, float]]
    """How many members each has, and the risk that it starts with."""
    thresholds: list[float]
    """The highest score on each rung."""
    failed: list[str]
    """The items that had no answer."""
    answers: dict[str, str]
    """The key of each item's answer."""
    members: list[tuple[str, str]]
    """The item and the name of each, from the surest to those that have no score."""
    order: list[int]
    """The ranks of those with a score, in the order in which they are drawn."""
