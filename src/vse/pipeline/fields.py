"""Score JSON answers field by field. Each method runs as it is, on evidence cut down to one field."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from pydantic import JsonValue

from vse.estimators.base import Method
from vse.meaning.clusters import Cluster
from vse.meaning.comparer import Comparer
from vse.pipeline.verdict import Verdict, valid_texts, weigh
from vse.records import Draws, FieldResult, Rival, Sample
from vse.structured.fields import Reading, path_name, paths_in, read_field
from vse.structured.schemas import MAX_LEAVES, Schema, parse_json
from vse.structured.tokens import FieldTokens

# Its verdicts are about whole answers, and cannot be told apart by field.
WHOLE_ANSWER_PROBES = ("support",)


def weigh_fields(
    draws: Mapping[str, Draws],
    methods: Sequence[Method],
    shown: str | None,
    schema: Schema,
    comparer_for: Callable[[str, Iterable[str]], Comparer],
) -> tuple[Verdict, dict[str, FieldResult]]:
    """The verdict on the whole answer, which is that on its worst field, and the result of each field."""
    in_json = sorted((name for name, each in draws.items() if each.constrained), key=lambda name: name != "answer")
    parsed = {text: parse_json(text) for name in in_json for text in valid_texts(draws, name)}
    answer, samples = valid_texts(draws, "answer"), valid_texts(draws, shown)
    paths = paths_in(list(parsed.values()), own=len(answer))
    if len(paths) > MAX_LEAVES:
        names = [method.name for method in methods]
        why = f"the samples have over {MAX_LEAVES:,} fields between them"
        return Verdict(dict.fromkeys(names), dict.fromkeys(names, why), [], None), {}
    tokens = FieldTokens(answer[0], draws["answer"].samples[0].tokens or ()) if answer else None
    usable = {probe: each for probe, each in draws.items() if probe not in WHOLE_ANSWER_PROBES}
    verdicts, fields = [], {}
    for path in paths or [()]:
        name = path_name(path)
        readings = {text: read_field(value, path, schema) for text, value in parsed.items()}
        # Only the answer keeps token statistics: two spellings of one value would be taken for two replies.
        own = (tokens.of(path) if path else slice(None)) if tokens else None
        narrowed = {
            probe: _narrowed(each, readings, own if probe == "answer" else None) for probe, each in usable.items()
        }
        comparer = comparer_for(name, (each.text for each in readings.values() if not each.is_prose))
        verdicts.append(verdict := weigh(name, narrowed, methods, shown, comparer))
        values = [readings[text].value for text in samples]
        if parsed:
            fields[name] = _result(verdict, methods[0].name, [readings[text].value for text in answer], values)
    return _of_the_whole(verdicts, len(samples)), fields


def _narrowed(draws: Draws, readings: Mapping[str, Reading], tokens: slice | None) -> Draws:
    def cut(sample: Sample) -> Sample:
        logprobs, entropies = (
            each[tokens] if each and tokens else None for each in (sample.logprobs, sample.entropies)
        )
        update = {"text": readings[sample.text].text, "logprobs": logprobs, "entropies": entropies, "tokens": None}
        return sample.model_copy(update=update)

    if not draws.constrained:
        return draws
    return draws.model_copy(update={"samples": [cut(each) if each.valid else each for each in draws.samples]})


def _result(verdict: Verdict, method: str, answered: list[JsonValue], values: list[JsonValue]) -> FieldResult:
    """With no answer under test, the value is the one that most samples give."""
    agreeing = verdict.agreeing
    if not answered and verdict.clusters:
        answered, agreeing = [values[verdict.clusters[0].prototype]], verdict.clusters[0].members
    return FieldResult(
        value=answered[0] if answered else None,
        uncertainty=verdict.scores[method],
        support=None if agreeing is None else len(agreeing) / len(values),
        rivals=[
            Rival(value=values[cluster.prototype], weight=len(cluster.members) / len(values))
            for cluster in verdict.clusters
            if cluster.members != agreeing
        ],
        scores=verdict.scores,
    )


def _of_the_whole(verdicts: Sequence[Verdict], samples: int) -> Verdict:
    """Two samples mean the same when all of their fields do."""
    reasons = {name: why for verdict in verdicts for name, why in verdict.reasons.items()}
    scores = {
        name: None if name in reasons else max(verdict.scores[name] or 0.0 for verdict in verdicts)
        for name in verdicts[0].scores
    }
    labels = [{member: each.prototype for each in verdict.clusters for member in each.members} for verdict in verdicts]
    groups: dict[tuple[int, ...], list[int]] = {}
    for place in range(samples):
        groups.setdefault(tuple(label[place] for label in labels), []).append(place)
    clusters = [Cluster(members, members[0]) for members in sorted(groups.values(), key=len, reverse=True)]
    if verdicts[0].agreeing is None:
        return Verdict(scores, reasons, clusters, None)
    agreeing = set.intersection(*(set(verdict.agreeing or ()) for verdict in verdicts))
    return Verdict(scores, reasons, clusters, sorted(agreeing))
