"""What a GPU would run, on the CPU."""

import threading

import pytest
import torch

from benchmarks.speed import gpu, random_models
from tests.models.test_local import assert_equal_to_generate, every_family, local, picture, request
from tests.support import tiny
from vse.local import memory, prompts
from vse.local import model as local_model
from vse.media.views import View

VIEWS = [request(picture(70, 50), "What?", view=View("noise", number, 0, 60)) for number in range(6)]


@every_family
def test_prompts_made_on_other_threads_equal_generate(family, monkeypatch):
    monkeypatch.setattr(local_model, "spare_threads", lambda _: 3)
    assert_equal_to_generate(family, VIEWS, local(family, batch_size=2)[0].reply(VIEWS))


def test_the_next_batch_is_prepared_while_the_model_works_and_no_more(monkeypatch):
    monkeypatch.setattr(local_model, "spare_threads", lambda _: 1)
    rendered, next_is_ready, render = [], threading.Event(), prompts.render

    def counting(*arguments):
        rendered.append(1)
        if len(rendered) == 4:
            next_is_ready.set()
        return render(*arguments)

    monkeypatch.setattr(prompts, "render", counting)
    model, weights = local(batch_size=2)
    seen = []
    weights.register_forward_pre_hook(lambda *_: seen.append((next_is_ready.wait(30), len(rendered))))
    model.reply(VIEWS)
    assert seen[0] == (True, 4)


def test_batches_shrink_to_the_free_memory(monkeypatch):
    model, weights = local()
    tokens = model.reply([request(picture(70, 50), "What?")])[0].usage.prompt_tokens + VIEWS[0].max_tokens
    monkeypatch.setattr(local_model, "free_bytes", lambda _: 2.5 * tokens * memory.bytes_a_token(weights, 1))
    rows = []
    weights.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    replies = model.reply(VIEWS)
    assert max(rows) == 2
    assert_equal_to_generate(tiny.idefics3, VIEWS, replies)


def test_each_sample_is_counted_with_the_keys_and_values_that_the_model_keeps():
    weights = tiny.build(tiny.llama)[0]
    layers = weights(torch.zeros(1, 1, dtype=torch.long), use_cache=True).cache.layers
    kept = sum(layer.keys.nbytes + layer.values.nbytes for layer in layers)
    assert memory.bytes_a_token(weights, 2) - memory.bytes_a_token(weights, 1) == kept


@pytest.mark.parametrize(
    ("family", "billions"),
    [("qwen2.5-vl", 8.29), ("qwen3-vl", 8.77), ("gemma3", 4.30), ("internvl3.5", 8.53), ("llava-next", 8.36)],
)
def test_the_benchmarks_models_have_the_published_number_of_parameters(family, billions):
    model, _ = random_models.build(family, torch.device("meta"), torch.bfloat16, tiny=False)
    assert model.num_parameters() / 1e9 == pytest.approx(billions, abs=0.01)


@pytest.mark.parametrize("family", random_models.FAMILIES)
def test_the_gpu_benchmark_runs_at_a_tiny_size(family, monkeypatch):
    monkeypatch.setattr(gpu, "SIZE", (224, 224))
    results = gpu.measure(family, torch.device("cpu"), tiny=True, rounds=1, bulk=2)
    for mode in ("singly", "in bulk"):
        assert {"one answer", "plain loop", "batched generate", "vse", "vse-plus", "check", "claims"} < {*results[mode]}
