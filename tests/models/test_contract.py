"""The rules that every back end keeps. A new one joins by adding a line to `BACK_ENDS`."""

import json
import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from tests.support import tiny
from tests.support.server import Response, by_content, completion
from vse.media.images import open_picture
from vse.media.views import View
from vse.models.backends import BACKENDS, capabilities_of, load_model
from vse.models.capabilities import Capability
from vse.models.contract import Message, Request
from vse.pipeline.plan import plan_from_options

PICTURE = open_picture(np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8))


def request(text="What?", **changes):
    return replace(Request((Message("user", (PICTURE, text)),), None, 1, 0, 6), **changes)


@dataclass
class BackEnd:
    options: dict
    break_it: object
    """Given the loaded model, makes every later sample fail."""
    is_seeded: bool = True


def local(tmp_path, monkeypatch, server):
    def break_it(model):
        monkeypatch.setattr("torch.nn.functional.linear", lambda *_: (_ for _ in ()).throw(MemoryError))

    return BackEnd({"model": tiny.save(tiny.idefics3, tmp_path)}, break_it)


def hosted(tmp_path, monkeypatch, server):
    def respond(body):
        asked = body.get("response_format", {}).get("json_schema", {}).get("schema")
        text = (
            by_content({**body, "seed": body["seed"] if body["temperature"] else None})
            + json.dumps(body["messages"])[-12:-5]
        )
        if asked:
            text = json.dumps({"answer": asked["properties"]["answer"]["enum"][0]})
        token = {"token": text, "logprob": -0.5}
        return completion(text, logprobs=[token | {"top_logprobs": [token]}])

    server.respond = respond
    options = {"model": "mock", "base_url": server.url, "retries": 0}
    return BackEnd(options, lambda model: setattr(server, "respond", lambda body: Response(500, {})))


def function(tmp_path, monkeypatch, server):
    works = [True]
    options = {"model": lambda image, prompt, temperature: works[0] and f"{prompt} {sum(image.tobytes())}"}
    return BackEnd(options, lambda model: works.clear(), is_seeded=False)


BACK_ENDS = {"local": local, "hosted": hosted, "function": function}


@pytest.fixture(params=BACK_ENDS)
def back_end(request, tmp_path, monkeypatch, server):
    return BACK_ENDS[request.param](tmp_path, monkeypatch, server)


@pytest.fixture
def model(back_end):
    return load_model(plan_from_options(back_end.options).models["vision"])


def texts(replies):
    return [[sample.text for sample in reply.samples] for reply in replies]


def test_every_back_end_is_under_test():
    # The reader of printed text answers no questions, and is tested with on-page.
    assert BACK_ENDS.keys() == BACKENDS.keys() - {"reader"}


def test_it_says_what_it_is_and_can_do_no_more_than_was_known_before_loading(model):
    assert model.card.name == model.spec.name
    assert model.parallel_requests >= 1
    assert model.capabilities <= capabilities_of(model.spec)


def test_each_request_gets_its_samples_and_the_cost_of_them(model):
    replies = model.reply([request(samples=3, temperature=1), request("Why?")])
    assert [len(reply.samples) for reply in replies] == [3, 1]
    assert [reply.usage.requests for reply in replies] == [3, 1]
    assert [len(reply.image_sizes) for reply in replies] == [1, 1]
    assert all(sample.valid and sample.text for reply in replies for sample in reply.samples)
    assert model.reply([]) == []


def test_replies_keep_the_order_of_their_requests_whatever_the_batch(model):
    requests = [request("One?"), request("A second, longer one?", view=View("noise", 0, 0, 80)), request("Three")]
    together = texts(model.reply(requests))
    assert together == [texts(model.reply([each]))[0] for each in requests]
    assert together == texts(model.reply(requests[::-1]))[::-1]
    assert len({text for (text,) in together}) == len(requests)


def test_a_view_reaches_the_model(model):
    views = [None, *(View("noise", number, 0, 200) for number in range(6))]
    assert len({text for (text,) in texts(model.reply([request(view=view) for view in views]))}) > 1


def test_a_seed_fixes_the_samples_where_the_back_end_takes_one(model, back_end):
    first, again, other = texts(model.reply([request(samples=8, temperature=1, seed=seed) for seed in (1, 1, 2)]))
    assert first == again
    assert (first != other) == back_end.is_seeded


def test_a_failure_is_a_sample_that_says_why(model, back_end):
    back_end.break_it(model)
    (reply,) = model.reply([request(samples=2, temperature=1)])
    assert [(sample.status, sample.text, bool(sample.problem)) for sample in reply.samples] == [
        ("failed", "", True)
    ] * 2


def test_it_gives_token_probabilities_exactly_if_it_says_so(model):
    (sample,) = model.reply([request()])[0].samples
    has_them = Capability.TOKEN_PROBABILITIES in model.capabilities
    assert (sample.logprobs is not None, sample.entropies is not None) == (has_them, has_them)
    assert len(sample.logprobs or ()) == len(sample.entropies or ())


def test_it_is_held_to_choices_exactly_if_it_says_so(model):
    (sample,) = model.reply([request(choices=("apple", "pear"))])[0].samples
    assert ("apple" in sample.text or "pear" in sample.text) == (Capability.CONSTRAINTS in model.capabilities)


def test_it_scores_continuations_or_fails_them_without_a_call(model):
    scored, sampled = model.reply([request(samples=2, continuations=("Yes", "No way")), request()])
    assert sampled.samples[0].valid
    if Capability.CONTINUATIONS in model.capabilities:
        assert [sample.text for sample in scored.samples] == ["Yes", "No way"]
        assert 0 < sum(math.exp(sum(sample.logprobs)) for sample in scored.samples) < 1
    else:
        assert [sample.status for sample in scored.samples] == ["failed", "failed"]
        assert scored.usage.requests == 0


def test_it_shows_hidden_states_exactly_if_it_says_so(model):
    (sample,) = model.reply([request(hidden_states=True)])[0].samples
    assert (sample.hidden_states is not None) == (Capability.HIDDEN_STATES in model.capabilities)
