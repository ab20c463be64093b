import json
import shutil

import openpyxl
import pillow_heif
import pytest
from PIL import Image

import vse
from tests.released import SAMPLES
from tests.support.documents import INVOICE, pdf_of, saved
from tests.support.fakes import read_rows, write_rows, write_table
from vse.records.rule_versions import RULES_VERSION

QUICK = {"question": "How many pages?", "views": 2, "distance": "exact", "max_side": 64}


def count_pages(images, *_):
    return str(len(images) if isinstance(images, list) else 1)


@pytest.fixture
def folder(tmp_path):
    folder, image = tmp_path / "scans", Image.new("RGB", (32, 32), "red")
    saved(folder / "c.pdf", pdf_of([], [], []))
    image.save(folder / "a.png")
    pillow_heif.from_pillow(image).save(folder / "b.HEIC")
    image.save(folder / "d.tiff", save_all=True, append_images=[Image.new("RGB", (32, 32), "blue")])
    return folder


def test_a_folder_gives_every_page_and_counts_what_it_passes_over(cli, folder, out, server):
    for name in ("x.docx", "y.docx", "z.txt", ".DS_Store"):
        (folder / name).touch()
    saved(folder / "e.pdf", pdf_of([], encrypt="secret"))
    server.respond = lambda body: str(len(body["messages"][0]["content"]) - 1)
    printed = cli("run", folder, "--question", "Pages?", "--out", out, "--views", 2, "--max-side", 64, *server.flags)
    assert "Passed over 3 files that are no images or documents: 2 .docx, 1 .txt." in printed.err
    *answered, failed = vse.load_run(out)
    assert [item.result.answer for item in answered] == ["1", "1", "3", "2"]
    assert "encrypted" in failed.error


def test_each_page_is_an_item_and_the_run_resumes_in_the_middle(folder, out):
    vse.run(folder, out, model=count_pages, per_page=True, limit=3, **QUICK)
    run = vse.run(folder, out, model=count_pages, per_page=True, **QUICK)
    assert [item.id for item in run] == ["a.png", "b.HEIC", "c.pdf#1", "c.pdf#2", "c.pdf#3", "d.tiff#1", "d.tiff#2"]
    assert {item.result.answer for item in run} == {"1"}
    assert len(read_rows(out / "records.jsonl")) == 7
    assert [row["page"] for row in run.rows()] == [None, None, 1, 2, 3, 1, 2]
    with pytest.raises(vse.InputError, match="with --per-page"):
        vse.run(folder, out, model=count_pages, **QUICK)


def test_evidence_about_a_tiffs_first_page_is_not_joined_by_evidence_about_all(folder, out, monkeypatch):
    table = write_rows(folder / "table.jsonl", [{"image": "d.tiff"}])
    with monkeypatch.context() as first_page_only:
        first_page_only.setattr("vse.media.documents._as_document", lambda _: None)
        vse.run(table, out, model=count_pages, **QUICK)
    assert len(vse.run(table, out, model=count_pages, **QUICK)) == 1
    with pytest.raises(vse.InputError, match="first page alone"):
        vse.run(table, out, model=count_pages, methods="se", **QUICK)


def test_the_doubtful_fields_stand_out_in_a_workbook(cli, tmp_path, out, server):
    saved(tmp_path / "in" / "=a.pdf", pdf_of([(40, 40, "Cover")], INVOICE))
    answer = {"seller": "Northwind Trading Company", "total": 1234.5, "note": "=1+1"}
    server.respond = lambda _: json.dumps(answer)
    flags = ["--question", "Read it.", "--schema", '{"type": "object"}', "--out", out, *server.flags]
    assert cli("run", tmp_path / "in", *flags, "--views", 2).status == 0
    assert "The method is page-check" in cli("run", tmp_path / "in", *flags, "--views", 2, "--ocr").err
    assert cli("export", out, "--out", tmp_path / "o.xlsx").status == 0
    book = openpyxl.load_workbook(tmp_path / "o.xlsx")
    header, row = book["Documents"].iter_rows()
    assert [cell.value for cell in row[:4]] == ["=a.pdf", *answer.values()]
    assert next(name.value for name, cell in zip(header, row, strict=True) if cell.fill.fill_type) == "total"
    assert "f" not in {cell.data_type for sheet in book for cells in sheet.iter_rows() for cell in cells}
    assert [cell.value for cell in book["Fields"][3]][9:11] == ["1,234.50", 2]


def test_a_stored_run_with_pages_and_printed_text_opens_and_is_scored_again(cli, tmp_path):
    folder = shutil.copytree(SAMPLES / "format-2" / "runs" / "documents", tmp_path / "stored")
    assert cli("score", folder, "--method", "on-page").status == 0
    cover, invoice = (item.result.fields for item in vse.load_run(folder))
    assert [fields["seller"].verdict for fields in (cover, invoice)] == ["doubted", "backed"]
    assert (invoice["seller"].source.page, invoice["total"].source) == (2, None)


def make_old(out, score):
    """As if the first rules had given every item this score."""
    records = read_rows(out / "records.jsonl")
    for record in records:
        del record["rules_version"]
        record["result"] |= {"uncertainty": score, "scores": {"vse": score}}
    write_rows(out / "records.jsonl", records)


def test_a_resumed_run_is_scored_again_whole_and_never_compares_two_versions(cli, tmp_path, out, server):
    table, options = write_table(tmp_path / "data", 5), {"views": 2, "schema": {"type": "object"}, **server.options}
    server.respond = lambda body: json.dumps({"total": "USD 1,234.50" if body["seed"] % 2 else "1234.50"})
    vse.run(table, out, limit=4, **options)
    make_old(out, 0.5)
    assert vse.load_run(out).warnings == []
    first, *others = read_rows(out / "records.jsonl")
    write_rows(out / "records.jsonl", [first | {"rules_version": RULES_VERSION}, *others])
    assert cli("eval", out).is_one_error("3 items", "older rules", "vse score")

    server.bodies.clear()
    run = vse.run(table, out, limit=2, **options)
    assert ([item.result.uncertainty for item in run], server.bodies) == ([0.5, 0, 0, 0], [])
    assert json.loads((out / "run.json").read_text())["rules_version"] == RULES_VERSION


def test_a_refusal_that_an_old_run_took_for_an_answer_loses_its_score(table, out, server):
    vse.run(table, out, limit=1, views=2, **server.options)
    make_old(out, 0)
    (record,) = read_rows(out / "records.jsonl")
    record["evidence"]["answer"]["samples"] = [{"text": "I can't help with that."}]
    write_rows(out / "records.jsonl", [record])
    (item,) = vse.run(table, out, limit=1, views=2, **server.options)
    assert "refused" in item.error


@pytest.mark.parametrize(("choices", "version", "warns"), [(None, 1, True), ("cat,dog", 4, True), (None, 5, False)])
def test_an_old_policy_works_and_warns_where_a_changed_rule_bears_on_it(tmp_path, out, photo, choices, version, warns):
    options = {"model": lambda *_: "cat", "views": 2, "distance": "exact", "choices": choices}
    policy = vse.run(write_table(tmp_path / "data", 30), out, **options).calibrate(0.3)
    assert policy.rules_version == RULES_VERSION
    old = vse.Policy.model_validate(policy.model_dump() | {"rules_version": version})
    result = vse.ask(photo, "What?", policy=old, **options)
    assert (result.abstain, [each.code for each in result.warnings]) == (False, ["policy-rules-changed"] * warns)
    assert len(vse.load_run(out, policy=old).warnings) == warns
