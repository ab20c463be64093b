"""Run the methods on a unit, and join the sources' findings into its score, its verdict and its reasons."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from vse.records.errors import VseError, one_line
from vse.records.units import UNCHECKED_SCORE, Finding, Reason, Unit, Verdict, verdict_for
from vse.sources.base.estimators import ESTIMATORS, Method
from vse.sources.base.evidence import Answer, Evidence, NoScore, Unchecked, quoted

# Both were chosen on the tuning splits.
OWN_DOUBT_WEIGHT = 1 / 3
OPINIONS_BESIDE_A_CHECK = 0.7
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

    def judgements(self, unit: str, methods: Iterable[Method]) -> dict[str, Judgement]:
        """By the name of each method, and of each source that one joins."""
        evidence, made = self.answer.evidence(unit), dict[str, Judgement]()

        def judged(method: Method) -> Judgement:
            if method.name not in made:
                if method.entry.joins:
                    made[method.name] = join([(part, judged(part)) for part in method.arguments["sources"]])
                else:
                    made[method.name] = self._alone(method, unit, evidence)
            return made[method.name]

        for method in methods:
            judged(method)
        return made

    def _alone(self, method: Method, unit: str, evidence: Evidence) -> Judgement:
        if method.entry.by_unit:
            returned = _guarded(lambda: _checked(method(evidence)))
            if isinstance(returned, float):
                return Judgement(_rounded(returned), [(method.name, None)])
            return returned if isinstance(returned, Judgement) else _worst_of(method.name, [returned])
        if method.name not in self._by_source:
            self._by_source[method.name] = _guarded(lambda: self._findings_by_unit(method))
        found = self._by_source[method.name]
        return found if isinstance(found, Judgement) else _worst_of(method.name, found.get(unit, []))

    def _findings_by_unit(self, method: Method) -> dict[str, list[Finding]]:
        by_unit = defaultdict(list)
        for finding in method(self.answer) or ():
            if not finding.units or not self.answer.values.keys() >= set(finding.units):
                raise NoScore(f"a finding of {method.name} must name units of the answer, not {finding.units}")
            for name in finding.units:
                is_first = name == finding.units[0]
                by_unit[name].append(finding if is_first else finding.model_copy(update={"suggestion": None}))
        return by_unit


def join(parts: Sequence[tuple[Method, Judgement]]) -> Judgement:
    """Checks count in full, as independent chances of an error. The models' opinions count as one more, averaged."""
    doubts: dict[str | None, list[float]] = defaultdict(list)
    findings: list[tuple[str, Finding | None]] = []
    for method, judgement in parts:
        if judgement.has_failed and method.entry.weighs_as != "own-doubt":
            return judgement
        if judgement.score is not None:
            doubts[method.entry.weighs_as].append(judgement.score)
        findings += judgement.findings
    if not (doubts["check"] or doubts["opinion"]):
        return Judgement(None, findings, parts[0][1].problem)
    of_models = with_own_doubt(fmean(doubts["opinion"]), doubts["own-doubt"]) if doubts["opinion"] else 0
    if not doubts["check"]:
        return Judgement(_rounded(of_models), findings)
    chance_of_no_error = math.prod(1 - doubt for doubt in doubts["check"]) * (1 - OPINIONS_BESIDE_A_CHECK * of_models)
    return Judgement(_rounded(1 - chance_of_no_error), findings)


def with_own_doubt(of_others: float, own: Sequence[float]) -> float:
    """`own` is empty where the answer came with no token probabilities."""
    return OWN_DOUBT_WEIGHT * fmean(own) + (1 - OWN_DOUBT_WEIGHT) * of_others if own else of_others


def settle(unit: Unit, method: str, judgements: dict[str, Judgement]) -> None:
    """Give a unit, which has its scores and its support, its verdict under `method` and the reasons."""
    main = judgements.get(method, SILENT)
    unit.verdict = _verdict(unit, method)
    for name, finding in main.findings:
        if finding is None:
            verdict = unit.verdict if name == method else verdict_for(judgements[name].score)
            unit.reasons.append(Reason(source=name, text=_about_the_samples(unit, name), verdict=verdict))
            continue
        where: dict[str, Any] = {"page": finding.place.page, "box": finding.place.box} if finding.place else {}
        unit.reasons.append(Reason(source=name, text=finding.text, verdict=verdict_for(finding.doubt), **where))
        if unit.suggestion is None and unit.verdict == verdict_for(finding.doubt) == "doubted":
            unit.suggestion = finding.suggestion
    if not unit.reasons:
        unit.reasons.append(no_score_reason(method, main.problem))
    unit.reasons.sort(key=lambda reason: _VERDICT_ORDER.index(reason.verdict))
    places = (finding.value_at for judged in judgements.values() for _, finding in judged.findings if finding)
    unit.source = next(filter(None, places), unit.source)


def no_score_reason(method: str, problem: str | None) -> Reason:
    return Reason(source=method, text=f"There is no {method} score: {problem}.", verdict="unchecked")


def score_of_answer(units: Sequence[Unit], method: str) -> float | None:
    """That of the worst unit. A value that was not checked counts as between the sound and the doubtful."""
    unscored = [unit for unit in units if unit.scores[method] is None]
    if len(unscored) == len(units) or any(method not in unit.unchecked_by for unit in unscored):
        return None
    scores = [score for unit in units if (score := unit.scores[method]) is not None]
    return max(*scores, UNCHECKED_SCORE) if any(unit.has_value for unit in unscored) else max(scores)


def verdict_of_answer(units: Sequence[Unit]) -> Verdict:
    verdicts = {unit.verdict for unit in units if unit.has_value or unit.verdict != "unchecked"}
    return "doubted" if "doubted" in verdicts else "backed" if verdicts == {"backed"} else "unchecked"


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
    doubts = [finding.doubt for finding in findings if finding.doubt is not None]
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
