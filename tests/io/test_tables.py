import csv
import io
import json

import openpyxl
import pyarrow
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from pyarrow import parquet

import vse
from vse.io.load import load_data

HEADER = ["id", "image", "question", "answer", "shelf"]
ROWS = [
    ["007", "img/a.png", "What's in the café, left; or right?", "None", "Müller’s"],
    ["8", "img/b.png", 'Is "5 €"\nthe price?', "3", "NA"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "img").mkdir()
    for name in "ab":
        Image.new("RGB", (4, 4)).save(tmp_path / "img" / f"{name}.png")
    return tmp_path


def separated(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def read(folder, name, content, **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_data(folder / name, **options)


def assert_clean(data, folder):
    found = [[each.id, each.images, each.question, each.references, *each.extra.values()] for each in data.items]
    assert found == [[row[0], [str(folder / row[1])], row[2], [row[3]], row[4]] for row in ROWS]


CLEAN = separated([HEADER, *ROWS])
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
FORMS = {
    "clean.csv": CLEAN,
    "tabs.tsv": separated([HEADER, *ROWS], "\t"),
    "semicolons.csv": separated([HEADER, *ROWS], ";"),
    "hint.csv": "sep=;\r\n" + separated([HEADER, *ROWS], ";"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": separated([HEADER, *ROWS], "\t").encode("utf-16"),
    "CASE.CSV": separated([[f" {name.title()} " for name in HEADER], *ROWS]),
    "title.csv": separated([["Shelf audit, one question; one image"], [], HEADER, *ROWS]),
    "empty-rows.csv": separated([[], HEADER, [""] * 5, ROWS[0], [], ROWS[1], [" "]]),
    "empty-column.csv": separated([["", *row, ""] for row in (HEADER, *ROWS)]),
    "backslashes.csv": CLEAN.replace("img/", ".\\img\\"),
    "drive.csv": CLEAN.replace("img/", "C:\\Users\\me\\audit\\img\\"),
    "lines.jsonl": LINES,
    "gaps.jsonl": ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-16"),
    "lines.json": LINES,
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_users_save_it_gives_the_clean_result(folder, name):
    assert_clean(read(folder, name, FORMS[name]), folder)


def test_xlsx_with_a_title_a_number_and_a_cover_sheet(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Shelf audit"], [], HEADER, ROWS[0], [], [8, *ROWS[1][1:3], 3, "NA"]):
        sheet.append(row)
    book.save(folder / "table.xlsx")
    assert_clean(load_data(folder / "table.xlsx"), folder)


def test_parquet(folder):
    parquet.write_table(pyarrow.Table.from_pylist(RECORDS), folder / "table.parquet")
    assert_clean(load_data(folder / "table.parquet"), folder)


def test_other_columns_and_encodings_can_be_named(folder):
    content = separated([["Key", "Photo File", "Ask", "Truth"], ["1", "img/a.png", "何ですか", "猫"]]).encode(
        "shift_jis"
    )
    names = {"id_column": "key", "image_column": "photo file", "question_column": "ASK", "reference_column": "truth"}
    (item,) = read(folder, "t.csv", content, encoding="shift_jis", **names).items
    assert (item.question, item.references) == ("何ですか", ["猫"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1).map(str.strip).filter(bool))
def test_any_question_survives_a_utf8_file(folder, question):
    assert read(folder, "t.csv", separated([HEADER[1:3], ["img/a.png", question]])).items[0].question == question


@pytest.mark.parametrize(
    ("cell", "references"),
    [("['cab', 'taxi']", ["cab", "taxi"]), ('["a", 2]', ["a", "2"]), ("[sic]", ["[sic]"]), ("", []), ("0", ["0"])],
)
def test_lists_of_references_in_a_cell(folder, cell, references):
    content = separated([["image", "question", "answers"], ["img/a.png", "What?", cell]])
    assert read(folder, "t.csv", content).items[0].references == references


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", separated([HEADER, *ROWS, ROWS[0]]), r"line 5: the id '007' is already used at t.csv, line 2"),
        ("t.jsonl", LINES + "\n" + LINES, r"line 4: the id '007' is already used at t.jsonl, line 1"),
        ("t.csv", "id,picture,question\n1,img/a.png,What?", r"line 2: there is no column 'image'.*--image-column"),
        ("t.jsonl", LINES + '{"id": 9, "image": "img/a.png"}', r"line 3: there is no column 'question'"),
        ("t.csv", "image,question\nimg/a.png,Red, or blue?", "line 2: more cells"),
        ("t.csv", 'image,question\nimg/a.png,"What?\nimg/b.png,Who?', "line 2: a quotation mark"),
        ("t.csv", "image,question,Question\na,b,c", "two columns named 'question'"),
        ("t.csv", "image,question\nelsewhere/a.png,What?", "No row can be used.*--images"),
        ("t.csv", "", "no rows"),
        ("t.csv", "image,question\n", "no rows"),
        ("t.jsonl", LINES + '{"id": ', "line 3: not valid JSON"),
        ("t.json", "[1, 2]", "entry 1: expected an object"),
        ("t.json", "[" * 100_000, "nested|not valid JSON"),
        ("t.xlsx", "not a spreadsheet", "as a spreadsheet"),
        ("t.parquet", "not parquet", "as Parquet"),
        ("t.docx", "", "Cannot tell the format"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_wrong_is_named_with_its_place(folder, name, content, message):
    with pytest.raises(vse.InputError, match=message):
        read(folder, name, content)


def test_a_folder_of_images(folder):
    for name in ("UPPER.JPG", "._a.png", "notes.txt"):
        (folder / name).touch()
    assert [item.id for item in load_data(folder, question="What?").items] == ["UPPER.JPG", "img/a.png", "img/b.png"]
    with pytest.raises(vse.InputError, match="--question"):
        load_data(folder)


def test_another_encoding_than_unicode_must_be_named(tmp_path, photo):
    (tmp_path / "t.csv").write_bytes("image,question\nphoto.png,Café?\n".encode("cp1252"))
    with pytest.raises(vse.InputError, match=r"not UTF-8.*--encoding"):
        load_data(tmp_path / "t.csv")
    assert load_data(tmp_path / "t.csv", encoding="cp1252").items[0].question == "Café?"
