from dataclasses import replace

import pytest
import torch

from tests.models.test_local import every_family, local, picture, request
from tests.support import tiny
from vse.local.families import sizing_for
from vse.local.features import ImageEncoder
from vse.local.prefill import Prefiller
from vse.local.prompts import PromptBuilder
from vse.media.views import render
from vse.records.arrays import unpack_vector


def forward_pass(family, asked, reply):
    """The output for the chat that transformers' own template writes, its tokens, and where the reply has ended."""
    model, processor = tiny.build(family)
    sizing = sizing_for(model.config.model_type, processor.image_processor, None)
    image = render(asked.pictures[0], sizing.fit(asked.pictures[0].pixels.size), None)
    chat = [
        {
            "role": "user",
            "content": [{"type": "image", "image": image}, {"type": "text", "text": asked.messages[0].text}],
        },
        {"role": "assistant", "content": [{"type": "text", "text": reply}]},
    ]
    options = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
    inputs = processor.apply_chat_template(chat, processor_kwargs=sizing.processor_options, **options)
    # The tiny tokenizers spend a token on each byte, and their template always ends with a new turn.
    end = inputs["input_ids"].shape[1] - len("assistant:")
    with torch.inference_mode():
        return model(**inputs, output_hidden_states=True), inputs["input_ids"][0], end


def by_one_forward_pass(family, asked, reply):
    """The log-probabilities of the reply's tokens and its end."""
    output, tokens, end = forward_pass(family, asked, reply)
    start = end - len(f" {reply}".encode()) - 1
    return output.logits[0, start - 1 : end - 1].log_softmax(-1).gather(1, tokens[start:end, None])[:, 0].tolist()


@every_family
@pytest.mark.parametrize("at_once", [256, 5])
def test_continuations_get_the_probabilities_of_a_forward_pass_beside_sampled_replies(family, at_once, monkeypatch):
    monkeypatch.setattr("vse.local.continuations.TOKENS_AT_ONCE", at_once)
    replies = ("red", "red café", "no")
    asked = replace(request(picture(90, 60), "Which?", samples=3, max_tokens=1), continuations=replies)
    model, _ = local(family)
    scored, sampled, _ = model.reply(
        [asked, request(picture(90, 60), "Which?"), request(picture(50, 90), "A longer one?")]
    )
    for sample, reply in zip(scored.samples, replies, strict=True):
        assert (sample.text, sample.status) == (reply, "ok")
        assert sample.logprobs == pytest.approx(by_one_forward_pass(family, asked, reply), abs=1e-3)
    assert sampled.samples[0].text == model.reply([request(picture(90, 60), "Which?")])[0].samples[0].text


def test_a_continuation_that_the_model_has_no_room_for_fails_at_once():
    asked = replace(request(picture(40, 40), "Which?"), continuations=("x" * 5000,))
    (sample,) = local()[0].reply([asked])[0].samples
    assert (sample.status, "the model reads 4,096" in sample.problem) == ("failed", True)


@every_family
def test_hidden_states_are_those_of_a_forward_pass_at_the_replys_last_token(family):
    asked = replace(request(picture(90, 60), "Which?"), continuations=("red",), hidden_states=True)
    (sample,) = local(family)[0].reply([asked])[0].samples
    output, _, end = forward_pass(family, asked, "red")
    # The tiny models have two layers, and the states of the embeddings come first.
    for layer, states in {"middle": output.hidden_states[1], "last": output.hidden_states[2]}.items():
        assert unpack_vector(sample.hidden_states[layer]) == pytest.approx(states[0, end - 2].tolist(), abs=1e-3)


@every_family
def test_prompts_read_as_one_tree_give_the_logits_of_a_forward_pass_each(family):
    model, processor = tiny.build(family)
    builder = PromptBuilder(processor, lambda _: sizing_for(model.config.model_type, processor.image_processor, None))
    texts = ("Is it red?", "Is it a cat?", "Why?", "Is it red?!")
    prompts = [builder.build(request(picture(90, 60), text)) for text in texts]
    prefiller = Prefiller(model, ImageEncoder(model, None))
    with torch.inference_mode():
        together = prefiller.next_logits(prompts)
        alone = torch.stack([model(**each.inputs).logits[0, -1] for each in prompts])
        assert prefiller.next_logits([*prompts, builder.build(request(picture(50, 90), "Why?"))]) is None
    if family is tiny.gemma3:  # Its sliding window would count the other prompts' tokens.
        assert together is None
    else:
        torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)
