"""Files that could be read wrongly in silence."""

import datetime
import json
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import vse
from tests.support.fakes import read_rows, write_rows
from vse.answers.choices.lists import check_choices
from vse.answers.json_fields.paths import path_name
from vse.evaluation.matching import match
from vse.io.load import load_data
from vse.system.user_text import parse_list

HEADER = ["id", "image", "question", "reference"]
QUICK = {"model": lambda *_: "cat", "views": 2, "distance": "exact"}


def workbook(path, sheets, active=0, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = active
    book.save(path)
    return book


def months(path, **options):
    sheets = {name: [HEADER, [name, "photo.png", "What?", "cat"]] for name in ("Jan", "Feb", "Mar")}
    workbook(path, sheets | {"Notes": [["id", "remark"]]}, **options)
    return path


@given(
    st.lists(st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=30), max_size=30)
    | st.lists(st.integers(-999, 999))
)
def test_a_list_is_read_back_however_it_was_written(values):
    array = np.array(values, dtype=object)
    for written in (json.dumps(values), str(values), str(array), repr(array).replace("array([], dtype=object)", "[]")):
        assert parse_list(written) == values


def test_numpys_lists_are_references_samples_and_choices(tmp_path, photo, cli):
    (tmp_path / "t.csv").write_text("image,question,answers,samples\nphoto.png,What?,['cab' 'taxi'],['a' 'b']\n")
    assert load_data(tmp_path / "t.csv").items[0].references == check_choices("['cab' 'taxi']") == ["cab", "taxi"]
    assert cli("score", tmp_path / "t.csv", "--json", "--distance", "exact").rows[0]["samples"] == ["a", "b"]
    assert [parse_list(each) for each in ("[unknown]", "[2024-03-05]", "[1. nan]")] == [None, None, [1, None]]
    with pytest.raises(vse.InputError, match="shortened"):
        parse_list(str(np.arange(2000)))


@given(st.lists(st.lists(st.text('a.[]"$0', max_size=3) | st.integers(0, 2), max_size=3).map(tuple), unique=True))
def test_no_two_fields_share_a_name(paths):
    assert len(set(map(path_name, paths))) == len(paths)


@pytest.mark.parametrize(
    ("options", "sheet", "read", "others"),
    [
        ({}, None, "Jan", "'Feb', 'Mar'"),
        ({"active": 2}, None, "Mar", "'Jan', 'Feb'"),
        ({"active": 3, "hidden": ["Jan"]}, None, "Feb", "'Mar'"),
        ({}, "feb", "Feb", None),
    ],
)
def test_the_active_visible_sheet_is_read_and_the_others_are_named(tmp_path, photo, options, sheet, read, others):
    data = load_data(months(tmp_path / "t.xlsx", **options), sheet=sheet)
    assert [item.id for item in data.items] == [read]
    assert [f"not {others}." in note for note in data.passed_over] == [True] * bool(others)


def test_a_run_keeps_its_sheet(tmp_path, photo):
    table, out = tmp_path / "t.xlsx", tmp_path / "run"
    vse.run(months(table), out, **QUICK)
    assert [item.id for item in vse.run(months(table, active=1), out, **QUICK)] == ["Jan"]
    with pytest.raises(vse.InputError, match="no sheet 'Apr', only 'Jan'"):
        load_data(table, sheet="Apr")


def test_a_reference_is_what_the_workbook_shows(tmp_path, photo):
    cells = [(0.5, "0%", "50%"), (0.125, "0.0%", "12.5%"), (datetime.time(10, 30), "h:mm", "10:30"), (7, "000", "007")]
    cells += [
        (True, "General", "yes"),
        (False, "General", "No."),
        (3.0, "0.00", "3"),
        (datetime.date(2024, 3, 25), "d-mmm-yy", "25-Mar-24"),
    ]
    book = workbook(
        tmp_path / "t.xlsx",
        {"Data": [HEADER, *([at, "photo.png", "What?", each[0]] for at, each in enumerate(cells))], "Other": []},
    )
    for row, (_, number_format, _) in enumerate(cells, 2):
        book["Data"].cell(row, 4).number_format = number_format
    book["Other"]["CA1048576"] = book["Data"]["CA900"] = "stray"
    book.save(tmp_path / "t.xlsx")
    items = load_data(tmp_path / "t.xlsx").items
    assert [match(answer, item.references) for item, (*_, answer) in zip(items, cells, strict=True)] == [1] * len(cells)
    assert [item.references for item in items[:4]] == [["50%"], ["12.5%"], ["10:30"], ["007"]]


def test_an_open_document_workbook_is_read_and_its_lost_formats_are_named(tmp_path, photo):
    def row(*texts, last="", repeats=1):
        cells = "".join(
            f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>' for text in texts
        )
        return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}{last}</table:table-row>'

    percent = (
        '<table:table-cell office:value-type="percentage" office:value="0.5"><text:p>50%</text:p></table:table-cell>'
    )
    rows = row(*HEADER) + row("a", "photo.png", "How<text:s/>full?", last=percent) + row(repeats=1_048_000)
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<office:body {spaces}><table:table table:name="A">{rows}</table:table></office:body>'
        )
    data = load_data(tmp_path / "t.ods")
    assert [(item.question, item.references) for item in data.items] == [("How full?", ["0.5"])]
    assert "50% is read as 0.5" in data.passed_over[0]


@pytest.mark.parametrize(
    ("cells", "questions"),
    [
        (['"Stop" is written where?', "b"], ['"Stop" is written where?', "b"]),
        (['"Stray', "b"], ['"Stray', "b"]),
        (['"Two\nlines, ""quoted"""', "b"], ['Two\nlines, "quoted"', "b"]),
    ],
)
def test_a_quotation_mark_in_a_tsv_is_text_unless_it_quotes_one_cell(tmp_path, photo, cells, questions):
    (tmp_path / "t.tsv").write_text("question\timage\n" + "".join(f"{cell}\tphoto.png\n" for cell in cells))
    assert [item.question for item in load_data(tmp_path / "t.tsv").items] == questions


def test_a_stray_quotation_mark_in_a_csv_is_refused(tmp_path, photo):
    (tmp_path / "t.csv").write_text('question,image\n"Stray,photo.png\nb,photo.png\nIs it 5",photo.png\n')
    with pytest.raises(vse.InputError, match=r"line 2.*joins the rows up to line 4"):
        load_data(tmp_path / "t.csv")


TURNS = [{"from": "human", "value": "<image>\nWhat is it?"}, {"from": "gpt", "value": "zebra"}]
PARTS = [{"type": "image", "image": "photo.png"}, {"type": "text", "text": "What is it?"}]


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ({"id": "1", "image": "photo.png", "conversations": TURNS}, {}),
        ({"id": "1", "image": "photo.png", "conversations": TURNS}, {"question_column": "conversations"}),
        (
            {
                "images": ["photo.png"],
                "messages": [
                    {"role": "user", "content": "<image>What is it?"},
                    {"role": "assistant", "content": "zebra"},
                ],
            },
            {},
        ),
        ({"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": PARTS}, TURNS[1]]}, {}),
    ],
)
def test_a_chat_gives_its_question_and_its_reference(tmp_path, photo, row, options):
    (item,) = load_data(write_rows(tmp_path / "t.jsonl", [row]), **options).items
    assert (item.id, item.question, item.references, item.images) == ("1", "What is it?", ["zebra"], [str(photo)])


def test_a_list_or_an_object_is_never_a_question(tmp_path, photo):
    with pytest.raises(vse.InputError, match="list or an object"):
        load_data(write_rows(tmp_path / "t.jsonl", [{"image": "photo.png", "question": ["What?", "zebra"]}]))


@pytest.mark.parametrize(
    "image", ["photo.png", "/data/upload/3/1a2b3c4d-photo.png", "/data/local-files/?d=my%20set/photo.png"]
)
def test_label_studios_export_is_a_table(tmp_path, photo, image):
    said = [
        {"result": [{"type": "choices", "value": {"choices": [each]}}], "was_cancelled": each == "dog"}
        for each in ("cat", "dog")
    ]
    (tmp_path / "t.json").write_text(json.dumps([{"id": 1, "data": {"image": image}, "annotations": said}]))
    (item,) = vse.run(tmp_path / "t.json", tmp_path / "run", question="What?", images=tmp_path, **QUICK)
    assert (item.id, item.references, item.images) == ("1", ["cat"], [str(photo)])
    assert len(read_rows(tmp_path / "run" / "items.jsonl")) == 1


def test_a_parquet_decimal_is_a_number(tmp_path, photo):
    money = pyarrow.decimal128(38, 9)
    columns = {
        "image": [photo.name],
        "output": pyarrow.array([{"total": Decimal("12.50")}], pyarrow.struct([("total", money)])),
        "reference": pyarrow.array([Decimal(0)], money),
        "tax": pyarrow.array([Decimal("100.10")], money),
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "rows.parquet")
    (item,) = load_data(tmp_path / "rows.parquet", answer_column="output").items
    assert (item.answer, item.references, item.extra) == ('{"total": 12.5}', ["0"], {"tax": 100.1})


def test_a_file_is_found_however_its_accent_is_composed(tmp_path, photo):
    photo.rename(tmp_path / "caf\u00e9.png")
    table = write_rows(tmp_path / "rows.jsonl", [{"image": "cafe\u0301.png", "question": "What?"}])
    assert load_data(table).flaws == []
