from dataclasses import replace

import pytest
import torch

from tests.models.test_local import every_family, local, picture, request
from tests.support import tiny
from vse.media.views import render
from vse.models.local.families import sizing_for


def by_one_forward_pass(family, asked, reply):
    """Log-probabilities of the reply and its end, in the chat that transformers' own template writes."""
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
    start = end - len(f" {reply}".encode()) - 1
    with torch.inference_mode():
        logprobs = model(**inputs).logits[0, start - 1 : end - 1].log_softmax(-1)
    return logprobs.gather(1, inputs["input_ids"][0, start:end, None])[:, 0].tolist()


@every_family
def test_continuations_get_the_probabilities_of_a_forward_pass_beside_sampled_replies(family):
    replies = ("red", "red café", "no")
    asked = replace(request(picture(90, 60), "Which?", samples=3, max_tokens=1), continuations=replies)
    model, _ = local(family)
    scored, sampled = model.reply([asked, request(picture(90, 60), "Which?")])
    for sample, reply in zip(scored.samples, replies, strict=True):
        assert (sample.text, sample.status) == (reply, "ok")
        assert sample.logprobs == pytest.approx(by_one_forward_pass(family, asked, reply), abs=1e-3)
    assert sampled.samples[0].text == model.reply([request(picture(90, 60), "Which?")])[0].samples[0].text


def test_a_continuation_that_the_model_has_no_room_for_fails_at_once():
    asked = replace(request(picture(40, 40), "Which?"), continuations=("x" * 5000,))
    (sample,) = local()[0].reply([asked])[0].samples
    assert (sample.status, "the model reads 4,096" in sample.problem) == ("failed", True)
