"""A policy: which answers to accept. A released format never changes; a change needs a version and a migration."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator

from vse.answers.base.format import formats_by_option
from vse.answers.base.units import WHOLE, UnitName, kind_of_part
from vse.answers.selection import format_of, format_options_in, read_settings
from vse.config.secrets import StoredSettings
from vse.config.settings import Settings
from vse.models.specs import Kind
from vse.records.errors import InputError, check_format_version, first_problem
from vse.records.evidence import Record
from vse.records.results import Assessment, ScoredAnswer
from vse.records.rule_versions import FIRST_RULES
from vse.records.units import DOUBTED_FROM
from vse.system.user_text import read_text

POLICY_FORMAT_VERSION: Final = 3
WITNESS_SOURCES = ("witness", "cascade-witness")
MAX_POLICY_BYTES = 16 * 2**20
Share = Annotated[float, Field(ge=0, le=1)]


class FittedModel(Record):
    kind: Kind
    revision: str | None


class Scope(Record):
    """What a policy was fitted for."""

    settings: StoredSettings
    """Those that shape the answers and their scores: the model, the instruction, choices or schema, and the rest."""
    kind: Kind
    """That of the vision model, or "reader" if only the page was read."""
    revision: str | None
    """The commit of a hub model."""
    question: str | None
    """Where the run put the same question to every image."""
    own_choices: list[bool]
    """Whether items came with choices of their own: true, false, or both."""
    fields: list[str] | None
    """The labelled fields or kinds of claim, with `[]` for any place in a list. None if whole answers were labelled."""
    roles: dict[str, FittedModel] = {}
    """The kind and the commit of each witness, and of the model in any role of a plug-in."""
    score_columns: list[str] = []
    """The scores among the weights that come from the user's own columns, and from no method."""

    @property
    def unit(self) -> str:
        """What was labelled, in the plural."""
        return "answers" if self.fields is None else format_of(self.settings).plural

    @field_validator("settings")
    @classmethod
    def _check_settings(cls, settings: dict[str, JsonValue]) -> dict[str, JsonValue]:
        # A file from elsewhere must not be able to name a server, or to allow remote code.
        if foreign := settings.keys() - {*Settings().stored(), *formats_by_option()}:
            raise ValueError(f"{min(foreign)!r} is not a setting that a policy of this release holds")
        return settings


class Calibration(Record):
    """What the labelled run showed."""

    grading: str
    labels: int
    """Labelled answers, or fields."""
    tested: int
    """Those of them on which thresholds were tested."""
    accepted: int
    accepted_wrong: int
    answers: int
    """All of the run's answers, or fields, labelled or not."""
    coverage: Share
    """The share of those that the policy accepts."""
    model_calls: int
    """The most for one question."""
    helper_calls: int
    seconds: float | None
    """The mean for one question. None if the run did more work than the policy needs."""
    warnings: list[str]


class Policy(Record):
    """With probability `confidence`, at most `max_error` of the answers that this accepts are wrong."""

    format_version: Literal[1, 2, 3]
    """Each format only adds keys that have a default, so the older ones are read as they are."""
    max_error: Share
    confidence: Share
    weights: Annotated[dict[str, float], Field(min_length=1)]
    """The policy's score is the sum of these methods' scores, each times its weight."""
    threshold: float | None
    """The highest score that is accepted. None accepts every answer that has a score."""
    curve: Annotated[list[tuple[float, Share]], Field(min_length=1)]
    """Points of score and probability of being wrong, to be joined by straight lines."""
    scope: Scope
    calibration: Calibration
    rules_version: int = FIRST_RULES
    """That of the scores on which it was fitted."""

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        if self.curve != sorted(self.curve):
            raise ValueError("the curve's scores must rise")
        return self


PolicySource: TypeAlias = Policy | str | os.PathLike[str]


def combined(weights: Mapping[str, float], scores: Mapping[str, float | None]) -> float | None:
    terms = [weight * score for name, weight in weights.items() if (score := scores.get(name)) is not None]
    return sum(terms) if len(terms) == len(weights) else None


def score_under(policy: Policy, scores: Mapping[str, float | None], unit: UnitName = WHOLE) -> float | None:
    """None where a method has no score, or the unit is a part of a kind that had no labels."""
    is_covered = unit is WHOLE or kind_of_part(unit) in (policy.scope.fields or ())
    return combined(policy.weights, scores) if is_covered else None


def abstains(policy: Policy, score: float | None) -> bool:
    return score is None or (policy.threshold is not None and score > policy.threshold)


def unsupported_units(result: ScoredAnswer[Any]) -> set[UnitName]:
    """The units that have samples, none of which agrees, with the whole answer if there is one.

    No policy accepts them, since some methods give them a score of 0.
    """
    names = {unit.name for unit in result.units if unit.support == 0 and not _has_agreeing_witness(unit.scores)}
    return {WHOLE, *names} if names else set()


def _has_agreeing_witness(scores: Mapping[str, float | None]) -> bool:
    """Support counts only the first witness's replies, and another witness may agree."""
    doubts = (score for name, score in scores.items() if name.partition(":")[0] in WITNESS_SOURCES)
    return any(doubt is not None and doubt < DOUBTED_FROM for doubt in doubts)


def decide(policy: Policy, result: Assessment, *, failed: bool = False) -> None:
    """Fill in `p_wrong`, `abstain` and `accepted_text`."""
    points, chances = np.array(policy.curve).T

    parts, unsupported = result.parts, unsupported_units(result)

    def chance_and_decision(scores: Mapping[str, float | None], unit: UnitName) -> tuple[float | None, bool]:
        score = None if failed else score_under(policy, scores, unit)
        if score is None:
            return None, True
        chance = round(float(np.interp(score, points, chances)), 4)
        if unit in unsupported and not abstains(policy, score):
            # Where the score misses the lack of support, so does a low probability that is read from it.
            return chance if chance >= DOUBTED_FROM else None, True
        return chance, abstains(policy, score)

    if failed or policy.scope.fields is None:
        result.p_wrong, result.abstain = chance_and_decision(result.scores, WHOLE)
        for unit in result.units:
            unit.p_wrong, unit.abstain = None if parts else result.p_wrong, result.abstain
    else:
        for name, part in parts.items():
            part.p_wrong, part.abstain = chance_and_decision(part.scores, name)
        known = [part.p_wrong for part in parts.values() if part.p_wrong is not None]
        result.p_wrong = max(known) if 0 < len(known) == len(parts) else None
        result.abstain = not parts or any(part.abstain for part in parts.values())
    result.note_decisions()


def as_policy(source: PolicySource) -> Policy:
    if isinstance(source, Policy):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A policy is a file from vse calibrate, not {type(source).__name__}.")
    try:
        policy = Policy.model_validate_json(read_text(Path(source).expanduser(), MAX_POLICY_BYTES))
    except ValidationError as error:
        check_format_version(error, source, POLICY_FORMAT_VERSION)
        raise InputError(f"{source} is not a policy from vse calibrate: {first_problem(error)}.") from None
    # Its settings get the checks that a user's own would.
    read_settings(format_options_in(policy.scope.settings), base=policy.scope.settings)
    return policy
