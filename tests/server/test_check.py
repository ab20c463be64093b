import pytest

from tests.server.serving import error_of, in_thread, png
from tests.support.claims import CAPTION, sees
from tests.support.documents import INVOICE, pdf_of
from tests.support.server import prompt_in


@pytest.fixture
def served(serve):
    return serve()


def check(served, answer, **more):
    return served.http.post(
        "/check", files={"image": ("photo.png", png())}, data={"question": "What?", "answer": answer, **more}
    )


def test_check_scores_a_given_answer_while_ask_draws_its_own(served, server):
    server.respond = lambda body: "cat"
    results = [check(served, answer).json() for answer in ("It is a cat.", "dog")]
    assert [(each["method"], each["uncertainty"]) for each in results] == [("cross-check", 0), ("cross-check", 1)]
    assert served.ask().json()["method"] == "vse-plus"


def test_a_json_answer_is_checked_by_field(served, server):
    server.respond = lambda body: '{"legs": 4, "fur": true}'
    fields = check(served, '{"legs": 3, "fur": true}').json()["fields"]
    assert (fields["legs"]["verdict"], fields["fur"]["verdict"]) == ("doubted", "backed")


def test_json_needs_no_question_and_other_systems_can_be_witnesses(served, server):
    def upload(**fields):
        return served.http.post("/check", files={"image": ("invoice.pdf", pdf_of(INVOICE))}, data=fields)

    server.respond = lambda body: '{"total": 1481.4}'
    doubted = upload(answer='{"total": 1431.4}', others=['{"total": 1481.4}'])
    assert (doubted.headers["X-VSE-Verdict"], doubted.json()["units"][0]["suggestion"]) == ("doubted", 1481.4)
    assert "others" in [reason["source"] for reason in doubted.json()["units"][0]["reasons"]]
    assert "question" in error_of(upload(answer="A cat"), 400)


def test_with_no_torch_and_no_model_it_still_checks_documents(monkeypatch):
    for module in ("vse.cli.serve", "vse.models.backends"):
        monkeypatch.setattr(f"{module}.has_torch", lambda: False)
    with in_thread(monkeypatch) as served:
        sent = {"files": {"image": ("invoice.pdf", pdf_of(INVOICE))}, "data": {"answer": '{"total": 1481.4}'}}
        assert served.http.post("/check", **sent).json()["verdict"] == "backed"
        assert "--base-url" in error_of(served.ask(), 502)


def test_a_bad_request_calls_no_model(served, server):
    assert "answer" in error_of(check(served, ""), 400)
    assert "empty" in error_of(check(served, " "), 400)
    assert "model" in error_of(check(served, "cat", model="other"), 400)
    assert server.bodies == []


def test_every_route_works_with_a_witness(serve, server):
    server.respond = lambda body: "cat" if body["model"] == "mock" else "dog"
    served = serve("--witness", f"other@{server.url}")
    assert served.chat(model="mock").uncertainty["uncertainty"] == 1
    assert [each["text"] for each in served.ask(gallery=True).json()["gallery"]] == ["dog"] * 5
    assert check(served, "cat").json()["uncertainty"] == 0.5
    assert served.http.post("/score", json={"question": "?", "samples": ["a", "b"]}).json()["method"] == "vse"


def test_a_policy_for_drawn_answers_is_not_applied_to_given_ones(serve, policy):
    assert "answers were drawn and are now given" in error_of(check(serve("--policy", policy), "cat"), 400)


def test_claims_by_request_and_for_the_whole_server(served, serve, server):
    server.respond = lambda body: sees()(None, prompt_in(body))
    results = [
        check(served, CAPTION, claims="true").json(),
        served.ask(claims=True, gallery=True).json(),
        serve("--claims").chat().uncertainty,
    ]
    for result in results:
        doubted = [CAPTION[each["start"] : each["end"]] for each in result["claims"] if each["uncertainty"]]
        assert (result["method"], doubted) == ("claim-check", ["zebra", "stands near the rug"])
    assert served.ask().json()["claims"] is None
