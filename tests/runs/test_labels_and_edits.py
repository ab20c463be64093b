"""A label stays with the answer that was judged, and nobody's file is written over."""

import csv
import json
import stat
from pathlib import Path

import datasets
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vse
from vse.evaluation.judged import is_same_cell
from vse.io.exports import as_cell
from vse.io.load import load_data


@pytest.fixture
def make_run(tmp_path):
    def make(name, *answers, images=None):
        """A run of these given answers, with the ids 1, 2 and so on."""
        images = images or [tmp_path / "images" / f"{number}.png" for number in range(len(answers))]
        for image in images:
            image.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8, 8)).save(image)
        rows = [
            {"image": str(image), "question": "What?", "said": said}
            for image, said in zip(images, answers, strict=True)
        ]
        table = tmp_path / f"{name}-items.jsonl"
        table.write_text("\n".join(map(json.dumps, rows)))
        vse.run(table, tmp_path / name, answer_column="said", model=lambda *_: json.dumps(answers[0]), distance="exact")
        return tmp_path / name

    return make


def edit_csv(path, **cells):
    rows = [row | cells for row in csv.DictReader(path.read_text().splitlines())]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def annotated(task, *annotations):
    """Each annotation is the text that was left in the answer's box, and a verdict or None."""
    results = [
        [{"from_name": "answer", "value": {"text": [text]}}]
        + ([{"from_name": "verdict", "value": {"choices": [verdict]}}] if verdict else [])
        for text, verdict in annotations
    ]
    return task | {"annotations": [{"result": result} for result in results]}


def flattened(task, *annotations):
    return [
        task["data"] | {"answer": text, "annotation_id": number} | ({"verdict": verdict} if verdict else {})
        for number, (text, verdict) in enumerate(annotations, 1)
    ]


def marked_right(cli, run, path):
    cli("export", run, "--out", path, *(["--format", "label-studio"] if path.suffix == ".json" else []))
    if path.suffix == ".csv":
        edit_csv(path, correct="yes")
    elif path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        column = [cell.value for cell in book.active[1]].index("correct") + 1
        for row in range(2, book.active.max_row + 1):
            book.active.cell(row, column, True)
        book.save(path)
    else:
        tasks = json.loads(path.read_text())
        path.write_text(json.dumps([annotated(task, (task["data"]["answer"], "Right")) for task in tasks]))
    return path


def grades(run, labels):
    return [row["correct"] for row in vse.load_run(run).rows(labels=labels)]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "json"])
def test_a_label_does_not_move_to_another_answer(make_run, cli, tmp_path, ending):
    first, second = make_run("first", "2.5"), make_run("second", "dog")
    labels = marked_right(cli, first, tmp_path / f"labels.{ending}")
    assert grades(first, labels) == [True]
    assert cli("export", second, "--labels", labels).is_one_error("other answers")

    before = labels.read_bytes()
    assert cli("export", second, "--out", labels).is_one_error("--force")
    assert labels.read_bytes() == before
    assert cli("export", second, "--out", labels, "--force").status == 0
    assert cli("export", second, "--labels", labels).is_one_error("No label")
    assert (tmp_path / f"labels-earlier.{ending}").read_bytes() == before


def test_labels_do_not_follow_the_place_of_a_row(make_run, cli, tmp_path):
    labels = marked_right(cli, make_run("first", "2.50", "25.0", "7"), tmp_path / "labels.csv")
    reordered = make_run("second", "25.0", "2.50", "7")
    assert grades(reordered, labels) == [None, None, True]
    assert "2 labels were given to other answers" in cli("export", reordered, "--labels", labels).err
    printed = cli("calibrate", reordered, "--labels", labels, "--max-error", 0.5, "--out", tmp_path / "policy.json")
    assert printed.is_one_error("other answers")


def test_a_label_does_not_move_to_the_same_answer_about_another_image(make_run, cli, tmp_path):
    labels = marked_right(cli, make_run("first", "cat"), tmp_path / "labels.csv")
    other = make_run("second", "cat", images=[tmp_path / "images" / "other.png"])
    assert cli("export", other, "--labels", labels).is_one_error("other answers or images")


def test_the_label_of_one_price_does_not_go_to_another(make_run, cli, tmp_path):
    labels = tmp_path / "labels.csv"
    cli("export", make_run("first", {"prices": [2.5, 25], "shop": "Ash"}), "--fields", "--out", labels)
    edit_csv(labels, correct="true")
    (row,) = vse.load_run(make_run("second", {"prices": [25, 2.5], "shop": "Ash"})).rows(labels=labels)
    assert [field["correct"] for field in row["fields"].values()] == [None, None, True]
    assert row["correct"] is None


def test_a_label_must_name_a_field_of_the_run(make_run, cli, tmp_path):
    run, labels = make_run("run", {"total": 1}), tmp_path / "labels.csv"
    labels.write_text("id,field,correct\n1,totl,true\n")
    assert cli("eval", run, "--labels", labels).is_one_error("line 2", "'totl'", "total")
    labels.write_text("id,field,correct\n1,Total,false\n")
    assert grades(run, labels) == [False]


@pytest.mark.parametrize(
    ("cell", "value", "is_same"),
    [
        ("2.5", "2.50", True),
        (2.5, "2.50", True),
        ("2,5", 2.5, True),
        ("7", "007", True),
        ("TRUE", True, True),
        ("1.23457E+15", "1234567890123456", True),
        ("3/25/2024", "2024-03-25", True),
        ("", None, True),
        ("25", "2.5", False),
        ("250", "25", False),
        ("5", "-5", False),
        ("1,250", 1.25, False),
        ("ab1", "AB1", False),
        ("03/05/2024", "05/03/2024", False),
        ("", 0, False),
    ],
)
def test_a_spreadsheet_may_respell_a_value_but_not_change_it(cell, value, is_same):
    assert is_same_cell(cell, value) == is_same


@given(st.text() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans())
def test_every_exported_value_is_known_again(value):
    assert is_same_cell(str(as_cell(value)), value)


@pytest.mark.parametrize("layout", [lambda *given: [annotated(*given)], flattened])
@pytest.mark.parametrize(
    ("annotations", "is_right"),
    [
        ([("AB1", None)], True),
        ([("ab1", None)], False),
        ([("AB1", "Wrong")], False),
        ([("AB1", "Right"), ("AB1", "Wrong")], False),
        ([("AB1", "Right"), ("AB1", None), ("AB7", None)], True),
    ],
)
def test_what_annotators_in_label_studio_mean(make_run, cli, tmp_path, layout, annotations, is_right):
    run, labels = make_run("run", "AB1"), tmp_path / "labels.json"
    (task,) = json.loads(cli("export", run, "--format", "label-studio").out)
    labels.write_text(json.dumps(layout(task, *annotations)))
    assert grades(run, labels) == [is_right]


@pytest.mark.parametrize("layout", [lambda *given: [annotated(*given)], flattened])
@pytest.mark.parametrize(("text", "references"), [("AB1", []), ("AB7", ["AB7"])])
def test_an_answer_marked_wrong_is_no_reference(make_run, cli, tmp_path, layout, text, references):
    (task,) = json.loads(cli("export", make_run("run", "AB1"), "--format", "label-studio").out)
    table = tmp_path / "images" / "annotated.json"
    table.write_text(json.dumps(layout(task, (text, "Wrong"))))
    assert load_data(table).items[0].references == references


def test_a_class_label_is_read_by_its_name(tmp_path, photo):
    table = datasets.Dataset.from_dict({"image": [photo.name] * 3, "label": [0, 1, -1]})
    table.cast_column("label", datasets.ClassLabel(names=["cat", "dog"])).to_parquet(tmp_path / "pets.parquet")
    items = load_data(tmp_path / "pets.parquet", question="What?", reference_column="label").items
    assert [item.references for item in items] == [["cat"], ["dog"], []]


@pytest.mark.parametrize(("command", "name"), [("export", "out.csv"), ("export", "out.jsonl"), ("report", "out.html")])
def test_only_our_own_unchanged_output_is_replaced(make_run, cli, tmp_path, command, name):
    first, second, out = make_run("first", "cat"), make_run("second", "dog"), tmp_path / name
    out.write_text("My notes")
    assert cli(command, first, "--out", out).is_one_error(name, "--force")
    assert out.read_text() == "My notes"

    out.chmod(0o600)
    assert cli(command, first, "--out", out, "--force").status == 0
    assert cli(command, second, "--out", out).status == 0
    assert stat.S_IMODE(out.stat().st_mode) == 0o600

    out.write_text(edited := out.read_text().replace("dog", "wolf"))
    assert cli(command, second, "--out", out).is_one_error("--force")
    assert out.read_text() == edited


@pytest.mark.parametrize("command", ["export", "report"])
def test_an_image_of_the_run_is_never_replaced(make_run, cli, tmp_path, command):
    run, image = make_run("run", "cat"), tmp_path / "images" / "0.png"
    assert cli(command, run, "--out", image, "--force").is_one_error("images")
    assert Image.open(image).size == (8, 8)


def test_labels_are_carried_over_but_another_edit_stops_the_export(make_run, cli, tmp_path):
    run = make_run("run", "cat", "dog")
    labels = marked_right(cli, run, tmp_path / "labels.csv")
    for _ in range(2):
        assert cli("export", run, "--out", labels).status == 0
        assert grades(run, labels) == [True, True]
    edit_csv(labels, error="Ask Kim about this one")
    assert cli("export", run, "--out", labels).is_one_error("--force")


def test_label_studio_is_never_told_to_serve_a_folder_of_other_things(make_run, cli, tmp_path):
    images = [tmp_path / "a" / "cat.png", tmp_path / "b" / "cat.png"]
    run = make_run("run", "cat", "dog", images=images)
    printed = cli("export", run, "--format", "label-studio", "--out", tmp_path / "tasks.json")
    root = Path(printed.err.rpartition("DOCUMENT_ROOT to ")[2].strip().removesuffix("."))
    served = {
        root / task["data"]["image"].partition("?d=")[2] for task in json.loads((tmp_path / "tasks.json").read_text())
    }
    assert {path for path in root.rglob("*") if path.is_file()} == served
    assert len(served) == 2


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("form", ["xlsx", "csv", "parquet", "jsonl"])
def test_a_full_disk_is_one_line(make_run, cli, form):
    assert cli("export", make_run("run", "cat"), "--format", form, "--out", "/dev/full").is_one_error("No space")
