"""From an item's evidence to its assessment. No vision model is involved."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from vse.errors import one_line
from vse.estimators.base import Method, probes_of
from vse.meaning.comparer import Comparer
from vse.meaning.judges import Judge, judge_name
from vse.pipeline.case import Case
from vse.pipeline.fields import weigh_fields
from vse.pipeline.verdict import valid_texts, weigh
from vse.records import Assessment, Draws, Meaning, Notice, Usage
from vse.settings import Settings
from vse.structured.schemas import parse_json

# The probes whose samples are answers to the question, and so can be shown as meanings.
ANSWER_SETS = ("perturbed", "clean", "three-views", "reworded", "reworded-blurred")


def assess(case: Case, methods: Sequence[Method], settings: Settings, judge: Callable[[], Judge]) -> Assessment:
    """Score the case under each method, the reported one first, and update its cache of comparisons."""
    comparers: dict[str, Comparer] = {}

    def comparer_for(field: str | None, literals: Iterable[str]) -> Comparer:
        key = judge_name(settings) if field is None else f"{judge_name(settings)}|{field}"
        question = case.question if field in (None, "$") else f"What is the {field}?"
        comparers[key] = Comparer(question, settings, judge, case.comparisons.get(key), literals)
        return comparers[key]

    shown = shown_probe(methods)
    fields = None
    if settings.schema is None:
        verdict = weigh(case.question, case.evidence, methods, shown, comparer_for(None, settings.choices or ()))
    else:
        verdict, fields = weigh_fields(case.evidence, methods, shown, settings.schema, comparer_for)
    case.comparisons.update({key: cache for key, each in comparers.items() if (cache := each.cache()).pairs})

    samples = valid_texts(case.evidence, shown)
    answer = next(iter(valid_texts(case.evidence, "answer")), None)
    support = None if verdict.agreeing is None else len(verdict.agreeing) / len(samples)
    meanings = [
        Meaning(
            text=samples[cluster.prototype],
            weight=len(cluster.members) / len(samples),
            members=[samples[member] for member in cluster.members],
        )
        for cluster in verdict.clusters
    ]
    used = {name: case.evidence[name] for name in probes_of(*methods) if name in case.evidence}
    warnings = [*_answer_warnings(answer, meanings, support), *_evidence_warnings(used, shown)]
    warnings += _score_warnings(verdict.reasons, shortened=any(each.shortened for each in comparers.values()))
    return Assessment(
        answer=answer,
        method=methods[0].name,
        uncertainty=verdict.scores[methods[0].name],
        answer_support=support,
        scores=verdict.scores,
        meanings=meanings,
        samples=samples,
        samples_valid=len(samples),
        views_used=_views_in(used),
        seconds=0,
        warnings=warnings,
        usage=Usage.total(draws.usage for draws in used.values()),
        probabilities=_probabilities(case.evidence.get(shown or "answer"), settings.choices),
        parsed=None if fields is None or answer is None else parse_json(answer),
        fields=fields,
    )


def shown_probe(methods: Sequence[Method]) -> str | None:
    return next((need for method in methods for need in method.needs if need in ANSWER_SETS), None)


def _views_in(used: dict[str, Draws]) -> int:
    by_kind: dict[str, int] = {}
    for name, draws in used.items():
        by_kind[draws.perturbation or name] = max(draws.views, by_kind.get(draws.perturbation or name, 0))
    return sum(by_kind.values())


def _probabilities(draws: Draws | None, choices: list[str] | None) -> dict[str, float] | None:
    """A sample that does not know its view's probabilities counts for its own choice alone."""
    if not choices or draws is None:
        return None
    parts = [each.probabilities or {each.text: 1} for each in draws.samples if each.valid]
    if 2 * len(parts) < len(draws.samples) or not parts:
        return None
    return {choice: round(sum(part.get(choice, 0) for part in parts) / len(parts), 8) for choice in choices}


def _score_warnings(reasons: dict[str, str], *, shortened: bool) -> Iterator[Notice]:
    for why in dict.fromkeys(reasons.values()):
        names = [name for name, its_own in reasons.items() if its_own == why]
        yield Notice(code="no-score", message=f"No {', '.join(names)}: {why}.")
    if shortened:
        message = "The question or the answers were too long for the distance model, and were truncated for it."
        yield Notice(code="comparison-truncated", message=message)


def _answer_warnings(answer: str | None, meanings: list[Meaning], support: float | None) -> Iterator[Notice]:
    if support is not None and support < meanings[0].weight:
        yield Notice(
            code="answer-not-majority",
            message=f"The answer {one_line(answer, 60)!r} has the support of {support:.0%} of the samples, while "
            f"{meanings[0].weight:.0%} say {one_line(meanings[0].text, 60)!r}. The vse score does not see this.",
        )


def _evidence_warnings(used: dict[str, Draws], shown: str | None) -> Iterator[Notice]:
    answers = [each for name, draws in used.items() if name in ("answer", *ANSWER_SETS) for each in draws.samples]
    if cut := sum(sample.status == "truncated" for sample in answers):
        yield Notice(code="truncated", message=f"{cut} of {len(answers)} replies hit the limit; raise --max-tokens.")
    for name, draws in used.items():
        problems = [sample.problem or sample.status for sample in draws.samples if not sample.valid]
        if problems and len(problems) * 2 <= len(draws.samples):  # With more, the missing score says it.
            kind = "samples" if name == shown else f"samples of the probe {name}"
            message = f"{len(problems)} of {len(draws.samples)} {kind} are left out: {problems[0].rstrip('.')}."
            yield Notice(code="invalid-samples", message=message)
    yield from {notice.message: notice for draws in used.values() for notice in draws.notices}.values()
