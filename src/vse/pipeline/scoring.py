"""From an item's evidence to its result: split the answer into units, and have each judged. It asks no vision model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from vse.answers.base.format import AnswerFormat
from vse.answers.base.units import WHOLE, AnswerPart, NoUnits
from vse.answers.selection import format_of
from vse.config.groups import FUNCTION_PREFIX, VISION
from vse.config.settings import Settings
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import Comparer
from vse.meaning.contract import DistanceModel, distance_model_key
from vse.meaning.names import is_name_or_code
from vse.models.capabilities import Capability
from vse.pipeline.case import Case
from vse.pipeline.plan import format_misfit
from vse.pipeline.warnings import answer_warnings, evidence_warnings, score_warnings, unsupported_part_warnings
from vse.records.evidence import ANSWER, Draws, Sample, Usage
from vse.records.results import Assessment, Meaning
from vse.records.units import MISSING, WHOLE_ANSWER, Rival, Unit, claim_name
from vse.sources.base.estimators import Method, probes_of, probes_read_by, suits
from vse.sources.base.evidence import Answer, Evidence
from vse.sources.base.probes import PROBES, probe_named, with_prerequisites
from vse.sources.joining import Judge, no_score_reason, reasons_of_answer, score_of_answer, settle, verdict_of_answer
from vse.system.tasks import until_cancelled


@dataclass(frozen=True)
class _Grouping:
    """The valid samples that are shown, grouped by what they say about one unit or about all."""

    clusters: list[Cluster] = field(default_factory=list)
    agreeing: list[int] | None = None
    """The places of those that mean the same as the answer. None if there is no answer, or no sample."""


class _Scoring:
    """The units of one answer, each with the evidence that is cut down to it."""

    def __init__(self, case: Case, shown: str | None, settings: Settings, get_model: Callable[[], DistanceModel]):
        self._case, self._shown, self._settings, self._get_model = case, shown, settings, get_model
        self.answer = next(iter(_valid_texts(case.evidence, ANSWER)), None)
        self.samples = _valid_texts(case.evidence, shown)
        self.comparers: dict[str, Comparer] = {}
        self.units: list[Unit] = []
        self.groupings: list[_Grouping] = []
        self.problems: dict[str, str] = {}
        """By method, why some unit has no score."""
        self._parts: dict[str, AnswerPart] = {}
        self._shared: dict[object, Any] = {}
        self._evidence = lru_cache(maxsize=2)(self._evidence_about)

    def judge(self, answer_format: AnswerFormat, methods: Sequence[Method]) -> None:
        """Raises `NoUnits`."""
        self._parts = {part.name or WHOLE_ANSWER: part for part in self._split(answer_format)}
        units = [self._unit_for(name, part) for name, part in self._parts.items()]
        answer = Answer(
            self._case.question, self.answer, units, self._evidence, self._parts, answer_format, self._settings
        )
        judge = Judge(answer)
        left_out = [
            Unit(name=name, kind=MISSING, is_critical=_is_critical(name, answer)) for name in judge.left_out(methods)
        ]
        for unit in until_cancelled([*units, *left_out]):
            if unit.name in self._parts:
                self.groupings.append(self._group_samples(unit))
            judgements = judge.judgements(unit.name, methods)
            unscored = {method.name: found for method in methods if (found := judgements[method.name]).score is None}
            unit.scores = {method.name: judgements[method.name].score for method in methods}
            unit.unchecked_by = [name for name, judgement in unscored.items() if not judgement.has_failed]
            self.problems |= {
                name: judgement.problem or ""
                for name, judgement in unscored.items()
                if judgement.has_failed or name not in self.problems
            }
            if methods:
                unit.uncertainty = unit.scores[methods[0].name]
                settle(unit, methods[0].name, judgements)
        self.units = _with_unasked_claims_last([*filter(self._is_worth_showing, units), *left_out])

    def _is_worth_showing(self, unit: Unit) -> bool:
        """Not a value that only another reading has, and about which nothing was found."""
        stated = self._parts[unit.name].stated
        return stated is None or stated.is_in_answer or len(unit.unchecked_by) < len(unit.scores)

    def _split(self, answer_format: AnswerFormat) -> list[AnswerPart]:
        case = self._case
        is_cut_off = case.answer is not None and case.answer.status == "truncated"
        if is_cut_off and answer_format.is_meant_to_be_short(self._settings.instruction):
            raise NoUnits(
                "a short answer was asked for and the reply was cut off, perhaps in its reasoning; raise --max-tokens"
            )
        in_format = [ANSWER, *(name for name, draws in case.evidence.items() if draws.constrained)]
        replies = list(dict.fromkeys(text for name in in_format for text in _valid_texts(case.evidence, name)))
        if not (parts := list(answer_format.units(case.question, case.answer, replies))):
            raise NoUnits("the answer has no parts to score")
        return parts

    def _unit_for(self, name: str, part: AnswerPart) -> Unit:
        if claim := part.claim:
            return Unit(
                name=name, kind=claim.kind, value=claim.text, span=(claim.start, claim.end), sentence=claim.sentence
            )
        kind, is_critical = "answer" if part.name is WHOLE else "field", bool(part.stated and part.stated.is_critical)
        return Unit(name=name, kind=kind, value=part.value_in(self.answer), is_critical=is_critical)

    def _comparer(self, part: AnswerPart) -> Comparer:
        key = "|".join(filter(None, (distance_model_key(self._settings), part.name)))
        if key not in self.comparers:
            names = filter(is_name_or_code, {reading.text for reading in part.readings.values() if reading.is_prose})
            known = self._case.comparisons.get(key)
            self.comparers[key] = Comparer(part.question, self._settings, self._get_model, known, part.literals, names)
        return self.comparers[key]

    def _evidence_about(self, name: str) -> Evidence:
        part, draws = self._parts.get(name) or AnswerPart(WHOLE, self._case.question), self._case.evidence
        return Evidence(
            part.name or self._case.question,
            draws if part.name is WHOLE or part.claim else _cut_down(draws, part),
            self._comparer(part),
            is_whole=part.name is WHOLE,
            claim=part.claim,
            stated=part.stated,
            shared=self._shared,
            readings=part.readings.values(),
            model_names=_model_names(self._settings),
            parts_in_all=len(self._parts),
        )

    def _group_samples(self, unit: Unit) -> _Grouping:
        """Also gives the unit its support and its rivals. With no answer, its value is the commonest one."""
        if self._shown is None or not self.samples:
            return _Grouping()
        part, evidence = self._parts[unit.name], self._evidence(unit.name)
        texts = [sample.text for sample in evidence.all_samples(self._shown) if sample.valid]
        grouping = _grouped(texts, self._shown, evidence if self.answer is not None else None, self._comparer(part))
        agreeing = grouping.clusters[0].members if grouping.agreeing is None else grouping.agreeing
        if self.answer is None:
            unit.value = part.value_in(self.samples[grouping.clusters[0].prototype])
        unit.support = len(agreeing) / len(texts)
        unit.rivals = [
            Rival(value=part.value_in(self.samples[cluster.prototype]), weight=len(cluster.members) / len(texts))
            for cluster in grouping.clusters
            if cluster.members != agreeing
        ]
        return grouping


def assess(
    case: Case, methods: Sequence[Method], settings: Settings, get_model: Callable[[], DistanceModel]
) -> Assessment:
    """Score the case under each method, the reported one first, and update its cache of comparisons."""
    answer_format, shown, main = format_of(settings.format_options), shown_probe(methods), methods[0].name
    suitable = [method for method in methods if suits(method, answer_format)]
    scoring, scores = _Scoring(case, shown, settings, get_model), dict.fromkeys(method.name for method in methods)
    try:
        scoring.judge(answer_format, suitable)
        scores |= {
            method.name: score_of_answer(scoring.units, method.name, gave_verdicts=method.name == main)
            for method in suitable
        }
    except NoUnits as reason:
        scoring.problems = {method.name: str(reason) for method in suitable}
    problems = scoring.problems | {
        method.name: format_misfit(method, answer_format) for method in methods if method not in suitable
    }
    case.comparisons |= {key: cache for key, comparer in scoring.comparers.items() if (cache := comparer.cache()).pairs}

    answer, samples, units = scoring.answer, scoring.samples, scoring.units
    grouping = _grouping_of_answer(scoring.groupings, len(samples))
    support = None if grouping.agreeing is None else len(grouping.agreeing) / len(samples)
    meanings = [_meaning(cluster, samples) for cluster in grouping.clusters]
    used = {name: case.evidence[name] for name in probes_of(*methods) if name in case.evidence}
    sees_both = {ANSWER, shown} <= set(with_prerequisites(probes_read_by(methods[0])))
    to_report = [method.name for method in methods if scores[method.name] is None and _is_missed(method, main, units)]
    return Assessment(
        answer=answer,
        method=main,
        uncertainty=scores[main],
        verdict=verdict_of_answer(units),
        reasons=reasons_of_answer(units, main, answer_format.part_kind) or [no_score_reason(main, problems.get(main))],
        answer_support=support,
        scores=scores,
        part_kind=answer_format.part_kind,
        units=units,
        meanings=meanings,
        samples=samples,
        samples_valid=len(samples),
        views_used=_views_in(used),
        seconds=0,
        warnings=[
            *answer_warnings(answer, meanings, support, blind_method=None if sees_both else main),
            *unsupported_part_warnings(units if answer_format.part_kind else [], main),
            *evidence_warnings(used, list(filter(_holds_answers, used)), shown),
            *score_warnings(
                {name: problems[name] for name in to_report},
                shortened=any(comparer.shortened for comparer in scoring.comparers.values()),
            ),
        ],
        usage=Usage.total(draws.usage for draws in used.values()),
        **answer_format.more_results(answer, case.evidence.get(shown or ANSWER)),
    )


def scores_from(
    question: str, draws: Mapping[str, Draws], methods: Sequence[Method], comparer: Comparer
) -> dict[str, float | None]:
    """Only the scores of an answer that is taken as a whole, for the studies and the benchmarks."""
    evidence = Evidence(question, draws, comparer)
    answer = Answer(question, None, [Unit(name=WHOLE_ANSWER, kind="answer")], lambda _: evidence)
    return {name: judgement.score for name, judgement in Judge(answer).judgements(WHOLE_ANSWER, methods).items()}


def shown_probe(methods: Sequence[Method]) -> str | None:
    """The probe whose samples the result lists and groups: the first that a method reads other answers from."""
    return next((name for name in probes_read_by(*methods) if name != ANSWER and _holds_answers(name)), None)


def _holds_answers(probe: str) -> bool:
    """Whether a probe's samples are answers that a model wrote, as opposed to ones that it only scored."""
    entry = probe_named(probe)
    return entry.answers and Capability.CONTINUATIONS not in entry.requires


def _is_missed(method: Method, main: str, units: Sequence[Unit]) -> bool:
    """Whether a missing score deserves a warning. A source that had nothing to say gets none."""
    is_silent = bool(units) and all(method.name in unit.unchecked_by for unit in units)
    return method.name == main or (method.entry.is_listed and not is_silent)


def _is_critical(left_out: str, answer: Answer) -> bool:
    """A missing row is, if any value of its list is."""
    table = left_out.rpartition("[+")[0]
    return any(
        stated.is_critical and (stated.name == left_out or table in (stated.name, stated.table))
        for stated in answer.stated
    )


def _valid_texts(draws: Mapping[str, Draws], probe: str | None) -> list[str]:
    return [sample.text for sample in draws[probe].valid_samples] if probe is not None and probe in draws else []


def _model_names(settings: Settings) -> dict[str, str]:
    """What reasons call each model. A function's name would mean nothing to a reader."""
    named = {VISION: settings.model, **settings.roles}
    return {VISION: "The checker" if settings.answers_given else "The model"} | {
        role: name.rstrip("/").rpartition("/")[2]
        for role, name in named.items()
        if not name.startswith(FUNCTION_PREFIX)
    }


def _cut_down(evidence: Mapping[str, Draws], part: AnswerPart) -> dict[str, Draws]:
    """The evidence as if every reply had said only this part."""

    def cut(sample: Sample, *, keeps_statistics: bool) -> Sample:
        tokens = part.tokens_in(sample) if keeps_statistics else None
        update = {
            name: values[tokens] if values and tokens else None
            for name, values in (("logprobs", sample.logprobs), ("entropies", sample.entropies))
        }
        return sample.model_copy(update={**update, "text": part.readings[sample.text].text, "tokens": None})

    def narrowed(name: str, draws: Draws) -> Draws:
        # Samples lose their token statistics: two spellings of one value would be taken for two replies.
        keeps = name == ANSWER or draws.scored
        samples = [cut(sample, keeps_statistics=keeps) if sample.valid else sample for sample in draws.samples]
        return draws.model_copy(update={"samples": samples})

    return {
        name: narrowed(name, draws) if draws.constrained else draws
        for name, draws in evidence.items()
        if not (PROBES.knows(name) and probe_named(name).judges_whole_answers)
    }


def _with_unasked_claims_last(units: list[Unit]) -> list[Unit]:
    """Labels name a claim by its place, so one that stored evidence does not cover must shift no other."""
    ordered = sorted(
        units, key=lambda unit: unit.span is not None and bool(unit.unchecked_by) and unit.uncertainty is None
    )
    for place, unit in enumerate(ordered):
        unit.name = unit.name if unit.span is None else claim_name(unit.kind, place)
    return ordered


def _grouped(texts: list[str], probe: str, evidence: Evidence | None, comparer: Comparer) -> _Grouping:
    """`evidence` is None where there is no answer under test."""
    if evidence is None:
        return _Grouping(comparer.clusters(texts))
    answer = evidence.answer.text
    if (backs_answer := probe_named(probe).backs_answer) is None:
        clusters = comparer.clusters(texts)
        home = comparer.cluster_of(answer, texts, clusters)
        return _Grouping(clusters, home.members if home else [])
    # Those that back the answer, and the rest by wording. Comparing every pair would cost more than the sampling.
    groups: dict[str | None, list[int]] = {}
    for place, (text, backs) in enumerate(zip(texts, backs_answer(evidence, texts), strict=True)):
        groups.setdefault(None if backs else comparer.form(text), []).append(place)
    clusters = [
        Cluster(members, max(members, key=lambda place: (texts[place] == answer, texts.count(texts[place]))))
        for members in sorted(groups.values(), key=len, reverse=True)
    ]
    return _Grouping(clusters, groups.get(None, []))


def _grouping_of_answer(of_units: Sequence[_Grouping], samples: int) -> _Grouping:
    """Two samples mean the same when they do for every unit."""
    if len(of_units) <= 1:
        return of_units[0] if of_units else _Grouping()
    labels = [{member: cluster.prototype for cluster in own.clusters for member in cluster.members} for own in of_units]
    groups: dict[tuple[int, ...], list[int]] = {}
    for place in range(samples):
        groups.setdefault(tuple(label[place] for label in labels), []).append(place)
    clusters = [Cluster(members, members[0]) for members in sorted(groups.values(), key=len, reverse=True)]
    if of_units[0].agreeing is None:
        return _Grouping(clusters)
    return _Grouping(clusters, sorted(set.intersection(*(set(own.agreeing or ()) for own in of_units))))


def _meaning(cluster: Cluster, samples: list[str]) -> Meaning:
    members = [samples[member] for member in cluster.members]
    return Meaning(text=samples[cluster.prototype], weight=len(members) / len(samples), members=members)


def _views_in(used: dict[str, Draws]) -> int:
    """Probes with the same perturbation share their views, which count once."""
    by_kind: dict[str, int] = {}
    for name, draws in used.items():
        by_kind[draws.perturbation or name] = max(draws.views, by_kind.get(draws.perturbation or name, 0))
    return sum(by_kind.values())
