"""Labels come into a run from files, every command uses them, and the corrected data comes out."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import vse
from tests.runs.test_labels_and_edits import annotated, flattened
from tests.support.labelled_runs import INVOICE, SCHEMA, run_of
from vse.answers.base.corrections import Edit
from vse.answers.corrections import corrector_of
from vse.answers.selection import JSON_WITH_NO_SCHEMA, format_of
from vse.io.load import load_data

TEA, CAKE = INVOICE["items"]


@pytest.fixture
def folder(tmp_path):
    return run_of(tmp_path, [INVOICE, INVOICE | {"number": "008"}], schema=SCHEMA)


def corrected(cli, folder, *options):
    return cli("export", folder, "--corrected", *options).rows


def written(path, text):
    path.write_text(text)
    return path


def test_the_export_has_every_kind_of_correction_and_says_who_saw_each_value(cli, folder):
    run = vse.load_run(folder)
    run.label("d0", "total", "corrected", "23,45", by="Ana")
    run.label("d0", "number", "right")
    run.label("d0", "date", "wrong")
    run.label("d0", "currency", "skipped")
    run.label("d0", "paid", "corrected", "yes")
    run.label("d0", "items[0]", "removed")
    run.label("d0", "items[1].qty", "corrected", "2")
    run.label("d0", "items[+]", "added", {"name": "Jam", "qty": "3"})
    first, second = rows = corrected(cli, folder)
    assert rows == list(run.corrected())
    assert first["answer"] == INVOICE | {
        "total": 23.45,
        "paid": True,
        "items": [CAKE | {"qty": 2}, {"name": "Jam", "qty": 3}],
    }
    assert {name for name, who in first["checked_by"].items() if who == "nobody"} == {
        "currency",
        "items[0].name",
        "items[0].price",
    }
    assert first["still_wrong"] == ["date"]
    assert tuple(map(first["corrections"][0].get, ("was", "value", "by"))) == (19.5, 23.45, "Ana")
    assert (first["corrections"][-1]["mark"], first["corrections"][-1]["was"]) == ("removed", TEA)
    assert (second["answer"], set(second["checked_by"].values())) == (INVOICE | {"number": "008"}, {"nobody"})


def test_tables_get_a_column_for_each_key_and_text_stays_text(cli, folder, tmp_path):
    vse.load_run(folder).label("d0", "number", "corrected", "=1+1")
    first, _ = csv.DictReader(io.StringIO(cli("export", folder, "--corrected", "--format", "csv").out))
    assert (first["number"], json.loads(first["items"])) == ("'=1+1", INVOICE["items"])
    for ending in ("xlsx", "parquet"):
        assert cli("export", folder, "--corrected", "--out", tmp_path / f"data.{ending}").status == 0
    book = openpyxl.load_workbook(tmp_path / "data.xlsx")
    assert (book["Corrected"]["D2"].value, book["Corrected"]["D2"].data_type) == ("=1+1", "s")
    assert [cell.value for cell in book["Values"][2]][:6] == ["d0", "number", "=1+1", "person", "corrected", "007"]
    assert parquet.read_table(tmp_path / "data.parquet")["total"].to_pylist() == [19.5, 19.5]
    assert corrected(cli, folder, "--fields")[0]["field"] == "number"


def test_short_answers_and_choices_are_corrected_whole(cli, tmp_path):
    folder = run_of(tmp_path, ["cat", "dog"], choices="cat,dog,fox")
    run = vse.load_run(folder)
    run.label("d0", "$", "corrected", "Fox.")
    with pytest.raises(vse.InputError, match="not one of the choices"):
        run.label("d1", "$", "corrected", "wolf")
    assert [(row["answer"], row["checked_by"]) for row in corrected(cli, folder)] == [
        ("fox", "person"),
        ("dog", "nobody"),
    ]


def test_a_claim_is_corrected_or_removed_with_its_sentence(cli, tmp_path, photo):
    table = written(
        tmp_path / "t.jsonl",
        json.dumps(
            {"image": photo.name, "question": "Describe.", "said": "There is a cat. There is a dog. There is a bus."}
        ),
    )
    run = vse.run(table, tmp_path / "run", answer_column="said", claims=True, model=lambda *_: "Yes")
    cat, dog, _ = (unit.name for unit in next(iter(run)).result.units)
    run.label("1", cat, "removed")
    run.label("1", dog, "corrected", "There is a fox.")
    (row,) = corrected(cli, tmp_path / "run")
    assert (row["answer"], list(row["checked_by"].values())) == (
        "There is a fox. There is a bus.",
        ["person", "nobody"],
    )


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.sampled_from(["keep", "change", "remove"]), max_size=6), st.integers(0, 2), st.randoms())
def test_edits_to_rows_mean_the_same_in_any_order(fates, added, random):
    rows = [{"n": place} for place in range(len(fates))]
    edits = [Edit(f"rows[{place}].n", -1 - place) for place, fate in enumerate(fates) if fate == "change"]
    edits += [Edit(f"rows[{place}]", is_removal=True) for place, fate in enumerate(fates) if fate == "remove"]
    edits += [Edit(f"rows[+{number + 1}]", {"n": "new"}) for number in range(added)]
    random.shuffle(edits)
    data, _ = corrector_of(format_of(JSON_WITH_NO_SCHEMA), json.dumps({"rows": rows})).apply(edits)
    expected = [place if fate == "keep" else -1 - place for place, fate in enumerate(fates) if fate != "remove"]
    assert [row["n"] for row in data["rows"]] == expected + ["new"] * added


def test_a_file_is_imported_once_and_then_serves_every_command(cli, folder, tmp_path):
    labels = written(
        tmp_path / "marks.csv",
        "id;field;correct;correction;reviewer\nd0;total;;23,45;Kim\nd0;number;yes;;Kim\nd1;total;no;;\n"
        'd1;date;no;soon;\nd1;items[+1];;"{""name"": ""Jam"", ""qty"": 1}";\n',
    )
    printed = cli("import", folder, labels, "--reviewer", "Ana")
    assert ("Imported 5 labels" in printed.err, "line 5: 'soon' is not a date" in printed.err) == (True, True)
    assert "Imported 0 labels" in cli("import", folder, labels).err
    assert [(label.by, label.file) for label in vse.load_run(folder).labels][1:3] == [
        ("Kim", "marks.csv"),
        ("Ana", "marks.csv"),
    ]
    first, second = corrected(cli, folder)
    assert (first["answer"]["total"], len(second["answer"]["items"])) == (23.45, 3)
    (report,) = cli("eval", folder, "--json").rows
    assert (report["n"], report["grading"]["description"]) == (5, "the labels in the run")
    assert [row["correct"] for row in cli("export", folder).rows] == [False, False]
    assert cli("import", folder, labels, "--undo").status == 0
    assert vse.load_run(folder).labels == []


def test_labels_given_to_one_command_are_kept_and_overrule_no_later_mark(cli, folder, tmp_path):
    labels = written(tmp_path / "marks.csv", "id,field,correct\nd0,total,true\n")
    cli("export", folder, "--labels", labels)
    first, _ = cli("export", folder).rows
    assert (first["fields"]["total"]["correct"], first["correct"]) == (True, None)
    vse.load_run(folder).label("d0", "total", "corrected", 5)
    assert corrected(cli, folder, "--labels", labels)[0]["answer"]["total"] == 5


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("d0,totl,no,", "'totl'"),
        ("d0,total,yes,\nd0,,yes,", "both parts and whole"),
        ("d0,total,yes,7", "a correction too"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_is_imported(cli, folder, tmp_path, rows, words):
    good = written(tmp_path / "good.csv", "id,field,correct\nd1,total,yes\n")
    bad = written(tmp_path / "bad.csv", f"id,field,correct,correction\n{rows}\n")
    assert cli("import", folder, good, bad).is_one_error(words)
    assert vse.load_run(folder).labels == []


def test_a_workbook_brings_its_corrections_back_and_keeps_them_when_written_again(cli, folder, tmp_path):
    cli("export", folder, "--out", path := tmp_path / "check.xlsx")
    book = openpyxl.load_workbook(path)
    column = [cell.value for cell in book["Fields"][1]].index("correction") + 1
    book["Fields"].cell(2, column, 7)
    book.save(path)
    assert cli("export", folder, "--out", path).status == 0
    assert corrected(cli, folder, "--labels", path)[0]["answer"]["number"] == "7"


@pytest.mark.parametrize("layout", [lambda *given: [annotated(*given)], flattened])
def test_label_studios_corrections_come_back_as_labels_and_as_one_item_a_document(cli, folder, tmp_path, layout):
    tasks = json.loads(cli("export", folder, "--format", "label-studio").out)
    typed = {("d0", "total"): "23.45", ("d1", "items[1].name"): "Pie"}
    back = [
        entry
        for task in tasks
        for entry in layout(
            task, (typed.get((task["data"]["vse_id"], task["data"]["field"]), task["data"]["answer"]), None)
        )
    ]
    export = written(tmp_path / "back.json", json.dumps(back))
    first, second = corrected(cli, folder, "--labels", export)
    assert (first["answer"], second["answer"]["items"]) == (INVOICE | {"total": 23.45}, [TEA, CAKE | {"name": "Pie"}])
    assert set(first["checked_by"].values()) == {"person"}
    items = load_data(export).items
    assert [(item.id, json.loads(item.references[0])["total"]) for item in items] == [("d0", "23.45"), ("d1", "19.5")]


def test_a_new_run_takes_the_labels_of_the_values_that_did_not_change(cli, folder, tmp_path):
    run = vse.load_run(folder)
    for unit in ("number", "date", "total"):
        run.label("d0", unit, "right")
    again = run_of(tmp_path, [INVOICE | {"total": 20}], name="again", schema=SCHEMA)
    assert "1 labels of" in cli("import", again, folder).err
    assert [label.unit for label in vse.load_run(again).labels] == ["number", "date"]


def test_labels_come_before_references_and_a_policy_is_not_fitted_on_picked_ones(cli, table, out, tmp_path):
    run = vse.run(table, out, model=lambda *_: "cat", distance="exact")
    before = [row["correct"] for row in run.rows()]
    run.label("q0", "$", "wrong" if before[0] else "right")
    assert [row["correct"] for row in run.rows()] == [not before[0], *before[1:]]
    assert [row["correct"] for row in run.rows(grading="references")] == before

    picked = run_of(tmp_path / "picked", ["cat"] * 40)
    for number in range(0, 40, 2):
        vse.load_run(picked).label(f"d{number}", "$", "right")
    assert "no random sample" in cli("eval", picked).err
    assert cli("calibrate", picked, "--max-error", 0.3, "--out", tmp_path / "policy.json").status != 0
