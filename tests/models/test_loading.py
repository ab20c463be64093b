import peft
import pytest
import torch
import transformers
from PIL import Image

import vse
from tests.support import tiny
from vse.local.features import is_spread
from vse.local.loading import load_local
from vse.media.images import open_picture
from vse.models.contract import Message, Request
from vse.models.specs import LocalSpec
from vse.pipeline.plan import plan_from_options
from vse.runs.cluster import _pool_shape

REQUEST = Request((Message("user", (open_picture(Image.new("RGB", (900, 600), "red")), "What?")),), None, 1, 0, 6)


def logprobs(model, **options):
    (reply,) = load_local(plan_from_options({"model": model, **options}).models["vision"]).reply([REQUEST])
    return reply.samples[0].logprobs


def test_an_adapters_folder_answers_as_the_merged_model_does(tmp_path):
    base = tiny.save(tiny.idefics3, tmp_path / "base")
    model = transformers.AutoModelForImageTextToText.from_pretrained(base)
    torch.manual_seed(1)
    adapted = peft.get_peft_model(model, peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "adapter")
    merged = tiny.save(tiny.idefics3, tmp_path / "merged")
    adapted.merge_and_unload().save_pretrained(merged)
    assert logprobs(tmp_path / "adapter") == pytest.approx(logprobs(merged), abs=1e-4)
    assert logprobs(tmp_path / "adapter") != pytest.approx(logprobs(base), abs=1e-2)


def test_a_model_that_is_offloaded_to_the_disk_answers_the_same(tmp_path, photo):
    folder = tiny.save(tiny.idefics3, tmp_path)
    assert is_spread(load_local(LocalSpec(name=folder, max_memory=(("cpu", "120KB"),))).encoder._model)
    assert logprobs(folder, max_memory="cpu=120KB") == pytest.approx(logprobs(folder), abs=1e-3)
    options = {"device": "auto", "max_memory": "cpu=120KB", "distance": "exact", "instruction": "", "max_tokens": 3}
    assert vse.Assessor(folder, **options).check(photo, "What?", "cat").uncertainty is not None
    with pytest.raises(vse.ModelError, match="raise --max-memory"):
        logprobs(folder, max_memory="cpu=1KB")


def test_qwen3_5_gets_its_own_image_size_and_does_not_think(tmp_path):
    (reply,) = load_local(LocalSpec(name=tiny.save(tiny.qwen3_5, tmp_path))).reply([REQUEST])
    assert reply.samples[0].valid
    assert reply.image_sizes == [(224, 128)]  # Multiples of 32 within the processor's 192 x 192 pixels.


@pytest.mark.parametrize(
    ("resources", "options", "workers", "gpus", "shape"),
    [
        ({"CPU": 32, "GPU": 4}, {}, None, None, (4, 4, 1)),
        ({}, {}, 8, 1, (8, 1, 1)),
        ({"CPU": 2}, {"device": "cuda"}, None, None, (1, 1, 1)),
        ({"CPU": 8, "GPU": 1, "accelerator_type:M2": 1}, {}, 2, None, (2, 4, 0)),
        ({"CPU": 8, "GPU": 1, "accelerator_type:M2": 1}, {}, None, None, (1, 4, 0)),
    ],
)
def test_ray_gets_its_gpus_on_a_cluster_that_grows_and_none_on_a_mac(resources, options, workers, gpus, shape):
    assert _pool_shape(resources, plan_from_options(options), workers, gpus, may_grow=True) == shape
