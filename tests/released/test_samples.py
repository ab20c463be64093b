"""Runs and a study that the release wrote still work, and today's code writes runs that hold the same."""

import json

import pytest

import vse
from tests.released.harness import sent
from tests.released.harness.comparing import assert_kept
from tests.released.harness.recordings import read_recording, steady
from tests.released.harness.sandbox import SAMPLES
from tests.released.scenarios import runs, studies

each_run = pytest.mark.parametrize("name", runs.RUNS)


@pytest.fixture(autouse=True)
def policies(sandbox):
    sandbox.unpack("policies")


def stored_lines(path):
    return [json.loads(line) for line in (SAMPLES / path).read_text(encoding="utf-8").splitlines()]


def assert_holds_all_of_the_sample(sandbox, path, *, is_gathered_anew=False):
    """Against the sample's own JSON, so that nothing in it can be dropped in silence."""
    stored = {item["id"]: item for item in stored_lines(f"{path}/items.jsonl")}
    for record in sorted(stored_lines(f"{path}/records.jsonl"), key=lambda record: record["revision"]):
        stored[record["id"]] |= {key: record[key] for key in ("result", "error", "evidence") if key in record}
    for item in stored.values():
        del item["format_version"]
        # A record holds no decision: the run's policy makes it on reading.
        for decision in ("p_wrong", "abstain"):
            item.get("result", {}).pop(decision, None)
        # The release counted the tokens of the JSON object around a choice as the choice's own.
        for draws in item.get("evidence", {}).values() if is_gathered_anew and "choices" in path else ():
            for sample in draws["samples"]:
                for key in ("logprobs", "entropies", "tokens"):
                    sample.pop(key, None)
    run = vse.load_run(path)
    opened = [{key: getattr(item, key) for key in stored[item.id]} for item in run]
    assert_kept(steady(list(stored.values()), sandbox.folder), steady(opened, sandbox.folder))
    assert_kept(json.loads((SAMPLES / path / "run.json").read_text())["settings"], run.settings)


@each_run
def test_a_stored_run_opens_whole(sandbox, name):
    assert_holds_all_of_the_sample(sandbox, sandbox.unpack(f"runs/{name}"))


@each_run
def test_a_stored_run_exports_evaluates_calibrates_resumes_and_rescores_with_no_request(sandbox, name):
    sandbox.unpack(f"runs/{name}")
    read = runs.read(sandbox, name)
    assert_kept(read_recording(f"runs/{name}")["read"], steady(read, sandbox.folder))
    assert read["requests"] == []
    assert read["resume"]["json"][0]["worked_on"] == 0


@each_run
def test_a_new_run_is_like_the_stored_one(sandbox, name):
    made = runs.make(sandbox, name)
    assert_holds_all_of_the_sample(sandbox, f"runs/{name}", is_gathered_anew=True)
    observed = {"made": made, "read": runs.read(sandbox, name)}
    recorded = read_recording(f"runs/{name}")
    if "choices" in name:  # Its tokens are now those of the choice alone.
        del recorded["read"]["rescore"]["scores"]["sequence-prob"]
    assert_kept(recorded, steady(observed, sandbox.folder))


@each_run
def test_a_stored_run_that_was_cut_short_is_finished_alike(sandbox, name):
    records = sandbox.folder / sandbox.unpack(f"runs/{name}") / "records.jsonl"
    lost, *kept = records.read_text().splitlines(keepends=True)
    records.write_text("".join(kept) + lost[:50])
    sandbox.run(runs.run_command(name))
    assert len(sandbox.take_requests()) == json.loads(lost)["result"]["usage"]["requests"]
    assert_holds_all_of_the_sample(sandbox, f"runs/{name}", is_gathered_anew=True)


@each_run
def test_a_stored_run_gets_a_report(sandbox, name):
    run = sandbox.unpack(f"runs/{name}")
    grading = runs.JUDGE if name == "judged" else ""
    outcome = sandbox.run(f"report {run} {grading} --out report.html")
    assert outcome.status == 0, outcome.err
    page = (sandbox.folder / "report.html").read_text(encoding="utf-8")
    items = stored_lines(f"{run}/items.jsonl")
    assert f"shows {len(items)} of {len(items)} items" in outcome.err
    assert all(f'"{item["id"]}"' in page for item in items)
    assert "AUROC" in page
    assert "data:image/" in page
    assert sandbox.take_requests() == []


def test_the_stored_study_resumes_with_no_request(sandbox):
    sandbox.unpack("study")
    resumed = steady(studies.ablation(sandbox), sandbox.folder)
    assert resumed["requests"] == sent.in_brief([])
    assert_kept(read_recording("studies/ablation")["found"], resumed["found"])
    stored = json.loads((SAMPLES / "study/ablation.json").read_text())
    assert_kept(stored, resumed["found"]["json"][0])


def test_the_stored_study_lends_its_evidence_to_another(sandbox):
    found = vse.analyze("wording", "animals.csv", sandbox.unpack("study"), views=3, limit=4, **sandbox.options)
    assert len(found.items) == 4
    assert sandbox.take_requests() == []
