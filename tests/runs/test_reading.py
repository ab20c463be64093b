import csv
import gc
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from pyarrow import parquet
from sklearn.metrics import roc_auc_score

import vse
from tests.released import SAMPLES
from tests.support.fakes import pixel_model, read_rows, write_rows
from tests.support.server import Response, prompt_in
from tests.support.tiny import stub_nli
from vse.evaluation.judged import Answered
from vse.evaluation.labels import grade_by_labels
from vse.records.evidence import Item

EXACT = {"model": pixel_model, "method": "vse", "distance": "exact"}
STORED_RUN = SAMPLES / "format-1" / "runs" / "local-model"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(table, out):
    rows = read_rows(table)
    rows[0] |= {"question": '=HYPERLINK("x")', "answer": "-1"}
    rows[1] |= {"image": "absent.png"}
    rows[2] |= {"answer": None}
    return vse.run(write_rows(table, rows), out, methods="se", **EXACT)


def test_exported_rows(cli, run, out):
    first, failed, unlabelled, *rest = rows = cli("export", out).rows
    assert rows == list(run.rows())
    assert (first["reference"], first["correct"], first["extra"]) == ("-1", False, {"shelf": "lower"})
    assert (failed["answer"], failed["uncertainty"], failed["correct"], failed["percentile"]) == (None,) * 4
    assert "absent.png" in failed["error"]
    assert (unlabelled["correct"], unlabelled["error"]) == (None, None)
    assert [row["correct"] for row in rest] == [row["answer"] == "cat" for row in rest]
    assert sorted(rest, key=lambda row: row["percentile"]) == sorted(rest, key=lambda row: row["uncertainty"])


def test_csv_keeps_formulas_as_text(cli, run, out):
    first = next(csv.DictReader(io.StringIO(cli("export", out, "--format", "csv").out)))
    assert (first["question"], first["reference"]) == ('\'=HYPERLINK("x")', "-1")
    assert float(first["score:se"]) == json.loads(first["scores"])["se"]


def test_parquet_holds_the_same_rows(cli, run, out, tmp_path):
    assert cli("export", out, "--out", tmp_path / "rows.parquet").status == 0
    for stored, row in zip(parquet.read_table(tmp_path / "rows.parquet").to_pylist(), run.rows(), strict=True):
        assert stored == row | {
            "extra": json.dumps(row["extra"]),
            "reasons": row["reasons"] and json.dumps(row["reasons"]),
            "reference": row["reference"] and [row["reference"]],
        }


def test_export_does_not_overwrite_the_run(cli, run, out):
    assert cli("export", out, "--out", out / "items.jsonl").is_one_error("own files")


def test_eval_counts_what_it_could_not_grade(cli, run, out):
    (report,) = cli("eval", out, "--json", "--by", "Shelf").rows
    rows = [row for row in run.rows() if row["correct"] is not None]
    expected = roc_auc_score([not row["correct"] for row in rows], [row["uncertainty"] for row in rows])
    assert (report["n"], report["ungraded"], report["failed"], report["grading"]["rule"]) == (10, 1, 1, "match")
    assert (report["methods"]["vse"]["auroc"], report["methods"]["vse"]["calls"]) == (pytest.approx(expected), 11)
    assert {name: group["n"] for name, group in report["groups"].items()} == {"lower": 5, "upper": 5}
    assert "too narrow to trust" in cli("eval", out).out
    assert cli("eval", out, "--by", "aisle").is_one_error("aisle", "shelf")


def test_only_right_answers_give_undefined_with_the_counts(cli, table, out):
    vse.run(table, out, limit=3, model=lambda *_: "cat", distance="exact")
    printed = cli("eval", out)
    assert (printed.status, "undefined" in printed.out, "3 right, 0 wrong" in printed.out) == (0, True, True)
    assert cli("eval", out, "--json").rows[0]["methods"]["vse-plus"]["auroc"] is None
    assert [row["uncertainty"] for row in cli("export", out).rows] == [0, 0, 0]


@pytest.mark.parametrize(
    ("form", "name"), [("terminal", "a_b|c&d"), ("markdown", r"a\_b\|c\&d"), ("latex", r"a\_b\textbar{}c\&d")]
)
def test_several_runs_make_one_table_that_names_the_rule(cli, run, table, out, tmp_path, form, name):
    vse.run(shutil.copy(table, table.with_name("a_b|c&d.jsonl")), tmp_path / "second", **EXACT)
    printed = cli("eval", out, tmp_path / "second", "--format", form).out
    header = next(line for line in printed.splitlines() if "Method" in line)
    assert "on table" in header
    assert f"on {name}" in header
    assert printed.count("Graded by match") == 2


def test_the_users_own_labels(cli, run, out, tmp_path):
    (tmp_path / "labels.csv").write_text("ID;Correct\nq0;YES\nq2;wrong\nq3;\nq4;0,8\nzz;1\n")
    rows = cli("export", out, "--labels", tmp_path / "labels.csv").rows
    assert [row["correct"] for row in rows[:6]] == [True, None, False, None, True, None]
    (tmp_path / "labels.csv").write_text("id,correct\nq0,maybe\n")
    assert cli("eval", out, "--labels", tmp_path / "labels.csv").is_one_error("line 2", "maybe")


def answers_with_ids(*ids):
    return {name: Answered(Item(id=name, question="What?", images=[]), "cat", "key", {}, []) for name in ids}


def test_labels_find_whole_number_ids_that_pandas_wrote_as_floats(tmp_path):
    (tmp_path / "labels.csv").write_text("id,correct\n7.0,True\n8.0,False\n")
    answered = answers_with_ids("7", "8", "8.0")
    assert grade_by_labels(tmp_path / "labels.csv", answered, None).scores == {"7": 1, "8.0": 0}


@pytest.mark.parametrize(("in_run", "in_labels"), [("caf\xe9", "cafe\u0301"), ("cafe\u0301", "caf\xe9")])
def test_a_label_finds_its_item_however_an_accent_is_written(tmp_path, in_run, in_labels):
    (tmp_path / "labels.csv").write_text(f"id,correct\n{in_labels},yes\n", encoding="utf-8")
    answered = answers_with_ids(in_run)
    assert grade_by_labels(tmp_path / "labels.csv", answered, None).scores == {in_run: 1}


def test_labels_without_ids_are_refused_as_such(tmp_path):
    (tmp_path / "labels.csv").write_text("id,correct\n,yes\n,no\n", encoding="utf-8")
    with pytest.raises(vse.InputError, match="line 2: the label has no id"):
        grade_by_labels(tmp_path / "labels.csv", answers_with_ids("7"), None)


def test_reading_leaves_what_the_host_program_froze(run, out):
    gc.freeze()
    try:
        vse.load_run(out).rows()
        assert gc.get_freeze_count() > 0
    finally:
        gc.unfreeze()


def test_a_judge_is_paid_once_and_its_failures_are_not_wrong(cli, run, out, server):
    replies = {"is 3?": "No.", "is 4?": "Hard to say.", "is 5?": Response(400, {})}
    server.respond = lambda body: next((reply for key, reply in replies.items() if key in prompt_in(body)), "Yes")
    command = ["eval", out, "--json", "--grading", "judge", "--helper-model", "big", "--helper-base-url", server.url]
    (report,) = cli(*command).rows
    assert (report["right"], report["wrong"], report["ungraded"]) == (7, 1, 3)
    assert "model-labelled by big" in report["grading"]["description"]
    server.bodies.clear()
    cli(*command)
    assert len(server.bodies) == 2


def test_another_distance_needs_no_sampling_and_its_verdicts_are_cached(cli, run, out, tmp_path):
    before = {item.id: item.result.uncertainty for item in run if item.result}
    nli = stub_nli(tmp_path / "nli", ["entailment", "neutral", "contradiction"])
    assert cli("score", out, "--distance", "nli", "--distance-model", nli, "--json").rows[0]["worked_on"] == 11
    after = {item.id: item.result.uncertainty for item in vse.load_run(out) if item.result}
    assert after == pytest.approx({key: 0.8 * score for key, score in before.items()})
    shutil.rmtree(nli)
    cli("score", out, "--cut", 0.9)
    assert {item.result.uncertainty for item in vse.load_run(out) if item.result} == {0}


def test_scores_of_two_distances_are_not_compared(cli, run, table, out):
    vse.run(table, out, limit=3, cut=0.5, **EXACT)
    assert cli("eval", out).is_one_error("earlier distance", "vse score")


def test_a_plugin_scores_an_old_run_and_adds_a_probe(cli, table, out, server):
    cli("run", table, "--out", out, *server.vse_flags)
    server.bodies.clear()
    plugin = ["--plugin", EXAMPLES / "my_methods.py"]
    assert cli("score", out, *plugin, "--methods", "doubt,masked-doubt").status == 0
    results = [item.result for item in vse.load_run(out)]
    assert [each.scores["doubt"] for each in results] == pytest.approx([1 - each.answer_support for each in results])
    assert (results[0].scores["masked-doubt"], server.bodies) == (None, [])
    cli("run", table, "--out", out, *server.vse_flags, *plugin, "--methods", "masked-doubt")
    assert len(server.bodies) == 12 * 4
    assert cli("eval", out, "--json").rows[0]["methods"]["masked-doubt"]["missing"] == 0


def test_a_run_of_format_1_opens_whole():
    run = vse.load_run(STORED_RUN)
    answered, failed = run
    stored = read_rows(STORED_RUN / "records.jsonl")[0]
    assert answered.result.model_dump(include=set(stored["result"])) == stored["result"]
    assert {
        name: draws.model_dump(mode="json", exclude_defaults=True) for name, draws in answered.evidence.items()
    } == stored["evidence"]
    assert (answered.references, answered.extra, failed.error is None) == (["cat"], {"shelf": "lower"}, False)
    assert run.warnings == []
    assert [row["correct"] for row in run.rows(grading="judge")] == [True, None]


@pytest.mark.parametrize("name", ["run.json", "items.jsonl", "records.jsonl"])
def test_a_newer_format_is_refused(cli, run, out, name):
    text = (out / name).read_text()
    (out / name).write_text(re.sub(r'"format_version": ?\d+', '"format_version": 99', text))
    assert cli("export", out).is_one_error("format version 99", "upgrade")


@pytest.mark.parametrize("damage", [lambda line: line[:-400] + b"\n", lambda line: line.replace(b"prompts", b"\0" * 7)])
def test_a_damaged_line_costs_only_its_item(run, table, out, damage):
    lines = (out / "records.jsonl").read_bytes().splitlines(keepends=True)
    (out / "records.jsonl").write_bytes(b"".join([*lines[:5], damage(lines[5]), *lines[6:]]))
    assert len(vse.load_run(out)) == 11
    assert any("damaged" in message for message in vse.load_run(out).warnings)
    assert len(vse.run(table, out, **EXACT)) == 12
