import numpy as np
import pytest
from PIL import Image

import vse
from vse.models.backends import load_detector
from vse.sources.base import regions

LEFT = np.zeros((32, 32), dtype=np.uint8)
LEFT[:, :16] = 1


def noisy_places(image, **options):
    shown = []

    def model(image, prompt, temperature):
        shown.append(np.asarray(image))
        return "A kite."

    result = vse.ask(image, "What is the boy holding?", model=model, distance="exact", **options)
    return result, (np.array(shown) != shown[0]).any(axis=(0, 3))


@pytest.fixture
def image(table):
    return table(1).with_name("0.png")


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("ones.png", LEFT),
        ("bits.png", LEFT.astype(bool)),
        ("lossy.jpg", LEFT * 255),
        ("small.png", LEFT[::2, ::2] * 255),
        ("objects.png", LEFT * np.arange(1, 33, dtype=np.uint8)),
        ("colour.png", LEFT[..., None] * np.array([0, 0, 200], dtype=np.uint8)),
    ],
)
def test_noise_stays_on_its_side_of_the_mask(image, tmp_path, name, mask):
    Image.fromarray(mask).save(tmp_path / name)
    assert np.array_equal(noisy_places(image, perturbation="noise-inside", regions=tmp_path / name)[1], LEFT)
    assert np.array_equal(noisy_places(image, perturbation="noise-outside", regions=tmp_path / name)[1], 1 - LEFT)


@pytest.mark.parametrize(
    ("mask", "words"), [(0 * LEFT, "none of the image"), (LEFT + 1, "all of the image"), (LEFT[:8], "same shape")]
)
def test_a_useless_mask_gives_no_score(image, tmp_path, mask, words):
    Image.fromarray(mask).save(tmp_path / "mask.png")
    result, _ = noisy_places(image, perturbation="noise-inside", regions=tmp_path / "mask.png")
    assert result.uncertainty is None
    assert any(words in warning.message for warning in result.warnings)


def test_the_detector_looks_for_the_words_of_the_question_and_the_answer(image, monkeypatch):
    class Kites:
        def found_in(self, picture, names):
            asked.append(names)
            return [("kite", (-3, -3, 15, 40))]

    asked = []
    monkeypatch.setattr("vse.sources.base.subject.load_detector", lambda *_: Kites())
    assert np.array_equal(noisy_places(image, perturbation="noise-inside", regions="kites")[1], LEFT)
    assert set(asked) == {("kite", "boy", "holding")}


def test_a_run_goes_on_past_a_missing_mask_and_takes_it_up_later(table, fragile, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    Image.fromarray(LEFT).save(masks / "1.png")
    options = {"model": fragile, "method": "vse", "distance": "exact", "perturbation": "noise-inside", "regions": masks}
    first, second = vse.run(table(2), tmp_path / "run", **options)
    assert "no mask 0.png" in first.error
    assert second.result.uncertainty == 0
    Image.fromarray(LEFT).save(masks / "0.png")
    first, _ = vse.run(table(2), tmp_path / "run", retry_failed=True, **options)
    assert first.result.uncertainty == 0.9


@pytest.mark.real_model
def test_the_default_detector_finds_a_flower(download):
    from sklearn.datasets import load_sample_image

    from vse.config.settings import Settings
    from vse.media.images import open_picture

    settings = Settings()
    download(settings.regions)
    region = regions.find_region(
        open_picture(load_sample_image("flower.jpg")),
        "What is this?",
        "Flower.",
        settings.regions,
        lambda name: load_detector(name, None),
    )
    assert region.names == ("flower",)
    assert (region.stencil.getpixel((310, 220)), region.stencil.getpixel((20, 20))) == (1, 0)
