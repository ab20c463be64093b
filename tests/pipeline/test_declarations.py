"""What the pipeline does with what probes, estimators and models declare."""

import math
import runpy
from pathlib import Path

import pytest

import vse
from tests.support import tiny
from tests.support.fakes import pixel_model
from tests.support.server import prompt_in
from vse.models import pool

EXACT = {"distance": "exact"}


def in_turn(*replies):
    waiting = iter(replies)
    return lambda image, prompt, temperature: next(waiting)


def test_the_examples_probe_gets_meanings_and_support(photo):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "my_methods.py")
    result = vse.ask(photo, "What?", model=in_turn("cat", "cat", "dog", "Cat.", "cat"), method="masked-doubt", **EXACT)
    assert (result.uncertainty, result.answer_support) == (0.25, 0.75)
    assert [(each.text, each.weight) for each in result.meanings] == [("cat", 0.75), ("dog", 0.25)]


@pytest.mark.parametrize(
    ("turns", "answers", "is_shown"),
    [
        (lambda subject: [], True, True),
        (lambda subject: [], False, False),
        (lambda subject: ["Is the picture sharp?"], False, False),
        (lambda subject: [subject.prompt(), "cat", "Look again."], False, False),
        (lambda subject: [subject.prompt(), "cat", "Look again."], True, True),
    ],
)
@pytest.mark.parametrize("choices", [None, ["cat", "dog"]])
def test_a_probes_samples_are_shown_and_checked_if_they_are_answers(photo, turns, answers, is_shown, choices):
    vse.probe("mine", calls=2, answers=answers)(lambda subject: [subject.request(*turns(subject), samples=2)])
    vse.estimator("nothing", needs=["mine"])(lambda evidence: 0)
    model = in_turn("cat", "Dog.", "cat")
    result = vse.ask(photo, "What?", model=model, method="nothing", choices=choices, **EXACT)
    assert result.samples == (["dog" if choices else "Dog.", "cat"] if is_shown else [])
    assert result.answer_support == (0.5 if is_shown else None)


def test_a_probe_of_ones_own_may_repeat_and_take_given_samples(photo):
    @vse.probe("until-two-agree", calls=9, answers=True, repeats=lambda settings: True, takes_given_samples=True)
    def until_two_agree(subject):
        texts = [each.text for each in subject.by_view("until-two-agree").get(None, [])]
        return [subject.request()] if len(set(texts)) == len(texts) else []

    vse.estimator("tries", needs=["until-two-agree"])(lambda evidence: len(evidence.texts("until-two-agree")))
    assert vse.ask(photo, "What?", model=in_turn("a", "b", "c", "b"), method="tries", **EXACT).uncertainty == 3
    assert vse.score("What?", ["a", "b"], method="tries", **EXACT).uncertainty == 2


@pytest.fixture
def yes_method():
    @vse.probe("yes", calls=1, requires=["continuations"])
    def yes(subject):
        return [subject.request(continuations=["yes"])]

    vse.estimator("not-yes", needs=["yes"])(lambda evidence: -sum(evidence.samples("yes")[0].logprobs))


def test_a_plugin_scores_a_continuation_on_a_local_model(yes_method, photo, tmp_path):
    options = {"model": tiny.save(tiny.idefics3, tmp_path), "max_tokens": 4, "instruction": ""}
    result = vse.ask(photo, "What?", method="not-yes", **options)
    assert 0 < result.uncertainty < math.inf
    assert result.samples == []


def test_continuations_must_be_declared(photo):
    vse.probe("sly", calls=1)(lambda subject: [subject.request(continuations=["yes"])])
    vse.estimator("sly", needs=["sly"])(lambda evidence: 0)
    with pytest.raises(vse.InputError, match=r"requires=\['continuations'\]"):
        vse.ask(photo, "What?", model=pixel_model, method="sly")


@pytest.mark.parametrize(
    "declared", [{"requires": ["x-ray"]}, {"requires": "continuations"}, {"asks": "The DistanceModel"}]
)
def test_a_bad_declaration_is_refused(declared):
    with pytest.raises(vse.InputError):
        vse.probe("bad", calls=1, **declared)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--method", "not-yes"], "cannot score a given continuation"),
        (["--method", "avg-prob", "--server", "anthropic"], "gives no token probabilities"),
        (["--method", "cocoa", "--extra-body", '{"logprobs": null}'], "gives no token probabilities"),
    ],
)
def test_a_main_method_that_the_model_cannot_serve_is_refused_before_any_call(
    cli, server, photo, yes_method, flags, words
):
    assert cli("ask", photo, "What?", *server.vse_flags, *flags).is_one_error("is not available", words)
    assert server.bodies == []


def test_so_is_one_whose_server_is_only_found_out_to_lack_it(cli, server, photo):
    server.pages["/openapi.json"] = {"paths": {"/load_model": {}}}  # How `transformers serve` is recognised.
    assert cli("ask", photo, "What?", *server.vse_flags, "--method", "avg-prob").is_one_error("no token probabilities")
    assert server.bodies == []


def test_other_methods_get_null_and_a_warning_and_all_leaves_out_those_that_cannot_gather(server, photo, yes_method):
    options = {"server": "anthropic", "helper_base_url": server.url, **server.vse_options}
    named = vse.ask(photo, "What?", methods="not-yes,avg-prob", **options)
    assert (named.scores["not-yes"], named.scores["avg-prob"], len(server.bodies)) == (None, None, 11)
    assert "cannot score a given continuation" in " ".join(each.message for each in named.warnings)
    everything = vse.ask(photo, "What?", methods="all", **options).scores
    assert ("not-yes" in everything, everything["avg-prob"]) == (False, None)


def test_a_method_for_another_format_is_refused_or_null_or_left_out(server, photo):
    vse.probe("for-json", calls=1)(lambda subject: [subject.request("Only for JSON")])
    vse.estimator("json-only", needs=["for-json"], formats=["json"])(lambda evidence: 0.5)
    options = {"helper_base_url": server.url, **server.options}
    with pytest.raises(
        vse.InputError, match="json-only is not available: it scores answers in the format json, not text"
    ):
        vse.ask(photo, "What?", method="json-only", **options)
    named = vse.ask(photo, "What?", methods="json-only", **options)
    assert (named.scores["json-only"], named.warnings[-1].code) == (None, "no-score")
    assert "json-only" not in vse.ask(photo, "What?", methods="all", **options).scores
    assert "Only for JSON" not in map(prompt_in, server.bodies)
    server.respond = lambda body: '{"a": 1}'
    assert vse.ask(photo, "What?", method="json-only", schema={"type": "object"}, **options).uncertainty == 0.5


@pytest.fixture
def loaded(monkeypatch):
    """The specs of the models that have been loaded."""
    specs, load = [], pool.load_model
    monkeypatch.setattr(pool, "load_model", lambda spec: specs.append(spec) or load(spec))
    return specs


def test_only_a_setting_that_a_local_model_is_built_with_loads_its_weights_again(photo, tmp_path, loaded):
    options = {"model": tiny.save(tiny.idefics3, tmp_path), "views": 2, "max_tokens": 4, **EXACT}
    first = vse.ask(photo, "What?", **options)
    for change in ({"timeout": 5}, {"retries": 0}, {"concurrency": 2}, {"batch_size": 1}, {"helper_model": "other"}):
        assert vse.ask(photo, "What?", **options, **change).samples == first.samples
    assert len(loaded) == 1
    vse.ask(photo, "What?", max_side=64, **options)
    assert len(loaded) == 2


def test_two_roles_with_one_model_share_its_weights(photo, tmp_path, loaded):
    vse.probe("again", calls=1, asks="twin")(lambda subject: [subject.request(temperature=0)])
    vse.estimator("differs", needs=["again"])(lambda evidence: evidence.texts("again") != [evidence.answer.text])
    folder = tiny.save(tiny.idefics3, tmp_path)
    result = vse.ask(photo, "What?", model=folder, roles={"twin": folder}, method="differs", instruction="")
    assert result.uncertainty == 0
    assert len(loaded) == 1
