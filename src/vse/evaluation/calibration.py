"""Fit a policy to a graded run."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from vse.answers.base.units import kind_of_part
from vse.answers.selection import own_format, read_settings
from vse.config.groups import HELPER, VISION
from vse.evaluation.grades import Grades
from vse.evaluation.run_grades import grades_of
from vse.pipeline.given import batch_of
from vse.policy.fitting import IMAGES_TO_COMBINE, IMAGES_TO_WEIGH, advice_without_threshold, choose
from vse.policy.labels import LabelledUnit, randomly_labelled
from vse.policy.policy import POLICY_FORMAT_VERSION, Calibration, FittedModel, Policy, Scope, unsupported_units
from vse.policy.scope import binding_settings, kind_of
from vse.records.errors import InputError, VseError, one_line
from vse.sources.base.estimators import ESTIMATORS, bind, probes_of
from vse.sources.base.probes import most_calls
from vse.sources.batch import LEAST_ITEMS
from vse.store.contents import RunContents, random_order

SHARE_FOR_THE_BATCH = 0.2


def calibrate_run(
    run: RunContents, max_error: float, confidence: float, method: str | None, grading: Mapping[str, Any]
) -> Policy:
    for name, share in (("--max-error", max_error), ("--confidence", confidence)):
        if not 0 < share < 1:
            raise InputError(f"{name} is a share above 0 and below 1, such as 0.1 for 10%; not {share:g}.")
    run.check_one_scale()
    methods, grades = _candidates(run, method), grades_of(run, **grading, random_only=True)
    if grades.misplaced_labels:
        raise InputError(f"{grades.misplaced_labels}. A guarantee needs labels of this run's own answers.")
    batch, grades = _batch_outside_the_test(run, grades)
    run = run.in_batch(batch)
    units = [unit for key in random_order(run.results) for unit in _units_of(run, key, grades)]
    if all(unit.wrong is None for unit in units):
        lack = "labels are no random sample, since a review or an audit chose them" if len(run.labels) else None
        start = f"The run's {lack}" if lack and not any(grading.values()) else "The run has no labels"
        advice = "Use vse review --random, or draw a sample with vse export --sample N and give it as --labels."
        raise InputError(f"{start}. {advice}")
    kinds = {kind_of_part(unit.name) for unit in units if unit.name and unit.wrong is not None}
    covered = [unit for unit in units if not unit.name or kind_of_part(unit.name) in kinds]
    reported = next(iter(run.results.values())).method
    covered, warnings = randomly_labelled(covered, list(dict.fromkeys([reported, *methods])), run.answer_format.plural)
    if unlabelled := {kind_of_part(unit.name) for unit in units if unit.name} - kinds:
        names = one_line(", ".join(sorted(unlabelled)), 200)
        warnings.append(
            f"These {run.answer_format.plural} have no labels, so the policy will always abstain on them: {names}."
        )

    settings = read_settings({}, run.manifest.settings)
    has_unproven_scores = len(methods) > 1 and bool(settings.witnesses or run.score_columns)
    fit = choose(covered, methods, max_error, confidence, IMAGES_TO_WEIGH if has_unproven_scores else IMAGES_TO_COMBINE)
    labels = sum(unit.wrong is not None for unit in covered)
    if has_unproven_scores and len({unit.image for unit in covered if unit.wrong is not None}) < IMAGES_TO_WEIGH:
        warnings.append(
            f"Learning the weights of witnesses or of your own scores takes labels for {IMAGES_TO_WEIGH} images, so "
            f"the policy uses {methods[0]} as it is. --method names another score."
        )
    if fit.threshold is None:
        raise VseError(advice_without_threshold(fit.trial, labels, max_error, confidence))
    accepted = fit.trial.scores <= fit.threshold
    columns = [name for name in fit.weights if name in run.score_columns]
    probes = probes_of(*(bind(ESTIMATORS.resolve(name), settings) for name in fit.weights if name not in columns))
    calls = most_calls(probes, settings)
    scope = _scope(run, calls.keys(), sorted(kinds) if grades.parts else None, columns)
    scope.settings["batch"] = batch
    return Policy(
        format_version=POLICY_FORMAT_VERSION,
        max_error=max_error,
        confidence=confidence,
        weights=fit.weights,
        threshold=None if math.isinf(fit.threshold) else fit.threshold,
        curve=fit.curve(),
        scope=scope,
        rules_version=run.rules_version,
        calibration=Calibration(
            grading=grades.description,
            labels=labels,
            tested=len(accepted),
            accepted=int(accepted.sum()),
            accepted_wrong=int(fit.trial.wrong[accepted].sum()),
            answers=len(units),
            coverage=round(fit.coverage(covered) * len(covered) / len(units), 6),
            model_calls=calls.total() - calls[HELPER],
            helper_calls=calls[HELPER],
            seconds=_seconds_for(run, probes),
            warnings=[*grades.warnings, *warnings],
        ),
    )


def _batch_outside_the_test(run: RunContents, grades: Grades) -> tuple[dict[str, Any], Grades]:
    """The profile for the policy to freeze, and the grades that are left to test on.

    It is learnt on items with no label, so that a tested item stands to it as a future one will. Where those are too
    few and labels many, the last labelled items of the random order are given up for it.
    """
    if not run.manifest.settings.get("batch"):
        return {}, grades
    order = random_order(run.results)
    labelled = list(dict.fromkeys(run.image_of(key) for key in order if key in grades.scores))
    lacking = LEAST_ITEMS - (len(set(map(run.image_of, order))) - len(labelled))
    tested = set(
        labelled[: len(labelled) - lacking] if 0 < lacking <= SHARE_FOR_THE_BATCH * len(labelled) else labelled
    )
    outside = [run.by_id[key] for key in order if run.image_of(key) not in tested]
    batch = batch_of(([item.answer, *item.others.values()] for item in outside), run.answer_format)
    scores = {key: score for key, score in grades.scores.items() if run.image_of(key) in tested}
    parts = {key: own for key, own in grades.parts.items() if key in scores}
    return {field: profile.model_dump() for field, profile in batch.items()}, replace(
        grades, scores=scores, parts=parts
    )


def _candidates(run: RunContents, method: str | None) -> list[str]:
    """The method that the user named; or else the reported one, which serves where labels are few, and the others."""
    if not run.results:
        raise InputError("The run has no answered item yet.")
    scored = list(dict.fromkeys([run.reported_method, *run.methods]))
    if method is None:
        return scored
    if (name := method if method in scored else ESTIMATORS.resolve(method).name) not in scored:
        raise InputError(f"The run has no score {name}. It has: {', '.join(scored)}.")
    return [name]


def _units_of(run: RunContents, item_id: str, grades: Grades) -> Iterator[LabelledUnit]:
    unsupported = unsupported_units(run.results[item_id])
    for name, scores in run.scores_by_unit(item_id, in_parts=bool(grades.parts)).items():
        correct = grades.is_correct(item_id, name)
        wrong = None if correct is None else not correct
        yield LabelledUnit(item_id, run.image_of(item_id), scores, wrong, name, name in unsupported)


def _scope(run: RunContents, roles: Collection[str], kinds: list[str] | None, columns: list[str]) -> Scope:
    questions = {item.question.strip() for item in run.items} - {""}
    card = run.manifest.models[VISION][-1] if VISION in run.manifest.models else None
    settings = binding_settings(run.manifest.settings, roles) | ({} if card else {"model": None})
    others = {role: cards[-1] for role, cards in run.manifest.models.items() if role in (settings.get("roles") or ())}
    return Scope(
        settings=settings,
        kind=kind_of(card) if card else "reader",
        revision=card.revision if card else None,
        question=questions.pop() if len(questions) == 1 else None,
        own_choices=sorted({bool(own_format(item)) for item in run.items}),
        fields=kinds,
        roles={role: FittedModel(kind=kind_of(other), revision=other.revision) for role, other in others.items()},
        score_columns=columns,
    )


def _seconds_for(run: RunContents, probes: Collection[str]) -> float | None:
    """The mean for an item, unless the run did other work than these probes."""
    records = [run.index[key].summary for key in run.results]
    if any(set(record.probes) != set(probes) for record in records):
        return None
    return round(fmean(record.seconds for record in records), 3)
