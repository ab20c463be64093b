from collections import Counter

import pytest
from PIL import Image

import vse
from tests.support.fakes import pixel_model
from tests.support.server import completion, prompt_in
from vse.answers.selection import read_settings

EXACT = {"distance": "exact", "method": "vse"}


def recording(calls, answer=lambda temperature: "cat"):
    def model(image, prompt, temperature):
        calls.append((image.tobytes(), prompt, temperature))
        return answer(temperature)

    return model


def test_a_greedy_answer_on_the_clean_image_and_one_sample_from_each_of_ten_views(photo):
    calls = []
    result = vse.ask(photo, " What {is} it? ", model=recording(calls), **EXACT)
    prompt = " What {is} it? \nAnswer the question using a single word or phrase."
    assert calls[0] == (Image.open(photo).tobytes(), prompt, 0)
    assert [call[1:] for call in calls[1:]] == [(prompt, 1)] * 10
    assert len({call[0] for call in calls}) == 11
    assert (result.views_used, result.samples_valid, result.uncertainty, result.warnings) == (10, 10, 0, [])


@pytest.mark.parametrize(("instruction", "prompt"), [("", "What?"), (None, "What?"), ("Be brief.", "What?\nBe brief.")])
def test_the_instruction_can_be_replaced_or_turned_off(photo, instruction, prompt):
    calls = []
    vse.ask(photo, "What?", model=recording(calls), instruction=instruction, **EXACT)
    assert {call[1] for call in calls} == {prompt}


def test_the_answer_is_not_clustered_and_a_warning_says_when_the_views_contradict_it(photo):
    result = vse.ask(photo, "What?", model=recording([], lambda heat: "dog" if heat else "cat"), **EXACT)
    assert (result.answer, result.uncertainty, result.answer_support) == ("cat", 0, 0)
    assert [notice.code for notice in result.warnings] == ["answer-not-majority"]


def test_a_tie_for_the_most_views_is_no_reason_to_warn():
    assert vse.score("What?", ["cat", "dog"], answer="Dog.", **EXACT).warnings == []


def test_bad_items_in_a_batch_do_not_stop_the_others(photo, tmp_path):
    sizes = [(1, 1), (300, 3), (2010, 10)]
    images = [photo, *(Image.new("RGB", size) for size in sizes), tmp_path / "absent.png", photo]
    outcomes = list(vse.Assessor(pixel_model, **EXACT).ask_many((image, "What?") for image in images))
    assert [type(each) for each in outcomes] == [vse.Assessment] * 4 + [vse.InputError, vse.Assessment]
    assert outcomes[0].samples == outcomes[-1].samples


def test_a_function_that_raises_gives_failed_samples(photo):
    def flaky(temperature, replies=iter(["cat", "cat", None, "dog", "dog"])):  # noqa: B008
        return next(replies) or 1 / 0

    result = vse.ask(photo, "What?", model=recording([], flaky), views=4, **EXACT)
    assert result.samples == ["cat", "dog", "dog"]
    assert "ZeroDivisionError" in result.warnings[-1].message


def test_a_method_that_the_model_cannot_serve_is_not_available(photo):
    with pytest.raises(vse.InputError, match="not available"):
        vse.ask(photo, "What?", model=pixel_model, method="avg-prob")


def purpose_of(body):
    prompt = prompt_in(body)
    for word, purpose in {"Reword": "paraphrase", "Context": "support", "confident": "confidence"}.items():
        if word in prompt:
            return purpose
    kind = "sample" if body["temperature"] else "answer"
    return f"reworded {kind}" if prompt.startswith("Which is it? Use {}.\n") else kind


def test_all_methods_share_their_evidence(server, photo):
    def respond(body):
        prompt = prompt_in(body)
        text = "Which is it?" if "Reword" in prompt else "No" if "Context" in prompt else "cat"
        text = "90" if "confident" in prompt else "dog" if text == "cat" and body["seed"] % 2 else text
        token = {"token": text, "logprob": -0.5}
        return completion(text, logprobs=[token | {"top_logprobs": [token]}])

    server.respond = respond
    result = vse.ask(photo, "What? Use {}.", methods="all", helper_base_url=server.url, **server.vse_options)
    assert None not in result.scores.values()
    views, paraphrases = 10, 5
    assert Counter(map(purpose_of, server.bodies)) == {
        "answer": 1,
        "sample": views + views + 3 * 3,  # Clean, perturbed, and three from each of the three views of vse-plus.
        "confidence": 1,
        "paraphrase": paraphrases,
        "reworded answer": paraphrases,
        "reworded sample": paraphrases,
        "support": 1,  # "dog" is the only rival to the answer.
    }
    assert result.usage.requests == len(server.bodies)
    assert result.views_used == views + paraphrases  # Each reworded sample has a blurred view of its own.


def test_given_samples_may_be_numbers_empty_or_carry_probabilities():
    answer = {"text": "3", "logprobs": [-1.0, -2.0]}
    result = vse.score("How many?", [3, "three", None, 4.0], answer, methods="all", **EXACT)
    assert (result.samples_valid, result.scores["sequence-prob"]) == (3, 3)
    assert result.uncertainty == pytest.approx(4 / 9)
    assert "verbalized" not in result.scores
    with pytest.raises(vse.InputError, match="not available"):
        vse.score("How many?", ["3", "4"], methods="verbalized")


@pytest.mark.parametrize("samples", ["cat", [], ["cat"], ["cat"] * 257, [{"cat"}, {"dog"}], None])
def test_bad_samples_are_refused(samples):
    with pytest.raises(vse.InputError):
        vse.score("What?", samples)


def test_variants_have_one_name():
    result = vse.score("?", ["a", "b"], methods="SE:views=clean, snne:views=perturbed,tau=2.0", **EXACT)
    assert list(result.scores) == ["vse", "se", "snne:tau=2:views=perturbed"]


def test_the_preset_pins_the_papers_settings_and_gives_way_to_options():
    paper = read_settings({"preset": "paper", "views": 5})
    assert (paper.distance_model, paper.sigma, paper.views) == ("microsoft/deberta-v2-xlarge-mnli", 20, 5)
    assert read_settings({"preset": "paper", "distance": "cosine"}).distance_model is None
