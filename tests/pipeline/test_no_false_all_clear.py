"""With no options, an answer that nothing supports, or a part that nothing looked at, never passes as sound."""

import json

import pytest
from PIL import Image

import vse
from tests.support.server import prompt_in

BOTTLES = [{"object": "bottles", "count": 3}]


def says_left_once(image, prompt, temperature):
    return "right" if temperature else "left"


def test_an_answer_that_no_sample_supports_is_doubted(photo):
    assert vse.ask(photo, "Which way?", model=says_left_once, distance="exact").uncertainty >= 0.5
    assert vse.score("Which way?", ["right"] * 5, "left", distance="exact").uncertainty >= 0.5
    assert vse.score("Read it.", ['{"total":9}'] * 5, '{"total":1}', distance="exact").uncertainty >= 0.5


@pytest.mark.parametrize("options", [{"method": "vse"}, {"preset": "paper"}])
def test_the_method_of_the_paper_looks_only_at_the_samples(photo, options):
    result = vse.ask(photo, "Which way?", model=says_left_once, distance="exact", **options)
    assert (result.method, result.uncertainty, result.answer_support) == ("vse", 0, 0)


def test_no_policy_accepts_an_answer_that_no_sample_supports(tmp_path, photo):
    def model(image, prompt, temperature):
        return "right" if temperature and image.width == 48 else "left"

    for number in range(40):
        Image.new("RGB", (8, 8), (number, 0, 0)).save(tmp_path / f"{number}.png")
    table = tmp_path / "items.csv"
    table.write_text("image,question,reference\n" + "".join(f"{number}.png,Which way?,left\n" for number in range(40)))
    policy = vse.run(table, tmp_path / "run", model=model, method="vse", distance="exact").calibrate(0.2)
    supported, unsupported = (
        vse.ask(image, "Which way?", model=model, policy=policy) for image in (tmp_path / "0.png", photo)
    )
    assert (supported.uncertainty, supported.abstain) == (0, False)
    assert (unsupported.uncertainty, unsupported.abstain, unsupported.p_wrong) == (0, True, None)


def check(photo, answer, reply, **options):
    return vse.check(photo, "Read it.", answer, model=lambda *_: json.dumps(reply), distance="exact", **options)


def test_text_is_a_field_like_any_other(photo):
    result = check(photo, {"text": "STOP", "colour": "blue"}, {"text": "STOP", "colour": "red"})
    assert {name: field.verdict for name, field in result.fields.items()} == {"text": "backed", "colour": "doubted"}


@pytest.mark.parametrize("written", [list, json.dumps, lambda rows: f"```json\n{json.dumps(rows)}\n```"])
def test_a_list_is_checked_by_field(photo, written):
    result = check(photo, written([{"object": "bottles", "count": 300}]), BOTTLES)
    assert {name: field.verdict for name, field in result.fields.items()} == {
        "[0].object": "backed",
        "[0].count": "doubted",
    }


@pytest.mark.parametrize(
    "broken", ['{"count": 300,}', '[{"count": 300},]', "{'count': 300}", '{"count": 3', "{count: 3}"]
)
def test_broken_json_is_refused_and_not_checked_as_a_phrase(photo, broken):
    with pytest.raises(vse.InputError, match="JSON"):
        check(photo, broken, BOTTLES)


def test_a_column_of_json_is_checked_by_field_with_no_schema(tmp_path, photo, server, cli):
    server.respond = lambda body: json.dumps({"shop": "Aldi"} if "shop" in prompt_in(body) else {"total": 9})
    answers = ['{"shop": "Walmart"}', '{"total": 9}', '{"total": 9,}', "nine"]
    table = tmp_path / "items.jsonl"
    table.write_text(
        "\n".join(json.dumps({"image": photo.name, "question": "Read it.", "said": said}) for said in answers)
    )
    cli("run", table, "--out", tmp_path / "run", "--answer-column", "said", *server.flags)
    wrong, right, broken, plain = vse.load_run(tmp_path / "run")
    assert (wrong.result.fields["shop"].verdict, right.result.fields["total"].verdict) == ("doubted", "backed")
    assert "JSON" in broken.error
    assert "JSON" in plain.error


def sees_only_a_bottle(image, prompt, temperature):
    questions = (line.split(". ", 1) for line in prompt.splitlines()[1:])
    return json.dumps({number: "yes" if "bottle" in question else "no" for number, question in questions})


def check_claims(photo, text):
    return vse.check(photo, "Describe it.", text, claims=True, model=sees_only_a_bottle)


@pytest.mark.parametrize(
    "rest",
    [
        ". It is raining.",
        " and it is raining.",
        ", but it is night.",
        ". They are dancing.",
        ". There appears to be a dog.",
        ". There is probably a dog.",
        ". There might be a dog.",
        ". It looks like a dog is sleeping.",
    ],
)
def test_whatever_follows_a_true_claim_is_checked(photo, rest):
    result = check_claims(photo, f"There is a bottle{rest}")
    assert result.claims[0].uncertainty == 0
    assert result.uncertainty == 1


@pytest.mark.parametrize("rest", ["那里有一只狗。", "Там собака.", "Hay perros aquí."])
def test_words_in_another_language_are_unchecked(photo, rest):
    result = check_claims(photo, f"There is a bottle in the picture. {rest}")
    assert [claim.uncertainty for claim in result.claims] == [0, None]
    assert result.uncertainty == 0.45


def test_a_mood_or_a_courtesy_is_no_claim(photo):
    text = "Sure! There is a bottle. The overall atmosphere is peaceful. Would you like to know more?"
    assert [claim.text for claim in check_claims(photo, text).claims] == ["There is a bottle."]
