"""Score one unit, a whole answer or a part of one, and group its samples by meaning."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vse.core.errors import VseError, one_line
from vse.core.records import ANSWER, Draws, PrintedText
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import Comparer
from vse.methods.base.estimators import Method
from vse.methods.base.evidence import Evidence, NoScore, Unchecked
from vse.methods.base.probes import probe_named


@dataclass(frozen=True)
class UnitScores:
    scores: dict[str, float | None]
    reasons: dict[str, str]
    """Why a method has no score, by its name."""
    clusters: list[Cluster]
    """Of the valid samples that are shown."""
    agreeing: list[int] | None
    """The places of those that mean the same as the answer. None if there is no answer, or no sample."""
    source: PrintedText | None = None
    unchecked_by: frozenset[str] = frozenset()
    """Of the methods with no score, those that had no way to judge the unit, as opposed to those that failed."""
    has_value: bool = True


def score_unit(
    question: str,
    draws: Mapping[str, Draws],
    methods: Sequence[Method],
    shown: str | None,
    comparer: Comparer,
    **about_part: Any,
) -> UnitScores:
    """`shown` is the probe whose samples are grouped. `about_part` goes to `Evidence`."""
    evidence = Evidence(question, draws, comparer, **about_part)
    scores: dict[str, float | None] = {}
    reasons, unchecked_by = {}, set()
    for method in methods:
        try:
            scores[method.name] = _score(method, evidence)
        except NoScore as reason:
            scores[method.name], reasons[method.name] = None, str(reason).rstrip(".")
            if isinstance(reason, Unchecked):
                unchecked_by.add(method.name)
    locators = (each.entry.locates for each in methods if each.name not in reasons)
    source = next((locate(evidence) for locate in locators if locate is not None), None)
    has_value = evidence.stated is None or evidence.stated.value not in (None, "", [], {})
    grouped = _grouped(draws, shown, evidence, comparer)
    return UnitScores(scores, reasons, *grouped, source, frozenset(unchecked_by), has_value)


def _grouped(
    draws: Mapping[str, Draws], shown: str | None, evidence: Evidence, comparer: Comparer
) -> tuple[list[Cluster], list[int] | None]:
    samples = valid_texts(draws, shown)
    if shown is None or not samples:
        return [], None
    if ANSWER not in draws:
        return comparer.clusters(samples), None
    answer = draws[ANSWER].samples[0].text
    if (backs_answer := probe_named(shown).backs_answer) is not None:
        return _around_the_answer(answer, samples, backs_answer(evidence, samples), comparer)
    clusters = comparer.clusters(samples)
    home = comparer.cluster_of(answer, samples, clusters)
    return clusters, home.members if home else []


def valid_texts(draws: Mapping[str, Draws], probe: str | None) -> list[str]:
    return [each.text for each in draws[probe].valid_samples] if probe is not None and probe in draws else []


def _around_the_answer(
    answer: str, samples: list[str], backs: Sequence[bool], comparer: Comparer
) -> tuple[list[Cluster], list[int]]:
    """Those that back the answer, and the rest by wording. Comparing every pair would cost more than the sampling."""
    groups: dict[str | None, list[int]] = {}
    for place, text in enumerate(samples):
        groups.setdefault(None if backs[place] else comparer.form(text), []).append(place)
    clusters = [
        Cluster(members, max(members, key=lambda place: (samples[place] == answer, samples.count(samples[place]))))
        for members in sorted(groups.values(), key=len, reverse=True)
    ]
    return clusters, groups.get(None, [])


def _score(method: Method, evidence: Evidence) -> float:
    try:
        score = method(evidence)
        if score is None or not math.isfinite(score):
            raise NoScore(f"the estimator returned {score}")
    except (NoScore, VseError):
        raise
    except Exception as error:  # A fault in a user's estimator must not cost the evidence that was just paid for.
        raise NoScore(f"the estimator raised {type(error).__name__}: {one_line(error)}") from error
    # Rounding keeps equal scores equal, which ranking depends on; adding 0.0 turns -0.0 into 0.0.
    return round(float(score), 10) + 0.0
