"""From an item's evidence to its assessment. No vision model is involved."""

from collections.abc import Callable, Sequence
from typing import Any

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import WHOLE, NoUnits, Unit
from vse.answers.selection import format_of
from vse.config.settings import Settings
from vse.core.records import ANSWER, Assessment, ClaimResult, Draws, FieldResult, Meaning, Usage
from vse.core.stopping import stop_if_unwanted
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import Comparer
from vse.meaning.contract import DistanceModel, distance_model_key
from vse.meaning.names import is_name_or_code
from vse.methods.base.estimators import Method, probes_of, probes_read_by
from vse.methods.base.probes import probe_named, with_prerequisites
from vse.models.capabilities import Capability
from vse.pipeline.case import Case
from vse.pipeline.parts import evidence_about, listed_parts, part_result, scores_of_whole
from vse.pipeline.requirements import format_misfit, suits
from vse.pipeline.unit_scores import UnitScores, score_unit, valid_texts
from vse.pipeline.warnings import answer_warnings, evidence_warnings, score_warnings, unsupported_part_warnings


def assess(
    case: Case, methods: Sequence[Method], settings: Settings, get_model: Callable[[], DistanceModel]
) -> Assessment:
    """Score the case under each method, the reported one first, and update its cache of comparisons."""
    answer_format, shown = format_of(settings.format_options), shown_probe(methods)
    comparers: dict[str, Comparer] = {}
    shared: dict[object, Any] = {}

    is_cut_off = case.answer is not None and case.answer.status == "truncated"

    def scores_of(unit: Unit) -> UnitScores:
        stop_if_unwanted()
        if is_cut_off and answer_format.is_meant_to_be_short(settings.instruction):
            raise NoUnits(
                "a short answer was asked for and the reply was cut off, perhaps in its reasoning; raise --max-tokens"
            )
        key = "|".join(filter(None, (distance_model_key(settings), unit.name)))
        names = {reading.text for reading in unit.readings.values() if reading.is_prose}
        comparers[key] = Comparer(
            unit.question, settings, get_model, case.comparisons.get(key), unit.literals, filter(is_name_or_code, names)
        )
        draws = case.evidence if unit.name is WHOLE or unit.claim else evidence_about(unit, case.evidence)
        about_part = {"is_whole": unit.name is WHOLE, "claim": unit.claim, "stated": unit.stated, "shared": shared}
        return score_unit(unit.name or case.question, draws, suitable, shown, comparers[key], **about_part)

    suitable = [method for method in methods if suits(method, answer_format)]
    whole, parts = _score_units(case, answer_format, suitable, shown, scores_of)
    case.comparisons.update({key: cache for key, each in comparers.items() if (cache := each.cache()).pairs})

    samples, answer = valid_texts(case.evidence, shown), next(iter(valid_texts(case.evidence, ANSWER)), None)
    support = None if whole.agreeing is None else len(whole.agreeing) / len(samples)
    meanings = [_meaning(cluster, samples) for cluster in whole.clusters]
    used = {name: case.evidence[name] for name in probes_of(*methods) if name in case.evidence}
    misfits = {method.name: format_misfit(method, answer_format) for method in methods if method not in suitable}
    sees_both = {ANSWER, shown} <= set(with_prerequisites(probes_read_by(methods[0])))
    warnings = [
        *answer_warnings(answer, meanings, support, blind_method=None if sees_both else methods[0].name),
        *unsupported_part_warnings(parts, methods[0].name),
        *evidence_warnings(used, list(filter(_holds_answers, used)), shown),
        *score_warnings(
            _reasons_to_report(whole, methods) | misfits, shortened=any(each.shortened for each in comparers.values())
        ),
    ]
    return Assessment(
        answer=answer,
        method=methods[0].name,
        uncertainty=whole.scores.get(methods[0].name),
        answer_support=support,
        scores={method.name: whole.scores.get(method.name) for method in methods},
        meanings=meanings,
        samples=samples,
        samples_valid=len(samples),
        views_used=_views_in(used),
        seconds=0,
        warnings=warnings,
        usage=Usage.total(draws.usage for draws in used.values()),
        **listed_parts(answer_format, parts),
        **answer_format.more_results(answer, case.evidence.get(shown or ANSWER)),
    )


def shown_probe(methods: Sequence[Method]) -> str | None:
    """The probe whose samples the result lists and groups: the first that a method reads other answers from."""
    return next((name for name in probes_read_by(*methods) if name != ANSWER and _holds_answers(name)), None)


def _holds_answers(probe: str) -> bool:
    """Whether a probe's samples are answers that a model wrote, as opposed to ones that it only scored."""
    entry = probe_named(probe)
    return entry.answers and Capability.CONTINUATIONS not in entry.requires


def _score_units(
    case: Case,
    answer_format: AnswerFormat,
    methods: Sequence[Method],
    shown: str | None,
    scores_of: Callable[[Unit], UnitScores],
) -> tuple[UnitScores, dict[str, FieldResult | ClaimResult]]:
    """The scores of the whole answer, and the result of each part, if it has any."""
    answer, samples = next(iter(valid_texts(case.evidence, ANSWER)), None), valid_texts(case.evidence, shown)
    in_format = [ANSWER, *(name for name, draws in case.evidence.items() if draws.constrained)]
    replies = list(dict.fromkeys(text for name in in_format for text in valid_texts(case.evidence, name)))
    scored: list[UnitScores] = []
    results: dict[str, FieldResult | ClaimResult] = {}
    never_asked: dict[str, FieldResult | ClaimResult] = {}
    try:
        for unit in answer_format.units(case.question, case.answer, replies):
            scored.append(scores_of(unit))
            if unit.name is WHOLE:
                return scored[0], {}
            if replies and methods:
                # Labels name a claim by its place, so one that stored evidence does not cover must shift no other.
                listed = never_asked if unit.claim and scored[-1].unchecked_by else results
                listed[unit.name] = part_result(unit, scored[-1], methods[0].name, answer, samples)
        if not scored:
            raise NoUnits("the answer has no parts to score")
    except NoUnits as reason:
        names = [method.name for method in methods]
        return UnitScores(dict.fromkeys(names), dict.fromkeys(names, str(reason)), [], None), {}
    return scores_of_whole(scored, len(samples)), results | never_asked


def _reasons_to_report(whole: UnitScores, methods: Sequence[Method]) -> dict[str, str]:
    """A blend says itself when it cannot do without a part."""
    parts = {method.name for method in methods[1:] if method.entry.is_part or method.name in whole.unchecked_by}
    return {name: why for name, why in whole.reasons.items() if name not in parts}


def _meaning(cluster: Cluster, samples: list[str]) -> Meaning:
    members = [samples[member] for member in cluster.members]
    return Meaning(text=samples[cluster.prototype], weight=len(members) / len(samples), members=members)


def _views_in(used: dict[str, Draws]) -> int:
    """Probes with the same perturbation share their views, which count once."""
    by_kind: dict[str, int] = {}
    for name, draws in used.items():
        by_kind[draws.perturbation or name] = max(draws.views, by_kind.get(draws.perturbation or name, 0))
    return sum(by_kind.values())
