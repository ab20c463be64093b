"""For answers in parts: each method runs as it is on evidence cut down to one part, and the worst part counts."""

from collections.abc import Mapping, Sequence
from typing import Any

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import Unit
from vse.core.marking import UNCHECKED_SCORE
from vse.core.records import ANSWER, ClaimResult, Draws, FieldResult, Rival, Sample
from vse.meaning.clusters import Cluster
from vse.methods.base.probes import PROBES, probe_named
from vse.pipeline.unit_scores import UnitScores


def evidence_about(part: Unit, evidence: Mapping[str, Draws]) -> dict[str, Draws]:
    """The evidence as if every reply had said only this part."""
    return {
        # Samples lose their token statistics: two spellings of one value would be taken for two replies.
        name: _narrowed(draws, part, keep_statistics=name == ANSWER or draws.scored) if draws.constrained else draws
        for name, draws in evidence.items()
        if not (PROBES.knows(name) and probe_named(name).judges_whole_answers)
    }


def part_result(
    part: Unit, scored: UnitScores, method: str, answer: str | None, samples: list[str]
) -> FieldResult | ClaimResult:
    """With no answer under test, the value is the one that most samples give."""
    if part.claim is not None:
        told = {name: getattr(part.claim, name) for name in ("text", "kind", "start", "end", "sentence")}
        return ClaimResult(**told, uncertainty=scored.scores[method], scores=scored.scores)
    values = [part.readings[text].value for text in samples]
    value, agreeing = None if answer is None else part.readings[answer].value, scored.agreeing
    if answer is None and scored.clusters:
        value, agreeing = values[scored.clusters[0].prototype], scored.clusters[0].members
    return FieldResult(
        value=value,
        uncertainty=scored.scores[method],
        support=None if agreeing is None else len(agreeing) / len(values),
        rivals=[
            Rival(value=values[cluster.prototype], weight=len(cluster.members) / len(values))
            for cluster in scored.clusters
            if cluster.members != agreeing
        ],
        scores=scored.scores,
        source=scored.source,
    )


def listed_parts(answer_format: AnswerFormat, parts: Mapping[str, FieldResult | ClaimResult]) -> dict[str, Any]:
    """As keys of an assessment, which has fields by their names and claims in their order."""
    listed = list(parts.values()) if answer_format.parts_key == "claims" else parts
    return {answer_format.parts_key: listed} if answer_format.has_parts else {}


def scores_of_whole(parts: Sequence[UnitScores], samples: int) -> UnitScores:
    """Each score is the worst part's. Two samples mean the same when all of their parts do."""
    scores = {method: _worst(parts, method) for method in parts[0].scores}
    reasons = {method: why for part in parts for method, why in part.reasons.items() if scores[method] is None}
    unchecked_by = frozenset(method for method in reasons if not _has_failed(parts, method))
    labels = [{member: each.prototype for each in part.clusters for member in each.members} for part in parts]
    groups: dict[tuple[int, ...], list[int]] = {}
    for place in range(samples):
        groups.setdefault(tuple(label[place] for label in labels), []).append(place)
    clusters = [Cluster(members, members[0]) for members in sorted(groups.values(), key=len, reverse=True)]
    if parts[0].agreeing is None:
        return UnitScores(scores, reasons, clusters, None, unchecked_by=unchecked_by)
    agreeing = set.intersection(*(set(part.agreeing or ()) for part in parts))
    return UnitScores(scores, reasons, clusters, sorted(agreeing), unchecked_by=unchecked_by)


def _worst(parts: Sequence[UnitScores], method: str) -> float | None:
    """An answer with an unchecked part can be doubtful for its other parts, but it cannot be sound."""
    scores = [score for part in parts if (score := part.scores[method]) is not None]
    if not scores or _has_failed(parts, method):
        return None
    has_gap = any(part.scores[method] is None and part.has_value for part in parts)
    return max(*scores, UNCHECKED_SCORE) if has_gap else max(scores)


def _has_failed(parts: Sequence[UnitScores], method: str) -> bool:
    return any(method in part.reasons and method not in part.unchecked_by for part in parts)


def _narrowed(draws: Draws, part: Unit, *, keep_statistics: bool) -> Draws:
    def cut(sample: Sample) -> Sample:
        tokens = part.tokens_in(sample) if keep_statistics else None
        logprobs, entropies = (
            each[tokens] if each and tokens else None for each in (sample.logprobs, sample.entropies)
        )
        update = {"text": part.readings[sample.text].text, "logprobs": logprobs, "entropies": entropies, "tokens": None}
        return sample.model_copy(update=update)

    return draws.model_copy(update={"samples": [cut(each) if each.valid else each for each in draws.samples]})
