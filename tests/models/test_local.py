import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from PIL import Image

import vse
from tests.support import tiny
from vse.local.families import sizing_for
from vse.local.loading import load_local
from vse.local.model import LocalModel
from vse.local.sampling import Row, extend
from vse.media.images import open_picture
from vse.media.views import View, render
from vse.models.contract import Message, Request
from vse.models.specs import LocalSpec

every_family = pytest.mark.parametrize("family", tiny.FAMILIES, ids=lambda family: family.__name__)


def picture(width, height, colour=None):
    if colour:
        return open_picture(Image.new("RGB", (width, height), colour))
    return open_picture(np.random.default_rng(width).integers(256, size=(height, width, 3), dtype=np.uint8))


def request(*parts, view=None, samples=1, temperature=0, max_tokens=8, seed=0):
    return Request((Message("user", parts),), view, samples, temperature, max_tokens, seed)


def local(family=tiny.idefics3, **settings):
    model, processor = tiny.build(family)
    return LocalModel("tiny", model, processor, LocalSpec(name="tiny", **settings)), model


def by_generate(family, asked):
    """The text, log-probabilities and entropies from transformers' own greedy `generate`, for one item alone."""
    model, processor = tiny.build(family)
    content, options = asked.messages[0].text, {}
    if asked.pictures:
        sizing = sizing_for(model.config.model_type, processor.image_processor, None)
        images = [render(each, sizing.fit(each.pixels.size), asked.view) for each in asked.pictures]
        content = [*({"type": "image", "image": image} for image in images), {"type": "text", "text": content}]
        options = {"processor_kwargs": sizing.processor_options}
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        **options,
    )
    output = model.generate(
        **inputs,
        do_sample=False,
        repetition_penalty=1.0,
        max_new_tokens=asked.max_tokens,
        output_logits=True,
        return_dict_in_generate=True,
    )
    tokens = output.sequences[0, inputs["input_ids"].shape[1] :]
    steps = torch.distributions.Categorical(logits=torch.cat(output.logits))
    text = processor.decode(tokens, skip_special_tokens=True).strip()
    return text, steps.log_prob(tokens).tolist(), steps.entropy().tolist()


def assert_equal_to_generate(family, requests, replies):
    for asked, reply in zip(requests, replies, strict=True):
        text, logprobs, entropies = by_generate(family, asked)
        for sample in reply.samples:
            assert sample.text == text
            assert sample.logprobs == pytest.approx(logprobs, abs=1e-3)
            assert sample.entropies == pytest.approx(entropies, abs=1e-3)


@every_family
def test_a_mixed_batch_equals_generate_on_each_item_alone(family, tmp_path):
    requests = [
        request(picture(200, 90), "Why?", max_tokens=3),
        request(picture(60, 150), "What is the thing on the left of this rather tall picture?", samples=2),
        request(picture(200, 90), "Why?", view=View("noise", 0, 0, 60), max_tokens=12),
        request(picture(70, 70), picture(120, 50), "Which one?"),
        request(picture(200, 90), "And a second question about the first image?"),
    ]
    model = load_local(LocalSpec(name=tiny.save(family, tmp_path), dtype="float32"))
    replies = model.reply(requests)
    assert_equal_to_generate(family, requests, replies)
    assert replies[0].samples[0].logprobs != pytest.approx(replies[2].samples[0].logprobs[:3], abs=1e-3)


def test_a_helper_batch_equals_generate(tmp_path):
    requests = [request("Hi"), request("A far longer question than that", max_tokens=4)]
    model = load_local(LocalSpec(name=tiny.save(tiny.llama, tmp_path), dtype="float32", sees_images=False))
    assert_equal_to_generate(tiny.llama, requests, model.reply(requests))


@every_family
def test_samples_vary_whatever_the_checkpoint_ships(family):
    (reply,) = local(family)[0].reply([request(picture(64, 64), "What?", samples=6, temperature=1)])
    assert len({sample.text for sample in reply.samples}) >= 5


@every_family
def test_tiny_and_thin_images_are_answered(family):
    sizes = [(1, 1), (300, 3), (2010, 10), (2, 3000)]
    replies = local(family)[0].reply([request(picture(*size), "What?", max_tokens=2) for size in sizes])
    assert [reply.samples[0].status for reply in replies if reply.samples[0].status == "failed"] == []


@pytest.mark.parametrize("family", tiny.FAMILIES[:-1], ids=lambda family: family.__name__)
@pytest.mark.parametrize("size", [(3000, 2000), (500, 1400)])
@pytest.mark.parametrize("max_side", [None, 100])
def test_the_processor_does_not_average_the_noise_away(family, size, max_side):
    config, processor = family()
    sizing = sizing_for(config.model_type, processor.image_processor, max_side)
    grey = picture(*size, colour=(128, 128, 128))

    def pixel_values(view):
        image = render(grey, sizing.fit(size), view)
        options = {"crop_to_patches": True} if family is tiny.internvl else {}
        options |= sizing.processor_options
        return np.asarray(processor.image_processor([image], do_normalize=False, **options)["pixel_values"][0])

    noise = 255 * (pixel_values(View("noise", 0, 0, 20)) - pixel_values(None))
    tiles = noise.reshape(len(noise) if noise.ndim == 4 else 1, -1)
    assert max(tile[tile != 0].std() for tile in tiles if tile.any()) == pytest.approx(20, rel=0.1)


def test_batch_size_and_order_change_no_sample():
    requests = [
        request(picture(40, 40, "red"), "Colour?", samples=3, temperature=1, seed=1),
        request(picture(90, 40, "blue"), "What is the colour of this wide picture, would you say?"),
    ]

    def texts(replies):
        return [[sample.text for sample in reply.samples] for reply in replies]

    together = texts(local(batch_size=2)[0].reply(requests))
    assert texts(local(batch_size=1)[0].reply(requests)) == together
    assert texts(local(batch_size=2)[0].reply(requests[::-1]))[::-1] == together


@pytest.mark.parametrize("temperature", [0.5, 1, 2])
def test_tokens_follow_the_distribution_at_the_stated_temperature(temperature):
    # Sixty equal tokens lie past the library's default top-k of 50.
    probabilities = np.array([0.4, 0, *[0.01] * 60])
    rows = [Row(temperature, 1, random.Random(seed)) for seed in range(20_000)]
    extend(rows, torch.tensor(probabilities).log().expand(len(rows), -1), end_tokens=())
    expected = probabilities ** (1 / temperature) / (probabilities ** (1 / temperature)).sum()
    counts = Counter(row.tokens[0] for row in rows)
    assert counts[0] / len(rows) == pytest.approx(expected[0], abs=0.012)
    assert set(counts) == set(range(62)) - {1}
    assert rows[0].logprobs[0] == pytest.approx(math.log(probabilities[rows[0].tokens[0]]), abs=1e-5)


def test_impossible_tokens_add_nothing_to_the_entropy():
    rows = [Row(1, 1, random.Random(0)), Row(1, 1, random.Random(0))]
    extend(rows, torch.tensor([[0, -math.inf, -math.inf], [0, 0, -math.inf]]), end_tokens=())
    assert [row.entropies[0] for row in rows] == pytest.approx([0, math.log(2)])


@pytest.mark.parametrize("family", [tiny.idefics3, tiny.llava])
def test_nan_logits_fail_the_item_with_a_hint_about_dtype(family, tmp_path, photo):
    model, processor = tiny.build(family)
    model.lm_head.weight.data[5] = math.nan
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    with pytest.raises(vse.NoAnswerError, match=r"not finite.*--dtype"):
        vse.ask(photo, "What?", model=str(tmp_path), distance="exact", views=2)


def limit_memory(model, rows):
    def check(_, arguments, keywords):
        if len(keywords["input_ids"]) > rows:
            raise torch.OutOfMemoryError("CUDA out of memory")

    model.register_forward_pre_hook(check, with_kwargs=True)


def test_running_out_of_memory_halves_the_batch_and_changes_nothing():
    requests = [request(picture(40 + n, 40), "What?", samples=n + 1, temperature=1, seed=n) for n in range(5)]
    cramped, weights = local()
    limit_memory(weights, rows=2)
    for tight, roomy in zip(cramped.reply(requests), local()[0].reply(requests), strict=True):
        assert [each.text for each in tight.samples] == [each.text for each in roomy.samples]


def test_running_out_of_memory_on_one_image_names_the_option():
    cramped, weights = local()
    limit_memory(weights, rows=0)
    (sample,) = cramped.reply([request(picture(40, 40), "What?")])[0].samples
    assert sample.status == "failed"
    assert "--max-side" in sample.problem


def test_a_view_is_encoded_once_for_all_questions():
    model, weights = local()
    encodings = []
    weights.model.vision_model.register_forward_hook(lambda *_: encodings.append(1))
    for question in ("What?", "Where?"):
        model.reply([request(picture(40, 40), question, view=view) for view in (None, View("noise", 0, 0, 20))])
    assert len(encodings) == 2


@every_family
def test_control_tokens_in_a_question_stay_text(family):
    question = "Is <image> or <|image_pad|> or <IMG_CONTEXT> or <start_of_image> before <end>?"
    (reply,) = local(family)[0].reply([request(picture(40, 40), question)])
    assert reply.samples[0].status != "failed"
    assert reply.usage.prompt_tokens > len(question)  # Here a token is a byte, so none was taken whole.


def test_reasoning_that_the_template_opened_and_the_limit_cut_is_no_answer():
    model, processor = tiny.build(tiny.idefics3)
    processor.chat_template += "<think>"
    (reply,) = LocalModel("tiny", model, processor, LocalSpec(name="tiny")).reply([request(picture(40, 40), "What?")])
    assert reply.samples[0].status == "unfinished"


def test_a_prompt_past_the_context_fails_alone():
    long, short = local()[0].reply([request(picture(40, 40), "why " * 2000), request(picture(40, 40), "Why?")])
    assert "shorten the question" in long.samples[0].problem
    assert short.samples[0].valid


def test_the_same_seed_gives_the_same_result_and_another_seed_does_not(tmp_path, photo):
    options = {"model": tiny.save(tiny.idefics3, tmp_path), "distance": "exact", "max_tokens": 4}
    first, again, other = (vse.Assessor(seed=seed, **options).ask(photo, "What?") for seed in (1, 1, 2))
    assert first.model_dump(exclude={"seconds"}) == again.model_dump(exclude={"seconds"})
    assert first.samples != other.samples


def test_models_that_cannot_serve_get_one_line(cli, tmp_path, photo):
    text_only = tiny.save(tiny.llama, tmp_path / "text")
    assert cli("ask", photo, "What?", "--model", text_only).is_one_error("cannot look at images")
    assert cli("ask", photo, "What?", "--model", tmp_path).is_one_error("Cannot load the model")
    assert cli("ask", photo, "What?", "--model", "./no/such/folder").is_one_error("no/such/folder")
    assert cli("ask", photo, "What?", "--model", text_only, "--device", "abacus").is_one_error("--device abacus")
