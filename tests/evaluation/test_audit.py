"""An audit of a real run folder, as people work with it."""

import json
import shutil
import subprocess
import sys

import pytest

import vse
from tests.support.fakes import write_rows
from tests.support.labelled_runs import INVOICE, SCHEMA, run_of
from vse.evaluation.audit import Audit
from vse.evaluation.audit_plans import AuditRequest
from vse.store.contents import RunContents

SIZE, DOUBTED = 150, 30
"""The last are doubted by the witness, and wrong."""
ANSWERS, OTHERS = ["cat"] * SIZE, ["cat"] * (SIZE - DOUBTED) + ["dog"] * DOUBTED
TRUTH = [{"id": f"d{number}", "correct": number < SIZE - DOUBTED} for number in range(SIZE)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    write_rows(folder / "truth.jsonl", TRUTH)
    return run_of(folder, ANSWERS, OTHERS)


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made.parent, tmp_path / "copy") / "run"


@pytest.fixture
def truth(folder):
    return folder.parent / "truth.jsonl"


def opened(folder, max_error=0.1, **more):
    run = RunContents(folder)
    return run, Audit(run, AuditRequest(max_error, **more))


def work(run, audit, marks=(), most=1000):
    """Label as the review does: with these marks first, and then by the truth."""
    given, marks = [], list(marks)
    while len(given) < most and (wanted := audit.wanted(1)):
        item, unit = wanted[0]
        mark = marks.pop(0) if marks else "right" if TRUTH[int(item[1:])]["correct"] else "wrong"
        given.append(run.labels.add(run.labellable(item), unit, mark, "fox", audit=audit.id))
    return given


def test_a_file_is_looked_up_only_for_the_draws_and_later_exports_abstain(cli, folder, truth):
    printed = cli("audit", folder, "--max-error", 0.1, "--labels", truth, "--json")
    (found,) = printed.rows
    assert (printed.status, found["certified"], found["accepted"], found["total"]) == (0, True, 120, 150)
    assert 20 < found["labels_used"] == len(vse.load_run(folder).labels) < 80
    assert {entry["id"] for entry in found["left"]} == {row["id"] for row in TRUTH if not row["correct"]}
    assert [row["abstain"] for row in cli("export", folder).rows] == [not row["correct"] for row in TRUTH]
    seen = {label.item for label in vse.load_run(folder).labels}
    for row, true in zip(cli("export", folder, "--corrected").rows, TRUTH, strict=True):
        assert row["checked_by"] == ("person" if row["id"] in seen else "audit" if true["correct"] else "nobody")
    again = cli("audit", folder, "--max-error", 0.1).out
    assert again.startswith("Certified: 120 of 150 answers (80%) are accepted. With 90% confidence, at most 10%")


def test_it_stops_and_goes_on_as_if_it_had_not(folder, truth, made, tmp_path):
    first = work(*opened(folder), most=7)
    assert vse.load_run(folder).audit(0.1).ending == "waiting"
    rest = work(*opened(folder))
    unbroken = vse.load_run(shutil.copytree(made, tmp_path / "unbroken"))
    found = unbroken.audit(0.1, labels=truth)
    assert {label.item for label in first + rest} == {label.item for label in unbroken.labels}
    assert vse.load_run(folder).audit(0.1).accepted == found.accepted == 120


def test_too_few_labels_certify_nothing_and_more_go_on(cli, folder, truth):
    printed = cli("audit", folder, "--max-error", 0.1, "--labels", truth, "--max-labels", 10, "--json")
    (found,) = printed.rows
    assert (printed.status, found["certified"], found["accepted"], found["ending"]) == (1, False, 0, "max-labels")
    assert found["labels_used"] <= 10
    more = vse.load_run(folder).audit(0.1, labels=truth, max_labels=100)
    assert (more.accepted, more.number) == (120, 1)


def test_labels_that_were_picked_are_no_sample(cli, folder, tmp_path):
    # Every third answer is wrong, and someone has labelled only the right ones.
    picked = write_rows(tmp_path / "picked.jsonl", [{"id": f"d{n}", "correct": True} for n in range(SIZE) if n % 3])
    cli("import", folder, picked)
    waiting = vse.load_run(folder).audit(0.1)
    assert (waiting.certified, waiting.ending, int(waiting.wanted[0].id[1:]) % 3) == (False, "waiting", 0)
    ended = vse.load_run(folder).audit(0.1, labels=picked)
    assert (ended.certified, "count as wrong" in ended.warnings[0]) == (False, True)


def test_a_draw_that_a_file_lacked_can_be_labelled_later(folder, truth, tmp_path):
    assert not vse.load_run(folder).audit(0.1, labels=write_rows(tmp_path / "few.jsonl", TRUTH[:3])).certified
    found = vse.load_run(folder).audit(0.1, labels=truth)
    assert (found.accepted, found.warnings) == (120, [])


@pytest.mark.parametrize("mark", ["skipped", "corrected", "wrong"])
def test_anything_but_right_counts_as_wrong_and_stays_so_unless_it_is_undone(folder, mark):
    run, audit = opened(folder)
    (slip,) = work(run, audit, [mark], most=1)
    run.labels.add(run.labellable(slip.item), "$", "right")
    work(run, audit)
    assert audit.certificate().accepted == 119
    run.labels.undo(slip.id)
    work(run, audit)
    assert audit.certificate().accepted == 120


def test_an_undo_reopens_the_draw(folder):
    run, audit = opened(folder)
    given = work(run, audit, most=3)
    run.labels.undo(given[1].id)
    assert (audit.wanted(5)[0], audit.progress()) == ((given[1].item, "$"), "2 labels so far, of at most 200.")


def test_audits_of_one_batch_share_one_risk(folder, truth):
    found = [vse.load_run(folder).audit(0.1, labels=truth, seed=seed) for seed in range(4)]
    assert [each.number for each in found] == [1, 2, 3, 4]
    assert 0.095 < sum(each.risk for each in found) < 0.1
    assert found[1].labels_used > found[0].labels_used
    with pytest.raises(vse.InputError, match="Earlier audits"):
        vse.load_run(folder).audit(0.2, confidence=0.95)


def test_other_answers_void_the_certificate_and_do_not_renew_the_risk(cli, folder, truth):
    vse.load_run(folder).audit(0.1, labels=truth)
    (folder / "records.jsonl").unlink()
    run_of(folder.parent, ["lynx", *ANSWERS[1:]], OTHERS)
    printed = cli("export", folder)
    assert ("certificate is void" in printed.err, {row["abstain"] for row in printed.rows}) == (True, {None})
    assert vse.load_run(folder).audit(0.1).risk < 0.01


def test_items_that_come_later_are_not_covered_until_they_have_an_audit_of_their_own(cli, folder, truth):
    vse.load_run(folder).audit(0.1, labels=truth)
    run_of(folder.parent, [*ANSWERS, *["cat"] * 10], [*OTHERS, *["cat"] * 10])
    found = vse.load_run(folder).audit(0.1)
    assert (found.accepted, found.total, "10 items came after" in found.warnings[0]) == (120, 150, True)
    assert [row["abstain"] for row in cli("export", folder).rows[-10:]] == [True] * 10
    write_rows(truth, [{"id": f"d{number}", "correct": True} for number in range(150, 160)])
    later = vse.load_run(folder).audit(0.1, labels=truth, new_items=True)
    assert (later.accepted, later.total, later.risk) == (10, 10, found.risk)
    assert sum(not row["abstain"] for row in cli("export", folder).rows) == 130


def test_by_item_only_the_critical_fields_decide(cli, tmp_path):
    answers = [INVOICE | {"number": f"{number:03}"} for number in range(12)]
    folder = run_of(tmp_path, answers, schema=SCHEMA)
    run, audit = opened(folder, 0.4, by="item")
    (item, first), (_, second) = audit.wanted(2)
    assert (first, second) == ("number", "total")
    run.labels.add(run.labellable(item), "number", "wrong", audit=audit.id)
    assert audit.wanted(1)[0][0] != item
    marks = {"number": True, "total": True, "date": False}
    rows = [{"id": f"d{n}", "field": name, "correct": mark} for n in range(12) for name, mark in marks.items()]
    found = vse.load_run(folder).audit(0.4, by="item", labels=write_rows(tmp_path / "truth.jsonl", rows))
    assert (found.accepted, found.total, found.labels_wrong, found.counted) == (11, 12, 1, "items")
    assert [row["id"] for row in cli("export", folder).rows if row["abstain"]] == [item]
    assert {row["checked_by"]["date"] for row in cli("export", folder, "--corrected").rows} == {"nobody"}


@pytest.mark.parametrize(("wrong_every", "verdict", "status"), [(1000, "kept", 0), (2, "broken", 1)])
def test_a_policy_is_tested_on_what_it_accepts(cli, folder, truth, tmp_path, wrong_every, verdict, status):
    vse.load_run(folder).calibrate(0.1, labels=truth, out=tmp_path / "policy.json")
    later = run_of(folder.parent, ANSWERS, OTHERS, name="later", policy=tmp_path / "policy.json")
    write_rows(truth, [row | {"correct": row["correct"] and n % wrong_every != 1} for n, row in enumerate(TRUTH)])
    printed = cli("audit", later, "--labels", truth, "--json")
    assert (printed.rows[0]["policy"], printed.rows[0]["max_error"], printed.status) == (verdict, 0.1, status)
    assert all(int(label.item[1:]) < SIZE - DOUBTED for label in vse.load_run(later).labels)
    assert all(row["abstain"] for row in cli("export", later).rows) == (verdict == "broken")


def test_the_plan_is_stored_before_a_label_is_read(folder):
    opened(folder)
    plan = json.loads((folder / "audit-1.json").read_text())
    assert (sorted(plan["order"]), (folder / "labels.jsonl").exists()) == (list(range(SIZE)), False)


def test_a_run_that_is_being_written_can_be_audited_and_exported(cli, folder, truth):
    for name in ("items.jsonl", "records.jsonl"):
        with (folder / name).open("ab") as file:
            file.write(b'{"format_version":3,"id":"half')
    assert cli("audit", folder, "--max-error", 0.1, "--labels", truth).status == 0
    printed = cli("export", folder, "--corrected")
    assert (printed.status, len(printed.rows), printed.err) == (0, SIZE, "")


@pytest.mark.slow
def test_it_needs_nothing_that_the_slim_install_lacks(folder, truth):
    program = (
        "import sys; sys.modules.update(dict.fromkeys('scipy sklearn torch fastapi uvicorn pyarrow'.split()))\n"
        "from vse.cli import main; main()"
    )
    command = [sys.executable, "-c", program, "audit", folder, "--max-error", "0.1", "--labels", truth]
    assert subprocess.run(command, capture_output=True, check=True).stdout.startswith(b"Certified")


@pytest.mark.parametrize(
    ("options", "words"),
    [([], "--max-error"), (["--max-error", 5], "share"), (["--max-error", 0.1, "--max-labels", 0], "at least 1")],
)
def test_bad_options_get_one_line(cli, folder, options, words):
    assert cli("audit", folder, *options).is_one_error(words)
