import csv
import json

import openpyxl
import pytest

import vse
from tests.support.documents import pdf_of, saved
from tests.support.fakes import pixel_model, read_rows, write_rows
from vse.io.tables import read_table

OPTIONS = {"model": pixel_model, "views": 3, "distance": "exact"}


@pytest.fixture
def run(table, out):
    write_rows(table, [{key: row[key] for key in ("id", "image", "question")} for row in read_rows(table)])
    vse.run(table, out, **OPTIONS)
    return out


def fill_in(path, labels, **notes):
    rows = [row | {"correct": label} | notes for row, label in zip(csv.DictReader(path.open()), labels, strict=True)]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(rows)


def test_a_larger_sample_keeps_the_labels_and_a_smaller_one_sets_them_aside(cli, run, tmp_path):
    sample = tmp_path / "sample.csv"
    cli("export", run, "--sample", 3, "--out", sample)
    fill_in(sample, ["yes", "", "FALSE"])
    assert cli("export", run, "--sample", 6, "--out", sample).err == ""
    assert [row["correct"] for row in csv.DictReader(sample.open())] == ["true", "", "false", "", "", ""]
    before = sample.read_bytes()
    assert "sample-earlier.csv" in cli("export", run, "--sample", 2, "--out", sample, "--force").err
    assert (tmp_path / "sample-earlier.csv").read_bytes() == before


@pytest.mark.parametrize(("labels", "notes"), [(["maybe"], {}), (["yes"], {"remark": "blurred"})])
def test_what_cannot_be_carried_over_is_set_aside(cli, run, tmp_path, labels, notes):
    cli("export", run, "--sample", 1, "--out", sample := tmp_path / "sample.csv")
    fill_in(sample, labels, **notes)
    assert cli("export", run, "--sample", 2, "--out", sample).is_one_error("--force")
    assert "sample-earlier.csv" in cli("export", run, "--sample", 2, "--out", sample, "--force").err


@pytest.mark.parametrize("command", ["export", "report"])
def test_the_runs_own_table_is_never_overwritten(cli, run, table, command):
    assert cli(command, run, "--out", table).is_one_error("made from")
    manifest = json.loads((run / "run.json").read_text())
    del manifest["table"]
    (run / "run.json").write_text(json.dumps(manifest))
    assert cli(command, run, "--out", table).is_one_error("made from")


def test_missing_items_are_named_and_the_run_command_mends_them(cli, run, table):
    items = run / "items.jsonl"
    items.write_bytes(items.read_bytes()[: items.stat().st_size // 3 + 20])
    printed = cli("export", run)
    assert (printed.status, len(printed.rows), "8 of the run's 12 items are missing" in printed.err) == (3, 4, True)
    items.unlink()
    assert cli("export", run).is_one_error("items.jsonl", "vse run")
    vse.run(table, run, **OPTIONS)
    assert (len(cli("export", run).rows), len(read_rows(run / "records.jsonl"))) == (12, 12)


@pytest.mark.parametrize("ending", ["xlsx", "tsv", "json"])
def test_each_ending_gives_its_format_and_text_stays_text(cli, tmp_path, photo, out, ending):
    texts = ["007", "=1+1", 'a\t"b"\nc', "<r>&</r>", "1e5"]
    vse.run(
        write_rows(tmp_path / "t.jsonl", [{"id": each, "image": "photo.png", "question": "?"} for each in texts]),
        out,
        **OPTIONS,
    )
    file = tmp_path / f"o.{ending}"
    assert cli("export", out, "--out", file).err == ""
    ids = [row.cells["id"] for row in read_table(file, ("id", "question"))]
    assert ids == [f"'{each}" if (ending, each[0]) == ("tsv", "=") else each for each in texts]
    if ending == "xlsx":
        assert {row[0].data_type for row in openpyxl.load_workbook(file).active.iter_rows()} == {"s"}


def test_an_unknown_ending_and_stray_labels_get_a_warning(cli, run, tmp_path):
    labels = write_rows(tmp_path / "labels.jsonl", [{"id": each, "correct": True} for each in ("q0", "nobody")])
    printed = cli("export", run, "--out", tmp_path / "o.dat", "--labels", labels)
    assert ("JSON Lines" in printed.err, "1 labels belong to no" in printed.err) == (True, True)
    assert len(read_rows(tmp_path / "o.dat")) == 12


def test_tasks_go_to_label_studio_the_most_doubtful_first_and_come_back_as_labels(cli, run, tmp_path):
    assert cli("export", run, "--format", "label-studio", "--out", tmp_path / "tasks.json").status == 0
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    doubts = [task["data"]["uncertainty"] for task in tasks]
    assert doubts == sorted((item.result.uncertainty for item in vse.load_run(run)), reverse=True)
    assert [task["predictions"][0]["score"] for task in tasks] == pytest.approx([1 - each for each in doubts], abs=1e-5)
    assert 'name="answer"' in (tmp_path / "tasks.xml").read_text()

    (ours,) = tasks[0]["predictions"][0]["result"]
    wrong = {"from_name": "verdict", "value": {"choices": ["Wrong"]}}
    results = [[ours], [ours | {"value": {"text": ["a fox"]}}], [*tasks[2]["predictions"][0]["result"], wrong], []]
    back = [task | {"id": 900, "annotations": [{"result": each}]} for task, each in zip(tasks, results, strict=False)]
    (tmp_path / "back.json").write_text(json.dumps(back))
    graded = {row["id"]: row["correct"] for row in cli("export", run, "--labels", tmp_path / "back.json").rows}
    assert [graded[task["data"]["vse_id"]] for task in back] == [True, False, False, None]


def test_a_pdf_goes_to_label_studio_as_pictures_with_a_task_for_each_field(cli, tmp_path, out):
    saved(tmp_path / "in" / "a.pdf", pdf_of([], []))
    vse.run(
        tmp_path / "in",
        out,
        question="Read it.",
        schema={},
        **OPTIONS | {"model": lambda *_: '{"a": 1, "b": "x"}', "max_side": 64},
    )
    cli("export", out, "--format", "label-studio", "--out", tmp_path / "tasks.json")
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    assert [(task["data"]["field"], task["data"]["answer"]) for task in tasks] == [("a", "1"), ("b", "x")]
    assert [(tmp_path / "tasks-pages" / each.partition("=")[2]).is_file() for each in tasks[0]["data"]["image"]] == [
        True
    ] * 2
