"""A real model's run on a PDF of several pages, through to the report, the review and the server's page."""

import json

from playwright.sync_api import expect

import vse
from tests.review import reviewing
from tests.server import serving
from tests.support.browser import text_in, watched_page
from tests.support.documents import pdf_of, saved

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
QUESTION = "What is the total?"
PAGES = [[(20, 420, "Hill Books")], [(20, 420, "Thank you")], [(20, 420, "Total"), (90, 420, "68.05")]]


def test_the_place_of_a_value_on_the_last_page_is_shown_everywhere(
    download, browser, open_report, tmp_path, monkeypatch
):
    download(MODEL)
    pdf = saved(tmp_path / "documents" / "bill.pdf", pdf_of(*PAGES, pagesize=(160, 160)))
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    options = {"model": MODEL, "schema": tmp_path / "schema.json", "ocr": True, "max_side": 512}
    (item,) = vse.run(pdf.parent, tmp_path / "run", question=QUESTION, **options)
    (unit,) = item.result.units
    assert (unit.value, unit.verdict, unit.source.page) == (68.05, "backed", 3)

    report = open_report(tmp_path / "run")
    report.locator("[data-view=items] .rest summary").click()
    report.get_by_role("button", name="bill.pdf, page 3", exact=True).click()
    expect(report.get_by_role("dialog").locator(".current")).to_be_in_viewport(ratio=1)
    assert "68.05" in text_in(report.get_by_role("dialog"))

    with reviewing.in_thread(monkeypatch, "review", tmp_path / "run") as url, watched_page(browser) as page:
        page.goto(url)
        expect(page.locator("#crops")).to_contain_text("bill.pdf, page 3")
        assert "68.05" in text_in(page.locator(".vse-crop"))

    flags = ["--model", MODEL, "--schema", options["schema"], "--ocr", "--max-side", 512]
    with serving.in_thread(monkeypatch, *flags) as served, watched_page(browser) as page:
        page.goto(served.url)
        page.get_by_label("Image").set_input_files(pdf)
        page.get_by_label("Question").fill(QUESTION)
        page.get_by_label("An answer to check").fill('{"total": 68.85}')
        page.get_by_role("button", name="Ask").click()
        shown = page.locator("#parts .vse-unit")
        expect(shown).to_contain_text("SmolVLM-500M-Instruct read 68.05", timeout=600_000)
        expect(shown.locator("b.vse-doubted, .vse-suggestion b, .vse-place span")).to_have_text(
            ["68.05", "doubted", "Page 3"]
        )
        assert "68.05" in text_in(shown.locator(".vse-crop"))
