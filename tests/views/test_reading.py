"""What someone who is sent a report can find in it."""

import itertools
import json
import unicodedata

from PIL import Image
from playwright.sync_api import expect

import vse
from tests.review.reviewing import invoice, invoice_run
from tests.support.browser import accessibility_faults, text_in
from tests.support.documents import INVOICE, pdf_of, saved
from tests.support.fakes import write_rows
from tests.views.test_page import cards, ids, without_references
from vse.store.contents import RunContents


def test_a_replaced_picture_is_flagged_and_search_finds_folders_and_accents(open_report, make_run, tmp_path):
    name = unicodedata.normalize("NFD", "Märkte/café.png")

    def change(rows):
        without_references(rows)
        saved(tmp_path / "data" / name, (tmp_path / "data" / "0.png").read_bytes())
        rows[0]["image"] = name

    run = make_run(3, change)
    Image.new("RGB", (8, 8), "red").save(tmp_path / "data" / "1.png")
    page = open_report(run)
    expect(cards(page).filter(has_text="has changed since the run").locator(".id")).to_have_text("q1")
    for words in ("märkte", "café", "Märkte/café.png"):
        page.get_by_label("Search").fill(words)
        assert ids(page) == ["q0"]


def test_the_methods_get_a_verdict_and_every_view_is_accessible(open_report, make_run):
    def model(image, prompt, temperature):
        """Wrong about every other picture, and only about those does noise change its mind."""
        is_perturbed = len(image.getcolors()) > 1
        return str(sum(image.tobytes())) if is_perturbed and int(prompt.split("?")[0][-1]) % 2 else "cat"

    def change(rows):
        for number, row in enumerate(rows):
            row["answer"] = "dog" if number % 2 else "cat"

    page = open_report(make_run(24, change, model=model, methods="se"))
    expect(page.locator("#verdict")).to_contain_text("vse does best")
    expect(page.locator("#verdict")).to_contain_text("Its lead over every other method is real")
    expect(page.locator("#columns dt")).to_have_text(["AUROC", "Against", "AUPRC", "AURC", "Calls", "Missing"])
    for link in page.get_by_role("navigation").get_by_role("link").all():
        link.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        assert accessibility_faults(page) == set()


def test_the_sample_shows_the_choices(open_report, make_run):
    page = open_report(make_run(1, choices="cat,dog,bird"), view="Random sample")
    expect(cards(page)).to_contain_text("Choicescat, dog, bird")


def test_a_given_answer_shows_its_pages_boxes_and_witnesses(open_report, tmp_path):
    saved(tmp_path / "a.pdf", pdf_of([(40, 40, "Cover")], INVOICE))
    table = write_rows(tmp_path / "t.jsonl", [{"image": "a.pdf", "question": "Read it.", "said": {"total": 1234.5}}])
    options = {"model": lambda *_: '{"total": 1481.4}', "schema": {}, "distance": "exact", "max_side": 64}
    vse.run(table, tmp_path / "run", answer_column="said", ocr=True, **options)
    page = open_report(tmp_path / "run")
    expect(cards(page).locator("figcaption")).to_have_text(["a.pdf, page 1", "a.pdf, page 2"])
    assert [each.locator("rect.doubtful").count() for each in cards(page).locator("figure").all()] == [0, 1]
    expect(cards(page)).to_contain_text("The checker read 1481.4.")
    expect(cards(page)).to_contain_text('1,481.40 stands beside "Total".')
    assert accessibility_faults(page) == set()
    page.get_by_role("button", name="Enlarge a.pdf, page 2").press("Enter")
    expect(page.get_by_role("dialog").locator("rect")).to_have_count(1)


def test_the_doubted_field_comes_first_with_a_crop_that_can_be_read(open_report, tmp_path):
    page, total = open_report(invoice_run(tmp_path)), f"{invoice(0)['total']:.2f}"
    card = cards(page).filter(has_text="doc0")
    expect(card.locator(".vse-name")).to_have_text(["total"])
    assert f"{total}" in text_in(card.locator(".vse-crop"))
    expect(card.locator("rect.doubtful")).to_be_in_viewport()
    card.get_by_role("button", name="0.pdf, page 3").last.press("Enter")
    expect(page.get_by_role("dialog").locator(".current")).to_be_in_viewport(ratio=1)
    assert total in text_in(page.get_by_role("dialog"))
    page.keyboard.press("Escape")
    card.locator(".rest summary").click()
    card.get_by_role("button", name="0.pdf, page 1", exact=True).first.focus()
    expect(card.locator(".pictures rect.current")).to_be_in_viewport()
    assert accessibility_faults(page) == set()

    page.get_by_label("Show").select_option("Doubted")
    assert sorted(ids(page)) == ["doc0", "doc1", "doc2", "doc3"]
    page.get_by_label("Search").fill(invoice(1)["number"])  # It is printed, and no answer has it.
    assert ids(page) == ["doc1"]


def test_galleries_and_grades_go_by_the_unit(open_report, tmp_path):
    run = RunContents(invoice_run(tmp_path))
    marks = [("doc0", "date", "wrong"), ("doc1", "number", "wrong"), ("doc4", "total", "right")]
    for item, unit, mark in marks:
        run.labels.add(run.labellable(item), unit, mark)
    page = open_report(run.folder.path, view="Galleries")
    for title, item, unit in (("Missed", "doc0", "date"), ("Caught", "doc1", "number")):
        gallery = page.get_by_role("list", name=title)
        assert (ids(gallery), gallery.locator(".vse-name").all_inner_texts()) == ([item], [unit])
    assert ids(page.get_by_role("list", name="Rightly trusted")) == []
    page.get_by_role("link", name="Items").click()
    expect(cards(page).filter(has_text="doc4").locator(".badges")).to_contain_text("Partly graded: 1 of 15 fields")


def test_the_cards_show_every_error_that_the_table_counts(open_report, tmp_path):
    saved(tmp_path / "a.pdf", pdf_of(INVOICE))
    truth = {"total": 1481.4, "clerk": "Rosa", "items": [{"name": "Green tea"}, {"name": "Never printed"}]}
    said = {"total": 1234.5, "items": truth["items"][:1]}
    table = write_rows(tmp_path / "t.jsonl", [{"image": "a.pdf", "said": said, "answer": json.dumps(truth)}])
    assert vse.run(table, tmp_path / "run", answer_column="said").evaluate().wrong == 3
    wrong = cards(open_report(tmp_path / "run")).locator(".vse-unit:has(.badge.wrong) .vse-name")
    assert sorted(wrong.all_inner_texts()) == ["clerk", "items[+1]", "total"]


def test_with_two_files_a_field_names_its_own_page_and_lines_and_words_stay_whole(open_report, tmp_path):
    saved(tmp_path / "a.pdf", pdf_of([(40, 40, "Cover")], [(40, 40, "Terms")]))
    saved(tmp_path / "b.pdf", pdf_of(INVOICE))
    said = {"the_total_amount_due": 1281.4, "address": "12 Harbour Road,\nPortsmouth PO1 3AX"}
    table = write_rows(tmp_path / "t.jsonl", [{"image": ["a.pdf", "b.pdf"], "said": said}])
    vse.run(table, tmp_path / "run", answer_column="said")
    page = open_report(tmp_path / "run")
    page.set_viewport_size({"width": 320, "height": 700})
    cards(page).locator(".rest summary").click()
    expect(cards(page).locator(".vse-place span")).to_have_text(["b.pdf", "b.pdf"])
    assert cards(page).locator(".vse-value").last.inner_text() == f'"{said["address"]}"'
    lines = "(part) => { const range = new Range(); range.selectNodeContents(part);"
    lines += "return new Set([...range.getClientRects()].map(({ top }) => top)).size; }"
    assert [part.evaluate(lines) for part in cards(page).locator(".vse-stated > *").all()] == [1, 1, 1, 2]


def test_ten_labels_are_too_few_to_tell(cli, make_run, tmp_path):
    run = make_run(10, without_references)
    verdicts = zip(vse.load_run(run), itertools.cycle([True, False]), strict=False)
    labels = write_rows(tmp_path / "labels.jsonl", [{"id": item.id, "correct": each} for item, each in verdicts])
    printed = cli("calibrate", run, "--max-error", 0.1, "--labels", labels, "--out", tmp_path / "policy.json")
    assert printed.is_one_error("too few to tell", "about 90 more")
