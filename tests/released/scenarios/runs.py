"""The runs that are kept as samples: how each is made, and what reading it gives.

One recording of the reading holds for both a new run and the stored one.
"""

import contextlib
import csv
import json

from pyarrow import parquet

import vse
from tests.released.harness import sent

RUNS = {
    "short-text": "animals.csv MODEL HELPER --views 3 --methods se,avg-prob,consistency",
    "choices": "animals.csv MODEL --views 3 --limit 12 --choices cat,dog,bird",
    "own-choices": "options.csv MODEL --choices-column options --method vse-plus",
    "schema": "receipts.csv MODEL --views 3 --question 'Read the receipt.' --schema receipt.json --methods max-prob",
    "under-policy": "animals.csv --base-url URL --limit 4 --policy policies/answers.json",
    "judged": "animals.csv MODEL HELPER --views 2 --limit 4 --methods verbalized,selfcheck-prompt",
}
JUDGE = "--grading judge HELPER"
# Loose enough for a dozen labels, and strict enough that a policy fitted on the label files abstains on some answers.
GUARANTEE = "--max-error 0.4 --confidence 0.6"
OTHER_GUARANTEES = {"receipt-labels.csv": "--max-error 0.45 --confidence 0.6"}
LABELS = {"short-text": ["animal-labels.csv"], "schema": ["receipt-labels.csv", "field-labels.csv"]}
SUMMARY_COLUMNS = ("id", "field", "answer", "uncertainty", "percentile", "correct", "p_wrong", "abstain")


def run_command(name):
    return f"run {RUNS[name]} --out runs/{name}"


def make(sandbox, name):
    observed = {"dry run": sandbox.run(f"{run_command(name)} --dry-run").as_text()}
    observed["dry run as JSON"] = sandbox.run(f"{run_command(name)} --dry-run --json").as_json()
    observed["printed"] = sandbox.run(run_command(name)).as_text()
    observed["requests"] = sent.in_brief(sandbox.take_requests())
    if name == "judged":
        sandbox.run(f"eval runs/{name} {JUDGE}")
        observed["requests to the judge"] = sent.in_full(sandbox.take_requests())
    return observed


def read(sandbox, name):
    """All that can be done with a finished run. None of it may ask a model."""
    run = f"runs/{name}"
    graded = f"{run} {JUDGE}" if name == "judged" else run
    observed = {
        "opened": _opened(run),
        "export": _exported(sandbox, graded, every_form=name in LABELS or name == "choices"),
    }
    observed["sample"] = _summary(sandbox.run(f"export {graded} --sample 3").rows)
    if name == "schema":
        observed["export by field"] = _exported(sandbox, f"{run} --fields", every_form=True)
        observed["sample by field"] = _summary(sandbox.run(f"export {run} --fields --sample 2").rows)
    observed["eval"] = sandbox.run(f"eval {graded} --json").as_json()
    observed["eval printed"] = sandbox.run(f"eval {graded}").as_text()
    observed["calibrate"] = _calibrated(sandbox, run, f"{graded} {GUARANTEE}")
    for labels in LABELS.get(name, ()):
        by_field = "--fields" if labels == "field-labels.csv" else ""
        observed[labels] = {
            "export": _summary(sandbox.run(f"export {run} --labels {labels} {by_field}").rows),
            "eval": sandbox.run(f"eval {run} --labels {labels}").as_text(),
            "calibrate": _calibrated(
                sandbox, run, f"{run} --labels {labels} {OTHER_GUARANTEES.get(labels, GUARANTEE)}"
            ),
        }
    observed["resume"] = sandbox.run(f"{run_command(name)} --json").as_json()
    observed["rescore"] = _rescored(sandbox, name)
    observed["requests"] = sent.in_full(sandbox.take_requests())
    return observed


def _opened(path):
    run = vse.load_run(path)
    first = next(iter(run))
    item = {key: getattr(first, key) for key in ("id", "question", "images", "references", "choices", "extra")}
    return {"length": len(run), "methods": run.methods, "warnings": run.warnings, "first item": item}


def _exported(sandbox, arguments, every_form):
    rows = sandbox.run(f"export {arguments}").rows
    observed = {"summary": _summary(rows), "jsonl": _excerpt(rows)}
    if every_form:
        sandbox.run(f"export {arguments} --out rows.csv")
        with (sandbox.folder / "rows.csv").open(newline="", encoding="utf-8") as file:
            observed["csv"] = _excerpt([_unpacked(row) for row in csv.DictReader(file)])
        sandbox.run(f"export {arguments} --format parquet --out rows.table")
        table = parquet.read_table(sandbox.folder / "rows.table")
        observed["parquet"] = _excerpt([_unpacked(row) for row in table.to_pylist()])
        observed["parquet types"] = {field.name: str(field.type).partition("<")[0] for field in table.schema}
    return observed


def _summary(rows):
    return {column: [row[column] for row in rows] for column in SUMMARY_COLUMNS if column in rows[0]}


def _excerpt(rows):
    """The fourth row is a doubtful one, and the last has failed where any has."""
    whole = [rows[3], rows[-1]] if rows[-1]["error"] else [rows[3]]
    return {"count": len(rows), "columns_include": list(rows[0]), "rows": whole}


def _unpacked(row):
    """Cells that hold JSON are read, so that they too may gain keys, and their numbers get the tolerance."""
    unpacked = dict(row)
    for column, cell in row.items():
        if isinstance(cell, str) and cell.startswith(tuple("[{-0123456789")):
            with contextlib.suppress(ValueError):
                unpacked[column] = {"written as text": json.loads(cell)}
    return unpacked


def _calibrated(sandbox, run, arguments):
    outcome = sandbox.run(f"calibrate {arguments} --out fitted.json")
    if outcome.status != 0:
        return outcome.as_text()
    policy = json.loads((sandbox.folder / "fitted.json").read_text())
    policy["scope"].pop("settings")  # Asking under the stored policies covers these.
    policy.pop("format_version")
    decided = _summary(sandbox.run(f"export {run} --policy fitted.json").rows)
    return outcome.as_text() | {"policy": policy, "p_wrong": decided["p_wrong"], "abstain": decided["abstain"]}


def _rescored(sandbox, name):
    method = "vse-plus" if name == "own-choices" else "snne:views=perturbed"
    outcome = sandbox.run(f"score runs/{name} --method {method} --methods sequence-prob --linkage complete")
    run = vse.load_run(f"runs/{name}")
    scores = {method: [(row["scores"] or {}).get(method) for row in run.rows()] for method in run.methods}
    return outcome.as_text() | {"scores": scores, "uncertainty": [row["uncertainty"] for row in run.rows()]}
