import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import LlamaConfig, LlamaForCausalLM, Qwen2_5_VLConfig

from tests.models.test_local import assert_equal_to_generate, every_family, local, picture, request
from tests.support import tiny
from tests.support.machine import pretend_x86
from vse.local import attention, compiled, features, memory, packed, prefill
from vse.local.loading import load_local
from vse.local.model import LocalModel
from vse.media.views import View
from vse.models.specs import LocalSpec

NOISY = View("noise", 0, 0, 20)


@pytest.fixture
def compiling(monkeypatch, tmp_path):
    pretend_x86(monkeypatch)
    monkeypatch.setattr(compiled, "MIN_PARAMETERS", 0)
    monkeypatch.setenv("VSE_CACHE", str(tmp_path))


def encoded(layers, tile, **options):
    encoder = compiled.CompiledEncoder(layers, torch.float32, clean=True, int8_views=True)
    with encoder.in_use(**options):
        return layers(inputs_embeds=tile).last_hidden_state


@pytest.mark.x86_linux
@pytest.mark.parametrize("as_convolutions", [False, True])
@torch.inference_mode()
def test_the_compiled_encoder_equals_torch_and_is_compiled_once(
    compiling, tmp_path, caplog, monkeypatch, as_convolutions
):
    monkeypatch.setattr("vse.local.encoder_graph.AS_CONVOLUTIONS", as_convolutions)
    caplog.set_level("INFO", "vse")
    layers = tiny.build(tiny.idefics3)[0].model.vision_model.encoder
    for weights in layers.parameters():  # At their usual size, the layers would add too little to show a fault.
        weights.normal_(std=0.3)
    tiles = torch.randn(2, 16, 32)
    truth = layers(inputs_embeds=tiles).last_hidden_state
    assert torch.allclose(encoded(layers, tiles, approximate=False), truth, atol=1e-4)
    error = (encoded(layers, tiles, approximate=True) - truth).norm() / (truth - tiles).norm()
    assert 1e-4 < error < 0.05
    assert caplog.text.count("Compiling") == 2
    assert torch.allclose(encoded(layers, tiles, approximate=False), truth, atol=1e-4)
    assert caplog.text.count("Compiling") == 2
    for stored in (tmp_path / "compiled").iterdir():
        stored.write_bytes(b"damaged")
    assert torch.allclose(encoded(layers, tiles, approximate=False), truth, atol=1e-4)
    assert sys.modules["openvino_telemetry"] is None


@pytest.mark.x86_linux
def test_only_perturbed_views_take_eight_bits_and_a_named_dtype_none(compiling):
    clean, noisy = request(picture(40, 40), "What?"), request(picture(40, 40), "What?", view=NOISY)
    tuned, exact = local()[0], local(dtype="float32")[0]
    assert "int8" in tuned.card.encoder
    assert exact.card.encoder is None
    assert_equal_to_generate(tiny.idefics3, [clean], tuned.reply([clean]))
    assert_equal_to_generate(tiny.idefics3, [noisy], exact.reply([noisy]))
    assert tuned.reply([noisy])[0].samples[0].logprobs != exact.reply([noisy])[0].samples[0].logprobs


@pytest.mark.x86_linux
def test_a_view_is_encoded_the_same_beside_another_as_alone(compiling):
    requests = [request(picture(40, 40), "What?", view=View("noise", number, 0, 60)) for number in range(3)]
    (in_pairs, weights), (singly, _), encoded_at_once = local(), local(), []
    weights.model.connector.register_forward_hook(lambda *call: encoded_at_once.append(len(call[-1])))
    for asked, reply in zip(requests, in_pairs.reply(requests), strict=True):
        assert reply.samples[0].logprobs == pytest.approx(singly.reply([asked])[0].samples[0].logprobs, abs=1e-3)
    assert encoded_at_once == [2, 1]


@every_family
def test_later_questions_on_a_cached_image_equal_generate(family):
    model, _ = local(family)
    for question in ("What?", "And what is the thing beside it?"):
        requests = [request(picture(70, 50), question, view=view) for view in (None, NOISY)]
        assert_equal_to_generate(family, requests, model.reply(requests))


def test_text_that_opens_alike_is_read_once_and_equals_generate():
    model, weights = local(tiny.llama)
    read = []
    weights.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].numel()))
    opening = "Here is a long account of the picture, and of all the things that are in it. " * 3
    alike = [request(opening + end, max_tokens=1) for end in ("", "Why?", "Why not?", "And what is beside it?")]
    replies = model.reply(alike)
    assert sum(read) < sum(reply.usage.prompt_tokens for reply in replies) / 2
    assert_equal_to_generate(tiny.llama, alike, replies)
    mixed = [request(opening + "Who?"), request("Something else entirely. " * 9), request(opening + "Where is it?")]
    assert_equal_to_generate(tiny.llama, mixed, model.reply(mixed))


@every_family
def test_a_vision_model_answers_text_that_opens_alike_as_it_does_each_alone(family):
    model, _ = local(family)
    requests = [request("Is this the same answer? " + end) for end in ("A cat.", "A dog on a mat.")]
    for asked, reply in zip(requests, model.reply(requests), strict=True):
        alone = model.reply([asked])[0].samples[0]
        assert reply.samples[0].text == alone.text
        assert reply.samples[0].logprobs == pytest.approx(alone.logprobs, abs=1e-3)


@every_family
def test_views_encoded_in_one_batch_as_on_a_gpu_equal_generate(family):
    model, _ = local(family)
    model.encoder.in_batches = True
    requests = [request(picture(70, 50), "What?", view=View("noise", number, 0, 60)) for number in range(3)]
    requests.append(request(picture(50, 120), "Another shape?"))
    assert_equal_to_generate(family, requests, model.reply(requests))


def calls_of(module):
    calls = []
    module.register_forward_hook(lambda *_: calls.append(1))
    return calls


def test_the_caches_are_bounded_in_bytes(monkeypatch):
    one_image = 4 * tiny.TEXT["hidden_size"] * torch.float32.itemsize  # Four tokens.
    monkeypatch.setattr(prefill, "CACHE_BYTES", 1)
    monkeypatch.setattr(features, "CACHE_BYTES", 2 * one_image)
    model, weights = local()
    encodings, so_far = calls_of(weights.model.vision_model), []
    for colour in ("red", "blue", "red", "green", "blue"):
        model.reply([request(picture(40, 40, colour), "What?", max_tokens=1)])
        so_far.append(len(encodings))
    assert so_far == [1, 2, 2, 3, 4]  # Red is still there; then green takes the place of blue.


def test_the_caches_of_a_large_model_hold_a_questions_views():
    width, layers, key_heads, head_width = 3584, 28, 4, 128
    qwen_7b = SimpleNamespace(config=Qwen2_5_VLConfig(text_config={"hidden_size": width}))
    images, tokens_an_image, number = 11, 1280, torch.bfloat16.itemsize
    tokens = images * tokens_an_image
    assert memory.cache_bytes(qwen_7b, features.CACHE_BYTES) >= tokens * width * number
    keys_and_values = 2 * layers * key_heads * head_width
    assert memory.cache_bytes(qwen_7b, prefill.CACHE_BYTES) >= tokens * keys_and_values * number


@pytest.mark.parametrize("cache", [features, prefill], ids=["features", "keys and values"])
def test_the_caches_grow_with_the_model(monkeypatch, cache):
    for each in (features, prefill):
        monkeypatch.setattr(each, "CACHE_BYTES", 0)
    monkeypatch.setattr(cache, "CACHE_BYTES", 100)  # Too few for an image, unless the model counts as large.
    monkeypatch.setattr(memory, "SMALL_WIDTH", 1)
    model, weights = local()
    encodings = calls_of(weights.model.vision_model)
    for question in ("What?", "Why?"):
        model.reply([request(picture(40, 40), question, max_tokens=1)])
    assert len(encodings) == 1


@pytest.fixture
def loaded(monkeypatch):
    """The transformers models that `load_local` has loaded."""
    models = []

    def recording(name, weights, *others, **options):
        models.append(weights)
        return LocalModel(name, weights, *others, **options)

    monkeypatch.setattr(f"{load_local.__module__}.LocalModel", recording)
    return models


@pytest.mark.x86_linux
@pytest.mark.parametrize("family", tiny.FAMILIES[:-1], ids=lambda family: family.__name__)
def test_packed_weights_give_the_tokens_of_generate(family, monkeypatch, tmp_path, loaded):
    pretend_x86(monkeypatch)
    monkeypatch.setattr(packed, "MIN_WEIGHTS", 0)
    model = load_local(LocalSpec(name=tiny.save(family, tmp_path), dtype="float32"))
    assert any(isinstance(each, packed.PackedLinear) for each in loaded[0].modules())
    if family is tiny.idefics3:
        assert isinstance(loaded[0].get_output_embeddings(), packed.PackedLinear)
    requests = [request(picture(70, 50), "What?"), request(picture(50, 120), "And what is this?", view=NOISY)]
    assert_equal_to_generate(family, requests, model.reply(requests))


@pytest.mark.parametrize("family", tiny.FAMILIES[:-1], ids=lambda family: family.__name__)
def test_grouped_queries_give_the_tokens_of_generate(family, monkeypatch, tmp_path, loaded):
    monkeypatch.setattr(attention, "SLOW_ON", ("cpu", torch.float32))
    model = load_local(LocalSpec(name=tiny.save(family, tmp_path)))
    assert loaded[0].get_decoder().config._attn_implementation == attention.NAME
    requests = [request(picture(70, 50), "What?"), request(picture(50, 120), "And what is this?", view=NOISY)]
    assert_equal_to_generate(family, requests, model.reply(requests))


@torch.inference_mode()
def test_grouped_queries_read_the_keys_of_their_own_group(monkeypatch):
    monkeypatch.setattr(attention, "SLOW_ON", ("cpu", torch.float32))
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=9, hidden_size=48, num_hidden_layers=1, **heads))
    tokens = torch.tensor([[1, 2, 3, 4], [5, 6, 7, 8]])
    truth = model(tokens).logits[:, -1:]
    attention.group_queries_while_decoding(model)
    assert torch.allclose(model(tokens[:, -1:], cache=model(tokens[:, :-1]).cache).logits, truth, atol=1e-5)


@pytest.mark.x86_linux
def test_packing_keeps_tied_weights_tied_and_lets_go_of_the_checkpoint(monkeypatch, tmp_path, loaded):
    pretend_x86(monkeypatch)
    monkeypatch.setattr(packed, "MIN_WEIGHTS", 0)
    weights, processor = tiny.build(tiny.llama)
    weights.config.tie_word_embeddings = True
    weights.tie_weights()
    weights.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    load_local(LocalSpec(name=str(tmp_path), dtype="float32", sees_images=False))
    (model,) = loaded
    assert model.get_input_embeddings().weight is model.get_output_embeddings().weight
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("saved_in", [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("family", [*tiny.FAMILIES[:-1], tiny.llama], ids=lambda family: family.__name__)
def test_narrow_embeddings_change_no_reply(family, saved_in):
    model, processor = tiny.build(family)
    table = model.get_input_embeddings().weight
    table.data = table.data.to(saved_in).float()
    requests = [request("What?") if family is tiny.llama else request(picture(70, 50), "What?")]
    before = LocalModel("tiny", model, processor, LocalSpec(name="tiny")).reply(requests)
    memory.narrow_embeddings(model)
    assert LocalModel("tiny", model, processor, LocalSpec(name="tiny")).reply(requests) == before
    if family is tiny.idefics3:
        assert isinstance(model.get_input_embeddings(), memory.NarrowEmbedding) == (saved_in == torch.bfloat16)
