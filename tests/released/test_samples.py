"""What each release stored opens whole, and can be worked on with no request to a model."""

import json

import pytest

import vse
from tests.released import SAMPLES
from tests.support.fakes import read_rows
from vse.policy.policy import as_policy

RECEIPTS = "--question 'Read the receipt.' --schema receipt.json"
COMMANDS = {
    "format-1/runs/short-text": "animals.csv MODEL HELPER --views 3 --methods se,avg-prob,consistency",
    "format-1/runs/choices": "animals.csv MODEL --views 3 --limit 12 --choices cat,dog,bird",
    "format-1/runs/own-choices": "options.csv MODEL --choices-column options --method vse-plus",
    "format-1/runs/schema": f"receipts.csv MODEL --views 3 {RECEIPTS} --methods max-prob",
    "format-1/runs/under-policy": "animals.csv --base-url URL --limit 4 --policy policies/answers.json",
    "format-1/runs/judged": "animals.csv MODEL HELPER --views 2 --limit 4 --methods verbalized,selfcheck-prompt",
    "format-2/runs/witness": "animals.csv MODEL WITNESS",
    "format-2/runs/cascade": "animals.csv MODEL --cascade --limit 6",
    "format-2/runs/given-fields": f"given.csv MODEL --answer-column said {RECEIPTS}",
    "format-2/runs/on-page": f"invoices.csv --answer-column said {RECEIPTS} --ocr --method on-page",
    "format-2/runs/under-policy": "animals.csv MODEL WITNESS --limit 4 --policy policies/witness.json",
    "format-3/runs/witness": "animals.csv MODEL WITNESS",
    "format-3/runs/under-policy": "animals.csv MODEL WITNESS --limit 4 --policy policies/witness.json",
    "format-3/runs/audited": f"invoices.csv --answer-column said {RECEIPTS}",
}


def each_sample(pattern):
    names = sorted(path.relative_to(SAMPLES).as_posix() for path in SAMPLES.glob(pattern))
    return pytest.mark.parametrize("sample", names)


def unpacked(sandbox, sample):
    version, _, path = sample.partition("/")
    sandbox.unpack(version)
    return sandbox.folder / path


def assert_holds(opened, stored):
    """All that is stored is there. Keys may have been added."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(opened[key], value)
    elif isinstance(stored, list):
        for mine, theirs in zip(opened, stored, strict=True):
            assert_holds(mine, theirs)
    else:
        assert opened == stored


@each_sample("*/runs/*")
def test_a_run_opens_whole(sandbox, sample):
    folder = unpacked(sandbox, sample)
    stored = {item["id"]: item for item in read_rows(folder / "items.jsonl")}
    for record in sorted(read_rows(folder / "records.jsonl"), key=lambda record: record["revision"]):
        stored[record["id"]] |= {key: record[key] for key in ("result", "error", "evidence") if key in record}
    for record in stored.values():  # Printed text is no longer a sample.
        if printed := record.get("evidence", {}).get("printed-text", {}).pop("samples", None):
            record["evidence"]["printed-text"]["observed"] = {"lines": printed[0]["lines"]}
    run = vse.load_run(folder)
    opened = [{"format_version": stored[item.id]["format_version"]} | item.model_dump(mode="json") for item in run]
    assert_holds(opened, list(stored.values()))
    assert_holds(run.settings, json.loads((folder / "run.json").read_text())["settings"])


@each_sample("*/runs/*")
def test_a_run_is_exported_reported_and_scored_again(sandbox, sample):
    folder = unpacked(sandbox, sample)
    ids = [item["id"] for item in read_rows(folder / "items.jsonl")]
    before = sandbox.run(f"export {folder}").rows
    assert [row["id"] for row in before] == ids
    assert f"shows {len(ids)} of {len(ids)} items" in sandbox.run(f"report {folder} --out report.html").err
    assert sandbox.run(f"score {folder}").status in (0, 3)
    after = sandbox.run(f"export {folder}").rows
    # on-page has no score for an answer with a field that it cannot look for.
    is_scored = [
        [row["uncertainty"] is not None or row["method"] == "on-page" for row in rows] for rows in (before, after)
    ]
    assert is_scored[0] == is_scored[1]
    assert sandbox.server.bodies == []


@pytest.mark.parametrize("sample", COMMANDS)
def test_a_finished_run_resumes_with_no_request_and_keeps_its_method(sandbox, sample):
    folder = unpacked(sandbox, sample)
    method = vse.load_run(folder).settings["method"]
    assert sandbox.run(f"run {COMMANDS[sample]} --out {folder} --json").rows[0]["worked_on"] == 0
    assert (sandbox.server.bodies, vse.load_run(folder).settings["method"]) == ([], method)


@pytest.mark.parametrize("sample", ["format-1/runs/short-text", "format-2/runs/witness"])
def test_a_run_that_was_cut_short_is_finished(sandbox, sample):
    folder = unpacked(sandbox, sample)
    lost, *kept = (folder / "records.jsonl").read_text().splitlines(keepends=True)
    (folder / "records.jsonl").write_text("".join(kept) + lost[:50])
    assert sandbox.run(f"run {COMMANDS[sample]} --out {folder} --json").rows[0]["worked_on"] == 1
    assert next(iter(vse.load_run(folder))).result.uncertainty is not None


@each_sample("*/policies/*")
def test_a_policy_opens_whole(sample):
    assert_holds(as_policy(SAMPLES / sample).model_dump(mode="json"), json.loads((SAMPLES / sample).read_text()))


@each_sample("*/runs/*/verdicts.jsonl")
def test_a_judges_grades_are_not_paid_for_again(sandbox, sample):
    verdicts = unpacked(sandbox, sample)
    helper = "" if "local-model" in sample else "HELPER"
    rows = sandbox.run(f"export {verdicts.parent} --grading judge {helper}").rows
    assert {row["correct"] for row in rows} - {None} == {row["correct"] for row in read_rows(verdicts)}
    assert sandbox.server.bodies == []


@each_sample("*/studies/ablation")
def test_a_study_resumes_with_no_request(sandbox, sample):
    folder = unpacked(sandbox, sample)
    stored = json.loads((folder / "ablation.json").read_text())
    (found,) = sandbox.run(f"analyze ablation animals.csv --out {folder} MODEL --views 3 --limit 4 --json").rows
    assert_holds(found, stored | {"warnings": found["warnings"]})
    assert sandbox.server.bodies == []


@pytest.mark.parametrize(
    ("file", "run", "labelled"),
    [
        ("sample.csv", "witness", 6),
        ("tasks.json", "witness", 3),
        ("report.jsonl", "witness", 4),
        ("fields.csv", "given-fields", 3),
        ("fields.xlsx", "given-fields", 3),
    ],
)
def test_every_label_in_a_file_is_taken(sandbox, file, run, labelled):
    sandbox.unpack("format-2")
    printed = sandbox.run(f"export runs/{run} --labels labels/{file}")
    assert (sum(row["correct"] is not None for row in printed.rows), printed.err) == (labelled, "")


def test_labels_corrections_and_a_certificate_still_hold(sandbox):
    run = vse.load_run(unpacked(sandbox, "format-3/runs/audited"))
    assert [row["answer"] for row in run.corrected()] == [
        {"shop": "Oak Stores", "total": 10.5, "goods": ["tea"]},
        {"shop": "Oak Stores", "total": 10.5, "goods": []},
    ]
    certificate = run.audit(0.5)
    assert (certificate.number, certificate.accepted, certificate.labels_used, certificate.labels_wrong) == (1, 5, 4, 1)
