import numpy as np

import vse
from tests.server.serving import error_of, image_of, png
from tests.support.server import Response, by_content, image_in


def test_ask_gives_what_the_library_gives(served, server):
    expected = vse.ask(png(), "What is it?", views=4, **server.vse_options).model_dump(mode="json")
    assert served.ask().json() | {"seconds": 0} == expected | {"seconds": 0}


def test_the_gallery_shows_each_sample_with_the_view_that_the_model_saw(served, server):
    result = served.ask(gallery=True).json()
    assert [sample["view"] for sample in result["gallery"]] == [0, 1, 2, 3]
    for sample in result["gallery"]:
        shown = np.asarray(image_of(sample["images"][0]), float).ravel()
        likeness = [np.dot(shown - shown.mean(), np.ravel(image_in(body))) for body in server.bodies]
        assert by_content(server.bodies[np.argmax(likeness)]) == sample["text"]
        assert sample["text"] in result["meanings"][sample["meaning"]]["members"]
    assert len(set(result["samples"])) > 1


def test_the_gallery_follows_adaptive_sampling_and_choices(serve, server):
    server.respond = lambda body: "cat"
    result = serve("--method", "vse", "--adaptive", "--choices", "cat,dog").ask(gallery=True).json()
    assert len(result["gallery"]) == result["samples_valid"]
    assert {sample["view"] for sample in result["gallery"]} == set(range(result["views_used"]))
    assert {(sample["meaning"], len(sample["images"])) for sample in result["gallery"]} == {(0, 1)}


def test_samples_of_the_clean_image_are_shown_with_it(serve):
    gallery = serve("--views", 3, "--method", "se").ask(gallery=True).json()["gallery"]
    assert [(sample["view"], np.std(image_of(sample["images"][0]).convert("L"))) for sample in gallery] == [
        (None, 0)
    ] * 3


def test_a_failed_sample_is_in_the_gallery_with_no_meaning(served, server):
    server.respond = lambda body: "cat" if body["temperature"] == 0 else Response(400, {"error": "busy"})
    gallery = served.ask(gallery=True).json()["gallery"]
    assert [(sample["meaning"], "busy" in sample["problem"]) for sample in gallery] == [(None, True)] * 4


def test_ask_refuses_bad_input(served, server, photo):
    assert "damaged" in error_of(served.ask(image=b"text"), 400)
    assert "views" in error_of(served.ask(views=3), 400)
    assert "empty" in error_of(served.ask(" "), 400)
    assert "image" in error_of(served.http.post("/ask", data={"image": str(photo), "question": "What?"}), 400)
    assert "question" in error_of(served.http.post("/ask", files={"image": png()}), 400)
    assert server.bodies == []


def test_score_needs_no_call_to_the_model(served, server):
    given = {"question": "What?", "samples": ["cat", {"text": "cat"}, "dog"], "answer": "dog"}
    expected = vse.score(**given, method="vse", distance="exact").model_dump(mode="json")
    assert served.http.post("/score", json=given).json() | {"seconds": 0} == expected | {"seconds": 0}
    assert "2 to 256" in error_of(served.http.post("/score", json=given | {"samples": ["cat"]}), 400)
    assert "distance_model" in error_of(served.http.post("/score", json=given | {"distance_model": "x"}), 400)
    assert server.bodies == []


def test_metrics_count_requests_under_a_fixed_set_of_labels(served):
    uncertainty = served.ask().json()["uncertainty"]
    served.ask(" ")
    served.http.get("/anything")
    assert served.http.get("/health").json() == {"status": "ok"}
    for route, status in [("/ask", "200"), ("/ask", "400"), ("other", "404")]:
        assert served.metric("vse_requests_total", route=route, status=status) == 1
    assert served.metric("vse_uncertainty_sum") == uncertainty
    assert served.metric("vse_model_calls_total") == 5
