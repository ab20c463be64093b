"""A policy: which answers to accept. A released format never changes; a change needs a version and a migration."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Final, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, JsonValue, ValidationError, field_validator, model_validator

from vse.answers.base.format import formats_by_option
from vse.answers.base.units import WHOLE, UnitName, kind_of_part
from vse.answers.selection import format_of, format_options_in, read_settings
from vse.config.secrets import StoredSettings
from vse.config.settings import Settings
from vse.core.errors import InputError, check_format_version, first_problem
from vse.core.marking import DOUBTFUL_FROM
from vse.core.records import Assessment, ClaimResult, Record
from vse.core.rules import FIRST_RULES
from vse.core.text_files import read_text
from vse.models.specs import Kind
from vse.policy.support import unsupported_units

POLICY_FORMAT_VERSION: Final = 2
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
        return "answers" if self.fields is None else format_of(self.settings).parts_key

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

    format_version: Literal[1, 2]
    """Format 2 only adds keys, and each has a default, so format 1 is read as it is."""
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
            return chance if chance >= DOUBTFUL_FROM else None, True
        return chance, abstains(policy, score)

    if failed or policy.scope.fields is None:
        result.p_wrong, result.abstain = chance_and_decision(result.scores, WHOLE)
        for each in parts.values():
            each.abstain = result.abstain
    else:
        for name, each in parts.items():
            each.p_wrong, each.abstain = chance_and_decision(each.scores, name)
        known = [each.p_wrong for each in parts.values() if each.p_wrong is not None]
        result.p_wrong = max(known) if 0 < len(known) == len(parts) else None
        result.abstain = not parts or any(each.abstain for each in parts.values())
    if result.claims is not None:
        result.accepted_text = _accepted_text(result.answer or "", result.claims)


def _accepted_text(answer: str, claims: Sequence[ClaimResult]) -> str:
    """Nothing is kept of a text in which no claim could be checked."""
    kept, position = [], 0
    for start, end in sorted({each.sentence for each in claims if each.abstain}):
        kept.append(answer[position:start])
        position = end
    pieces = [*kept, answer[position:]] if claims else []
    # The space after a sentence goes with it, and a line break stays.
    text = "".join(piece.lstrip(" \t") for piece in pieces)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.split("\n"))).strip()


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
