from playwright.sync_api import expect

from tests.support.claims import sees

TEXT = "😀 A dog <img src=x onerror=alert(1)>. A zebra."


def test_doubtful_words_are_marked_and_their_claims_come_first(make_run, open_report):
    def give_captions(rows):
        for row in rows:
            row["caption"] = TEXT

    run = make_run(2, give_captions, model=sees(), claims=True, method="auto", answer_column="caption")
    page = open_report(run, view="Items")
    card = page.locator(".card:visible").first
    expect(card).to_contain_text(TEXT)
    assert card.locator("mark").all_inner_texts() == ["zebra"]
    expect(card.locator(".vse-value")).to_have_text(["There is a zebra."])
