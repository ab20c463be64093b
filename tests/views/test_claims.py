from playwright.sync_api import expect

import vse
from tests.support.claims import sees
from tests.support.fakes import read_rows

TEXT = "😀 A dog <img src=x onerror=alert(1)>. A zebra."


def test_doubtful_words_are_marked_and_claims_can_be_labelled(make_run, open_report, save):
    def give_captions(rows):
        for row in rows:
            row["caption"] = TEXT

    run = make_run(2, give_captions, model=sees(), claims=True, method="auto", answer_column="caption")
    page = open_report(run, view="Items")
    card = page.locator(".card:visible").first
    expect(card).to_contain_text(TEXT)
    assert card.locator("mark").all_inner_texts() == ["zebra"]
    card.locator(".field", has_text="There is a zebra.").get_by_role("button", name="Wrong").click()
    (label,) = read_rows(labels := save(page))
    graded = [claim for row in vse.load_run(run).rows(labels=labels) for claim in row["claims"]]
    assert [(each["text"], each["correct"]) for each in graded if each["correct"] is not None] == [
        ("There is a zebra.", False)
    ]
    assert label["claim"].startswith("object[")
