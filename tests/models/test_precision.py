"""The choice of device and precision, and the bfloat16 paths, which all other tests have turned off."""

import pytest
import torch

from tests.models.test_local import by_generate, picture, request
from tests.support import tiny
from tests.support.machine import REAL_INSTRUCTIONS, pretend_machine, pretend_x86
from vse.local import compiled, packed
from vse.local.checkpoints import pick_device, pick_dtype
from vse.local.loading import load_local
from vse.local.model import LocalModel
from vse.media.views import View
from vse.models.specs import LocalSpec

# bfloat16 keeps two or three digits, and logits here reach about 5.
ROUNDING = 0.15


def assert_close_to_float32(family, model, view=None):
    """The first token's entropy: rounding may change which token wins, and so all that follows."""
    asked = request(picture(70, 50), "What?", view=view, max_tokens=1)
    _, _, entropies = by_generate(family, asked)
    assert model.card.dtype == "bfloat16"
    assert model.reply([asked])[0].samples[0].entropies == pytest.approx(entropies, abs=ROUNDING)


def test_other_tests_get_float32_in_plain_torch_on_the_cpu(tmp_path):
    card = load_local(LocalSpec(name=tiny.save(tiny.idefics3, tmp_path))).card
    assert (card.device, card.dtype, card.encoder) == ("cpu", "float32", None)


@pytest.mark.parametrize("accelerator", ["cuda", "mps", None])
def test_an_accelerator_is_used_unless_a_device_is_named(monkeypatch, accelerator):
    pretend_machine(monkeypatch, accelerator=accelerator)
    assert (pick_device(None).type, pick_device("cpu").type) == (accelerator or "cpu", "cpu")


@pytest.mark.parametrize(
    ("instructions", "dtype"),
    [
        ("avx2", torch.float32),
        ("avx512_f", torch.float32),
        ("avx512_bf16", torch.bfloat16),
        ("amx_bf16", torch.bfloat16),
    ],
)
def test_a_cpu_gets_bfloat16_only_with_instructions_for_it(monkeypatch, instructions, dtype):
    pretend_machine(monkeypatch, [instructions])
    assert pick_dtype(None, torch.device("cpu")) == dtype
    assert pick_dtype("float16", torch.device("cpu")) == torch.float16


@pytest.mark.parametrize("device", ["cuda", "mps"])
@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_an_accelerator_gets_bfloat16_only_where_it_is_native(monkeypatch, device, native, dtype):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: native or including_emulation)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *_: native)
    assert pick_dtype(None, torch.device(device)) == dtype


@pytest.mark.parametrize("family", tiny.FAMILIES, ids=lambda family: family.__name__)
def test_bfloat16_keeps_close_to_float32(family, monkeypatch, tmp_path):
    # Packing in bfloat16 cannot be emulated, so it joins in only where the processor really has the instructions.
    pretend_machine(monkeypatch, REAL_INSTRUCTIONS & {"avx512_bf16"})
    monkeypatch.setattr(packed, "MIN_WEIGHTS", 0)
    model = load_local(LocalSpec(name=tiny.save(family, tmp_path), dtype="bfloat16"))
    assert_close_to_float32(family, model)


@pytest.mark.x86_linux
def test_in_bfloat16_clean_images_are_compiled_too(monkeypatch):
    pretend_x86(monkeypatch, ["avx2", "avx512_bf16"])
    monkeypatch.setattr(compiled, "MIN_PARAMETERS", 0)
    weights, processor = tiny.build(tiny.idefics3)
    model = LocalModel("tiny", weights.bfloat16(), processor, LocalSpec(name="tiny"))
    assert model.card.encoder == "openvino, openvino int8 on perturbed views"
    for view in (None, View("noise", 0, 0, 20)):
        assert_close_to_float32(tiny.idefics3, model, view)
