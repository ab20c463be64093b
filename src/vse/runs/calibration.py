"""Fit a policy to a graded run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from vse.decision.fitting import choose, what_would_do
from vse.decision.labels import Answer, randomly_labelled
from vse.decision.policy import Calibration, Policy, Scope, path_kind
from vse.decision.scope import binding_settings, kind_of
from vse.errors import InputError, VseError, one_line
from vse.estimators.base import listed_methods, most_calls, probes_of
from vse.evaluation.grading import Grades
from vse.records import Item
from vse.runs.formats import Manifest, RecordSummary
from vse.runs.policies import own_fields
from vse.runs.sample import random_order
from vse.settings import make_settings


def fit_policy(
    manifest: Manifest,
    items: Sequence[Item],
    records: Mapping[str, RecordSummary],
    grades: Grades,
    methods: Sequence[str],
    max_error: float,
    confidence: float,
) -> Policy:
    """`records` are those of the answered items, by id. The first of `methods` serves where labels are few."""
    answers = [answer for key in random_order(records) for answer in _answers_in(records[key], grades)]
    if all(each.wrong is None for each in answers):
        raise InputError("The run has no labels. Draw a sample with vse export --sample N, and give it as --labels.")
    kinds = {path_kind(each.field) for each in answers if each.field and each.wrong is not None}
    unlabelled = {path_kind(each.field) for each in answers if each.field} - kinds
    covered = [each for each in answers if not each.field or path_kind(each.field) in kinds]
    reported = [each.result.method for each in records.values() if each.result][:1]
    covered, warnings = randomly_labelled(covered, list(dict.fromkeys([*reported, *methods])))
    if unlabelled:
        names = one_line(", ".join(sorted(unlabelled)), 200)
        warnings.append(f"These fields have no labels, so the policy will always abstain on them: {names}.")

    found, labels = choose(covered, methods, max_error, confidence), sum(each.wrong is not None for each in covered)
    if found.threshold is None:
        raise VseError(what_would_do(found.trial, labels, max_error, confidence))
    accepted = found.trial.scores <= found.threshold
    probes = probes_of(*listed_methods(list(found.weights)))
    calls = most_calls(probes, make_settings({}, manifest.settings))
    did_no_more = all(set(each.probes) == set(probes) for each in records.values())
    questions, card = {item.question.strip() for item in items} - {""}, manifest.models["vision"][-1]
    return Policy(
        format_version=1,
        max_error=max_error,
        confidence=confidence,
        weights=found.weights,
        threshold=None if math.isinf(found.threshold) else found.threshold,
        curve=found.curve(),
        scope=Scope(
            settings=binding_settings(manifest.settings, has_helper=calls["helper"] > 0),
            kind=kind_of(card),
            revision=card.revision,
            question=questions.pop() if len(questions) == 1 else None,
            own_choices=sorted({bool(item.choices) for item in items}),
            fields=sorted(kinds) if grades.fields else None,
        ),
        calibration=Calibration(
            grading=grades.description,
            labels=labels,
            tested=len(accepted),
            accepted=int(accepted.sum()),
            accepted_wrong=int(found.trial.wrong[accepted].sum()),
            answers=len(answers),
            coverage=round(found.coverage(covered) * len(covered) / len(answers), 6),
            model_calls=calls["vision"],
            helper_calls=calls["helper"],
            seconds=round(fmean(each.seconds for each in records.values()), 3) if did_no_more else None,
            warnings=[*grades.warnings, *warnings],
        ),
    )


def _answers_in(record: RecordSummary, grades: Grades) -> Iterator[Answer]:
    image = record.image_digest or record.id
    if grades.fields:
        graded = grades.fields.get(record.id, {})
        for name, scores in own_fields(record).items():
            yield Answer(record.id, image, scores, not graded[name].correct if name in graded else None, name)
    elif record.result is not None:
        correct = grades.is_correct(record.id)
        yield Answer(record.id, image, record.result.scores, None if correct is None else not correct)
