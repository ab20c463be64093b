import math

import numpy as np
import pytest
import torch

from tests.support import tiny
from vse.local.model import LocalModel
from vse.media.images import open_picture
from vse.models.contract import Message, Request
from vse.models.specs import LocalSpec

GREY = np.full((112, 168, 3), 128, dtype=np.uint8)


def asking(pixels):
    return Request((Message("user", (open_picture(pixels), "What is it?")),), None, 1, 0, 1)


def built(family, **settings):
    model, processor = tiny.build(family)
    local = LocalModel("tiny", model, processor, LocalSpec(name="tiny", **settings))
    return local.hidden_states, model, local._prompts


def plain_forward(model, prompt):
    """What transformers itself feeds the language model, and gets from it."""
    fed = []
    language = model.base_model.get_decoder()
    hook = language.register_forward_pre_hook(lambda _, __, named: fed.append(named["inputs_embeds"]), with_kwargs=True)
    with torch.inference_mode():
        output = model(**prompt.inputs, output_hidden_states=True)
    hook.remove()
    return fed[0][0], output


@pytest.mark.parametrize("family", tiny.FAMILIES, ids=lambda family: family.__name__)
def test_the_lens_reads_exactly_the_tokens_that_the_image_replaced(family):
    inside, model, prompts = built(family)
    request = asking(np.random.default_rng(0).integers(256, size=GREY.shape, dtype=np.uint8))
    prompt = prompts.build(request)
    fed, output = plain_forward(model, prompt)
    replaced = (fed != model.get_input_embeddings()(prompt.inputs["input_ids"][0])).any(dim=1)
    assert inside.visual_positions(prompt).tolist() == replaced.nonzero()[:, 0].tolist()
    truth = torch.distributions.Categorical(logits=output.logits[0, replaced]).entropy()
    assert inside.lens(request)[0] == pytest.approx(truth.tolist(), abs=1e-4)
    with torch.inference_mode():
        logits = model.get_output_embeddings()(torch.tensor(inside.embedding(request)))
    assert logits.tolist() == pytest.approx(output.logits[0, -1].tolist(), abs=1e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES[:-1], ids=lambda family: family.__name__)
def test_the_top_right_of_the_grid_is_the_top_right_of_the_image(family):
    inside, model, prompts = built(family, max_side=168 if family is not tiny.idefics3 else 64)
    for name, weights in model.named_parameters():
        if "vision" in name and "out_proj" in name:  # Random attention would spread the mark over every token.
            weights.data.zero_()
    marked = GREY.copy()
    marked[:24, -24:] = (255, 0, 0)
    before, after = (prompts.build(asking(each)) for each in (GREY, marked))
    change = (plain_forward(model, after)[0] - plain_forward(model, before)[0]).norm(dim=1)
    over_the_image = change[inside.visual_positions(after)][inside.grid(after)]
    assert min(over_the_image.shape) >= 2
    assert over_the_image[0, -1] == over_the_image.max()


def test_an_unknown_architecture_has_no_grid():
    entropies, grid = built(tiny.llava)[0].lens(asking(GREY))
    assert (len(entropies), grid) == (4, None)


def test_uniform_logits_give_log_v():
    inside, model, _ = built(tiny.idefics3)
    model.get_output_embeddings().weight.data.zero_()
    assert inside.lens(asking(GREY))[0] == pytest.approx([math.log(model.config.text_config.vocab_size)] * 4)
