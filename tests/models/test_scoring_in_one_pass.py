from dataclasses import replace

import pytest

from tests.models.test_continuations import by_one_forward_pass
from tests.models.test_local import every_family, local, picture, request


@pytest.mark.slow
@every_family
@pytest.mark.parametrize("most_tokens", [256, 0])
def test_replies_that_are_only_scored_get_the_probabilities_of_a_forward_pass(family, most_tokens, monkeypatch):
    monkeypatch.setattr("vse.local.prefill.MAX_TOKENS_OF_A_TREE", most_tokens)
    replies = ("red café", "no", "red", "rose")
    asked = replace(request(picture(90, 60), "Which?", samples=len(replies)), continuations=replies)
    (scored,) = local(family)[0].reply([asked])
    for sample, reply in zip(scored.samples, replies, strict=True):
        assert sample.logprobs == pytest.approx(by_one_forward_pass(family, asked, reply), abs=1e-3)
