"""SmolVLM with its real weights, in this process and behind a real server."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from PIL import Image, ImageDraw
from transformers import AutoModelForImageTextToText

from tests.models.test_local import request
from tests.support.machine import REAL_INSTRUCTIONS, pretend_x86
from vse.local.loading import load_local
from vse.media.images import open_picture
from vse.media.views import View
from vse.models.specs import LocalSpec

pytestmark = pytest.mark.real_model


@pytest.fixture
def red_circle(tmp_path):
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).ellipse((100, 50, 300, 250), fill="red")
    image.save(tmp_path / "circle.png")
    return tmp_path / "circle.png"


def test_the_default_model_answers_a_plain_question(download, cli, red_circle):
    download("HuggingFaceTB/SmolVLM-500M-Instruct")
    printed = cli("ask", red_circle, "What color is the circle?", "--views", 2, "--methods", "sequence-prob", "--json")
    (result,) = printed.rows
    assert result["answer"].lower().rstrip(".") == "red"
    assert (result["verdict"], result["answer_support"], result["views_used"]) == ("backed", 1, 2)
    assert result["uncertainty"] < 0.01
    assert 0 < result["scores"]["sequence-prob"] < 1


@pytest.mark.x86_linux
@pytest.mark.parametrize("instructions", [{"avx2"}, {"avx2", *REAL_INSTRUCTIONS}], ids=["avx2", "this processor"])
def test_the_tuned_path_keeps_close_to_plain_transformers_with_real_weights(
    download, red_circle, monkeypatch, instructions
):
    """Random weights have none of the outlying channels that make 8 bits hard. The bounds hold for every path."""
    pretend_x86(monkeypatch, instructions)
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    download(name)
    plain = AutoModelForImageTextToText.from_pretrained(name, dtype="float32")
    tuned = load_local(LocalSpec(name=name))
    asked = request(open_picture(red_circle), "What is this?", view=View("noise", 0, 0, 20))
    prompt = tuned._prompts.build(asked)
    with torch.inference_mode():
        (truth,) = plain.model.get_image_features(prompt.inputs["pixel_values"], return_dict=True).pooler_output
        (features,) = tuned.encoder.encode([prompt]).pooler_output
        assert (features - truth).norm() / truth.norm() < 0.1
        clean = tuned._prompts.build(request(open_picture(red_circle), "What is this?"))
        if tuned.card.dtype == "float32":
            (truth,) = plain.model.get_image_features(clean.inputs["pixel_values"], return_dict=True).pooler_output
            assert torch.allclose(tuned.encoder.encode([clean]).pooler_output[0], truth, atol=1e-3)
        output = plain.generate(**prompt.inputs, max_new_tokens=8, output_logits=True, return_dict_in_generate=True)
    (sample,) = load_local(LocalSpec(name=name, dtype="float32")).reply([asked])[0].samples
    logprobs = torch.cat(output.logits).log_softmax(-1).amax(-1)
    assert sample.logprobs == pytest.approx(logprobs.tolist(), abs=1e-3)


@pytest.fixture
def served(download, tmp_path):
    """`transformers serve` on a copy of the checkpoint that is saved with its 13 tiles turned off."""
    folder = tmp_path / "smolvlm-one-tile"
    shutil.copytree(download("HuggingFaceTB/SmolVLM-256M-Instruct"), folder)
    config = folder / "preprocessor_config.json"
    one_tile = {"do_image_splitting": False, "size": {"longest_edge": 512}}
    config.write_text(json.dumps(json.loads(config.read_text()) | one_tile))
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype", "float32", "--device", "cpu"]
    with (tmp_path / "serve.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            stdout=log,
            stderr=log,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )
    try:
        for _ in range(600):
            assert process.poll() is None, (tmp_path / "serve.log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        yield ["--base-url", f"http://127.0.0.1:{port}/v1", "--model", folder]
    finally:
        process.terminate()
        process.wait(60)


def test_transformers_serve_gives_sensible_and_varying_samples(served, cli, red_circle):
    # With no noise, only sampling can make the replies differ.
    options = ["--views", 4, "--sigma", 0, "--instruction", "", "--max-tokens", 14, "--distance", "exact", "--json"]
    printed = cli("ask", red_circle, "Describe the shape and its color.", *served, *options)
    assert printed.status == 0, printed.err
    (result,) = printed.rows
    sensible = [
        text for text in (result["answer"], *result["samples"]) if "red" in text.lower() or "circ" in text.lower()
    ]
    assert result["answer"] in sensible
    assert len(sensible) >= 3
    assert len(set(result["samples"])) >= 3
