import json

from playwright.sync_api import expect

import vse
from tests.support.fakes import pixel_model, read_rows, write_rows

ODD_KEY = "=<script>{{ 7*7 }}"
SERIAL = 12345678901234567891
SCHEMA = {
    "type": "object",
    "properties": {
        "total": {"type": "number"},
        "items": {"type": "array", "items": {"type": "object", "properties": {"serial": {"type": "integer"}}}},
        ODD_KEY: {"type": "string"},
    },
}


def receipt(total):
    return {"total": total, "items": [{"serial": SERIAL}], ODD_KEY: "</script>"}


def reader(image, prompt, temperature):
    return json.dumps(receipt(12.5 if pixel_model(image, prompt, temperature) == "cat" else 72.5))


def with_receipts(rows):
    for row in rows:
        row["answer"] = json.dumps(receipt(12.5))


def test_fields_are_compared_and_shown_one_by_one(open_report, make_run):
    run = make_run(8, with_receipts, model=reader, schema=SCHEMA)
    page = open_report(run)
    expect(page.locator("main")).to_contain_text("24 graded")
    expect(page.locator(".plots h3").last).to_have_text("Scores of right and wrong fields")
    expect(page.locator("caption")).to_contain_text(["fields", "field = total", "field = items[].serial"])

    page.get_by_role("link", name="Items").click()
    top = max(vse.load_run(run).rows(), key=lambda row: row["percentile"])
    card = page.locator("[data-view=items] .card").first
    card.locator(".rest summary").click()
    fields = card.locator(".vse-unit")
    expect(fields.locator(".vse-name")).to_have_text(list(top["fields"]))
    expect(fields.locator(".vse-value")).to_have_text([str(top["parsed"]["total"]), str(SERIAL), '"</script>"'])
    expect(fields.locator(".vse-figures")).to_contain_text(
        [f"{each['uncertainty']:.3f}" for each in top["fields"].values()]
    )
    expect(fields.first.locator(".vse-figures")).to_contain_text(str(top["fields"]["total"]["rivals"][0]["value"]))


def test_labels_for_whole_items_give_curves_of_whole_answers(open_report, make_run, tmp_path):
    labels = write_rows(tmp_path / "whole.jsonl", [{"id": "q0", "correct": True}, {"id": "q1", "correct": False}])
    page = open_report(make_run(2, model=reader, schema=SCHEMA), "--labels", labels)
    expect(page.locator(".plots h3")).to_have_text(["ROC", "Risk and coverage", "Scores of right and wrong answers"])


def test_choices_show_their_probabilities_and_a_policy_its_decision(open_report, make_run):
    run = make_run(2, choices=["bird", "cat", "dog"])
    first, second = records = read_rows(run / "records.jsonl")
    first["result"] |= {"p_wrong": 0.62, "abstain": True, "probabilities": {"bird": 0.1, "cat": 0.7, "dog": 0.2}}
    second["result"] |= {"p_wrong": 0.0, "abstain": False}
    write_rows(run / "records.jsonl", records)
    page = open_report(run, view="Items")
    expect(page.locator(".card:visible").filter(has_text=second["id"])).to_contain_text("under 1% likely to be wrong")
    page.get_by_label("Show").select_option("Abstains")
    expect(page.locator(".card:visible")).to_contain_text("62% likely to be wrong")
    expect(page.locator(".card:visible .bars li")).to_have_text(["70%cat", "20%dog", "10%bird"])
