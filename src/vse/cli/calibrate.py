"""`vse calibrate`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from vse.cli.messages import printable, warn
from vse.cli.options import (
    JUDGE_SETTINGS,
    Cutoff,
    Force,
    Grading,
    Json,
    Labels,
    Plugins,
    ScoreColumns,
    load_plugins,
    with_settings,
)
from vse.policy.policy import Policy
from vse.records.errors import InputError
from vse.runs.run import load_run


@with_settings(JUDGE_SETTINGS)
def calibrate(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    max_error: Annotated[float, typer.Option(help="The most that may be wrong, as a share of accepted answers.")],
    out: Annotated[Path, typer.Option(help="The policy file to write.")],
    confidence: Annotated[float, typer.Option(help="The probability with which the guarantee holds.")] = 0.9,
    method: Annotated[
        str | None, typer.Option(help="The score to use. By default the run's own or, with many labels, a combination.")
    ] = None,
    score_column: ScoreColumns = None,
    grading: Grading = None,
    cutoff: Cutoff = None,
    labels: Labels = None,
    force: Force = False,
    as_json: Json = False,
    plugins: Plugins = None,
    **judge: Any,
) -> None:
    if labels is not None and labels.resolve() == out.resolve():
        raise InputError(f"{out} holds your labels; write the policy elsewhere.")
    load_plugins(plugins)
    opened = load_run(run)
    policy = opened.calibrate(
        max_error,
        out=out,
        force=force,
        confidence=confidence,
        method=method,
        score_column=score_column,
        grading=grading,
        cutoff=cutoff,
        labels=labels,
        **judge,
    )
    for message in (*opened.warnings, *policy.calibration.warnings):
        warn(message)
    print(policy.model_dump_json() if as_json else printable(_summary(policy)))


def _summary(policy: Policy) -> str:
    seen, unit = policy.calibration, policy.scope.unit
    terms = [
        name if policy.weights == {name: 1} else f"{weight:+.3g} {name}" for name, weight in policy.weights.items()
    ]
    bound = "has a value" if policy.threshold is None else f"is at most {policy.threshold:.4g}"
    cost = f"up to {seen.model_calls} model calls"
    cost += f" and {seen.helper_calls} helper calls" * bool(seen.helper_calls) + " a question"
    cost += f", {seen.seconds:.3g} s in this run" if seen.seconds else ""
    facts = {
        "Guarantee": f"with {100 * policy.confidence:g}% confidence, at most {100 * policy.max_error:g}% of accepted "
        f"{unit} are wrong",
        "Accepts": f"{seen.coverage:.0%} of the {unit}: those where {' '.join(terms)} {bound}",
        "Labels": f"{seen.labels:,}; of the {seen.tested:,} under test, {seen.accepted:,} are accepted and "
        f"{seen.accepted_wrong:,} of those wrong",
        "Cost": cost,
    }
    return "\n".join(f"{label:<11}{fact}" for label, fact in facts.items())
