"""Run the methods on a unit, and join the sources' findings into its score, its verdict and its reasons."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from pydantic import JsonValue

from vse.records.errors import VseError, one_line
from vse.records.units import (
    BACKED_BELOW,
    DOUBTED_FROM,
    NEW_ROW,
    UNCHECKED_SCORE,
    WHOLE_ANSWER,
    Finding,
    Reason,
    Unit,
    Verdict,
    short_of_doubted,
    verdict_for,
)
from vse.sources.base.estimators import ESTIMATORS, Method
from vse.sources.base.evidence import Answer, NoScore, Unchecked, quoted
from vse.sources.weights import fitted_weights, together
from vse.system.tasks import until_cancelled

# Both were chosen on the tuning splits.
OWN_DOUBT_WEIGHT = 1 / 3
OPINIONS_BESIDE_A_CHECK = 0.7
MARGIN_OF_BLAME = 1.0  # In log-odds.
MAX_REASONS_OF_AN_ANSWER = 10
_VERDICT_ORDER = ("doubted", "unchecked", "backed")


@dataclass(frozen=True)
class Judgement:
    """What one method makes of one unit."""

    score: float | None = None
    findings: Sequence[tuple[str, Finding | None]] = ()
    """Each with the name of its source. None stands for a bare score."""
    problem: str | None = None
    """Why there is no score."""
    has_failed: bool = False
    """False if the method merely has no way to judge this unit."""


SILENT = Judgement(problem="it has nothing to say about this")


@dataclass
class Judge:
    """Judges the units of one answer. A source that sees them all is run once."""

    answer: Answer
    _by_source: dict[str, Judgement | dict[str, list[Finding]]] = field(default_factory=dict)
    _left_out: dict[str, JsonValue] = field(default_factory=dict)
    _blamed: dict[tuple[str, int], set[str]] = field(default_factory=dict)

    def left_out(self, methods: Iterable[Method]) -> list[str]:
        """The names of the units that sources add for what the answer lacks."""
        for method in methods:
            for part in method.arguments["sources"] if method.entry.joins else [method]:
                if not part.entry.by_unit:
                    self._of_all_units(part)
        return list(self._left_out)

    def judgements(self, unit: str, methods: Iterable[Method]) -> dict[str, Judgement]:
        """By the name of each method, and of each source that one joins."""
        made = dict[str, Judgement]()

        def judged(method: Method) -> Judgement:
            if method.name not in made:
                if method.entry.joins:
                    parts = [
                        (part, self._with_blame(method, unit, judged(part))) for part in method.arguments["sources"]
                    ]
                    made[method.name] = join(parts)
                else:
                    made[method.name] = self._alone(method, unit)
            return made[method.name]

        for method in methods:
            judged(method)
        return made

    def _alone(self, method: Method, unit: str) -> Judgement:
        if not method.entry.by_unit:
            found = self._of_all_units(method)
            return found if isinstance(found, Judgement) else _worst_of(method.name, found.get(unit, []))
        if unit in self._left_out:
            return SILENT
        returned = _guarded(lambda: _checked(method(self.answer.evidence(unit))))
        if isinstance(returned, float):
            return Judgement(_rounded(returned), [(method.name, None)])
        return returned if isinstance(returned, Judgement) else _worst_of(method.name, [returned])

    def _of_all_units(self, method: Method) -> Judgement | dict[str, list[Finding]]:
        if method.name not in self._by_source:
            self._by_source[method.name] = _guarded(lambda: self._findings_by_unit(method))
        return self._by_source[method.name]

    def _findings_by_unit(self, method: Method) -> dict[str, list[Finding]]:
        by_unit, own_rows = defaultdict(list), set[str]()
        for finding in until_cancelled(method(self.answer) or ()):
            if not finding.units:
                raise NoScore(f"a finding of {method.name} must name units of the answer")
            if not all(name in self.answer.values for name in finding.units):
                finding.units = [unit for name in finding.units for unit in self._units_for(name, finding, own_rows)]
            rest = finding if finding.suggestion is None else finding.model_copy(update={"suggestion": None})
            for place, name in enumerate(finding.units):
                by_unit[name].append(rest if place else finding)
        return by_unit

    def _units_for(self, name: str, finding: Finding, own_rows: set[str]) -> list[str]:
        """A list or an object stands for all that is in it. Any other new name is a unit that was left out."""
        if name in self.answer.values:
            return [name]
        starts = ("",) if name == WHOLE_ANSWER else (f"{name}.", f"{name}[")
        if inner := [known for known in self.answer.values if known.startswith(starts)]:
            return inner
        if name.endswith(NEW_ROW):
            rows = [known for known in self._left_out if known.startswith(name[:-1])]
            same = (
                known
                for known in rows
                if known not in own_rows and _is_same_row(self._left_out[known], finding.suggestion)
            )
            name = next(same, f"{name[:-1]}{len(rows) + 1}]")
            own_rows.add(name)
        self._left_out.setdefault(name, finding.suggestion)
        return [name]

    def _with_blame(self, method: Method, unit: str, judgement: Judgement) -> Judgement:
        """A finding against several units is left only with those that the other sources back least."""
        shared = [finding for _, finding in judgement.findings if finding and len(finding.units) > 1]
        if not (cleared := [finding for finding in shared if unit not in self._to_blame(method, finding)]):
            return judgement
        kept = [(name, finding) for name, finding in judgement.findings if finding and finding not in cleared]
        return _worst_of(kept[0][0], [finding for _, finding in kept]) if kept else SILENT

    def _to_blame(self, method: Method, finding: Finding) -> Collection[str]:
        if (key := (method.name, id(finding.units))) not in self._blamed:
            odds = dict.fromkeys(finding.units, 0.0)
            if verdict_for(doubt_of(finding)) == "doubted":
                found = [self._of_all_units(part) for part in method.arguments["sources"] if not part.entry.by_unit]
                for name in odds:
                    own = (other for by_unit in found if isinstance(by_unit, dict) for other in by_unit.get(name, ()))
                    others = (
                        other for other in own if len(other.units) == 1 or verdict_for(doubt_of(other)) == "backed"
                    )
                    odds[name] = fitted_weights().log_odds(together(other.signals for other in others))
            self._blamed[key] = {
                name for name, own_odds in odds.items() if own_odds >= max(odds.values()) - MARGIN_OF_BLAME
            }
        return self._blamed[key]


def doubt_of(finding: Finding) -> float | None:
    """What a finding alone would make of a unit."""
    if finding.signals:
        return fitted_weights().doubt(finding.signals)
    return finding.doubt if finding.is_sure or finding.doubt is None else short_of_doubted(finding.doubt)


def signals_in(findings: Iterable[tuple[str, Finding | None]]) -> dict[str, float]:
    return together(finding.signals for _, finding in findings if finding)


def join(parts: Sequence[tuple[Method, Judgement]]) -> Judgement:
    """Signals add up by their fitted weights. That sum and each other check count as independent chances of an error.

    The models' opinions count as one more, averaged. They doubt a unit only if one of them is sure.
    """
    doubts: dict[str | None, list[float]] = defaultdict(list)
    findings: list[tuple[str, Finding | None]] = []
    has_sure_opinion = False
    for method, judgement in parts:
        if judgement.has_failed and method.entry.weighs_as != "own-doubt":
            return judgement
        if judgement.score is not None and not any(finding and finding.signals for _, finding in judgement.findings):
            unsure = [found.doubt or 0 for _, found in judgement.findings if found and not found.is_sure]
            is_opinion = method.entry.weighs_as != "check"
            doubts[method.entry.weighs_as].append(max([judgement.score, *(unsure if is_opinion else ())]))
            has_sure_opinion |= is_opinion and judgement.score >= DOUBTED_FROM
        findings += judgement.findings
    if signals := signals_in(findings):
        doubts["check"].append(fitted_weights().doubt(signals))
    if not (doubts["check"] or doubts["opinion"]):
        return Judgement(None, findings, parts[0][1].problem)
    of_models = with_own_doubt(fmean(doubts["opinion"]), doubts["own-doubt"]) if doubts["opinion"] else 0
    if not doubts["check"]:
        is_unsure = not has_sure_opinion and any(found and not found.is_sure for _, found in findings)
        return Judgement(_rounded(short_of_doubted(of_models) if is_unsure else of_models), findings)
    if not has_sure_opinion and of_models >= DOUBTED_FROM:
        of_models = 0
    chance_of_no_error = math.prod(1 - doubt for doubt in doubts["check"]) * (1 - OPINIONS_BESIDE_A_CHECK * of_models)
    return Judgement(_rounded(1 - chance_of_no_error), findings)


def _is_same_row(first: JsonValue, second: JsonValue) -> bool:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return first == second
    shared = first.keys() & second.keys()
    return 2 * sum(first[key] == second[key] for key in shared) >= max(1, len(shared))


def with_own_doubt(of_others: float, own: Sequence[float]) -> float:
    """`own` is empty where the answer came with no token probabilities."""
    return OWN_DOUBT_WEIGHT * fmean(own) + (1 - OWN_DOUBT_WEIGHT) * of_others if own else of_others


def settle(unit: Unit, method: str, judgements: dict[str, Judgement]) -> None:
    """Give a unit, which has its scores and its support, its verdict under `method` and the reasons."""
    main = judgements.get(method, SILENT)
    unit.verdict = _verdict(unit, method)
    for name, finding in sorted(
        main.findings, key=lambda found: -((doubt_of(found[1]) or 0) if found[1] else 1) * (unit.verdict == "doubted")
    ):
        if finding is None:
            verdict = unit.verdict if name == method else verdict_for(judgements[name].score)
            unit.reasons.append(Reason(source=name, text=_about_the_samples(unit, name), verdict=verdict))
            continue
        where: dict[str, Any] = {"page": finding.place.page, "box": finding.place.box} if finding.place else {}
        unit.reasons.append(Reason(source=name, text=finding.text, verdict=verdict_for(doubt_of(finding)), **where))
    if unit.verdict == "doubted":
        # Another reader's value is spelled as the user's data is, so it goes before what OCR or a sum gives.
        offers = [finding for _, finding in main.findings if finding and finding.suggestion is not None]
        offers.sort(key=lambda finding: not finding.signals.keys() & {"other-nearer", "row-read-by-other"})
        unit.suggestion = offers[0].suggestion if offers else None
    if not unit.reasons:
        unit.reasons.append(no_score_reason(method, main.problem))
    unit.reasons.sort(key=lambda reason: _VERDICT_ORDER.index(reason.verdict) * (-1 if unit.verdict == "backed" else 1))
    places = (finding.value_at for judged in judgements.values() for _, finding in judged.findings if finding)
    unit.source = next(filter(None, places), unit.source)


def no_score_reason(method: str, problem: str | None) -> Reason:
    return Reason(source=method, text=f"There is no {method} score: {problem}.", verdict="unchecked")


def score_of_answer(units: Sequence[Unit], method: str, *, gave_verdicts: bool = True) -> float | None:
    """That of the worst unit, kept in the band of the answer's verdict. An unchecked value ranks in the middle."""
    unscored = [unit for unit in units if unit.scores[method] is None]
    if len(unscored) == len(units) or any(method not in unit.unchecked_by for unit in unscored):
        return None
    scores = [score for unit in units if (score := unit.scores[method]) is not None]
    has_critical = any(unit.is_critical for unit in units)
    if gave_verdicts and verdict_for(max(scores)) == "unchecked" and verdict_of_answer(units) == "backed":
        return max([score for score in scores if score < BACKED_BELOW] or scores)
    return (
        max(*scores, UNCHECKED_SCORE)
        if any(unit.has_value and (unit.is_critical or not has_critical) for unit in unscored)
        else max(scores)
    )


def verdict_of_answer(units: Sequence[Unit]) -> Verdict:
    deciding = [unit for unit in units if unit.is_critical] or units
    verdicts = {unit.verdict for unit in deciding if unit.has_value or unit.verdict != "unchecked"}
    return (
        "doubted"
        if any(unit.verdict == "doubted" for unit in units)
        else "backed"
        if verdicts == {"backed"}
        else "unchecked"
    )


def reasons_of_answer(units: Sequence[Unit], method: str, part_kind: str | None) -> list[Reason]:
    """For an answer in parts: how many have each verdict, and what speaks against the most doubted."""
    if part_kind is None or not units:
        return [reason for unit in units for reason in unit.reasons]
    counts = {verdict: sum(unit.verdict == verdict for unit in units) for verdict in _VERDICT_ORDER}
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    summary = f"{len(units):,} {part_kind}{'s' if len(units) > 1 else ''}: {tally}."
    doubted = sorted((unit for unit in units if unit.verdict == "doubted"), key=lambda unit: -(unit.uncertainty or 0))
    return [Reason(source=method, text=summary, verdict=verdict_of_answer(units))] + [
        unit.reasons[0].model_copy(update={"text": f"{one_line(unit.name, 80)}: {unit.reasons[0].text}"})
        for unit in doubted[:MAX_REASONS_OF_AN_ANSWER]
    ]


def _verdict(unit: Unit, method: str) -> Verdict:
    """An estimator may be blind to the answer, or on a scale with no line, so there the samples' support counts."""
    entry = ESTIMATORS.resolve(method).entry if ESTIMATORS.knows(method) else None
    if unit.uncertainty is None or (entry and (entry.joins or entry.weighs_as)):
        return verdict_for(unit.uncertainty)
    doubts = [unit.uncertainty] if entry and entry.is_on_unit_scale else []
    return verdict_for(max(doubts + ([] if unit.support is None else [1 - unit.support]), default=None))


def _about_the_samples(unit: Unit, method: str) -> str:
    if unit.support is None:
        score = unit.scores.get(method, unit.uncertainty)
        return f"Its {method} score is {score:.2f}, where higher is less trustworthy."
    if not unit.rivals:
        return "Every sample agrees."
    rival = unit.rivals[0]
    return f"{unit.support:.0%} of the samples agree, and {rival.weight:.0%} say {quoted(rival.value)}."


def _worst_of(source: str, findings: Sequence[Finding]) -> Judgement:
    doubts = [doubt for finding in findings if not finding.signals and (doubt := doubt_of(finding)) is not None]
    if signals := together(finding.signals for finding in findings):
        doubts.append(fitted_weights().doubt(signals))
    named = [(source, finding) for finding in findings]
    if doubts:
        return Judgement(_rounded(max(doubts)), named)
    return Judgement(None, named, findings[0].text.rstrip(".")) if findings else SILENT


def _guarded(judge: Callable[[], Any]) -> Any:
    """What a method returns, or else the `Judgement` that says why it has no score."""
    try:
        return judge()
    except NoScore as reason:
        return Judgement(problem=str(reason).rstrip("."), has_failed=not isinstance(reason, Unchecked))
    except VseError:
        raise
    except Exception as error:  # A fault in a user's method must not cost the evidence that was just paid for.
        return Judgement(problem=f"the estimator raised {type(error).__name__}: {one_line(error)}", has_failed=True)


def _checked(returned: Any) -> Finding | float:
    if isinstance(returned, Finding):
        return returned
    if returned is None or not math.isfinite(returned):
        raise NoScore(f"the estimator returned {returned}")
    return float(returned)


def _rounded(score: float) -> float:
    """Rounding keeps equal scores equal, which ranking depends on. Adding 0.0 turns -0.0 into 0.0."""
    return round(score, 10) + 0.0
