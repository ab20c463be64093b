import numpy as np
import pytest
from PIL import Image

from vse.media.images import open_picture
from vse.media.views import View, render

SCENE = open_picture(np.random.default_rng(0).integers(256, size=(64, 96, 3), dtype=np.uint8))
KINDS = [("noise", 20), ("blur", 0), ("affine", 0), ("colour", 0), ("mask", 0.2)]


def view_of(picture, kind, number=0, seed=0, strength=0):
    return np.asarray(render(picture, picture.pixels.size, View(kind, number, seed, strength))).astype(float)


@pytest.mark.parametrize(("kind", "strength"), KINDS)
def test_a_view_is_fixed_by_its_seed_and_number(kind, strength):
    views = [view_of(SCENE, kind, number, seed, strength) for number, seed in [(0, 0), (0, 0), (1, 0), (0, 1)]]
    assert np.array_equal(views[0], views[1])
    assert len({view.tobytes() for view in [*views, np.asarray(SCENE.pixels).astype(float)]}) == 4


@pytest.mark.parametrize(("kind", "strength"), KINDS)
@pytest.mark.parametrize("size", [(1, 1), (300, 3)])
def test_tiny_images_can_be_perturbed(kind, strength, size):
    assert view_of(open_picture(Image.new("RGB", size)), kind, strength=strength).shape == (size[1], size[0], 3)


def test_noise_is_centred_independent_and_clipped():
    noise = view_of(open_picture(Image.new("RGB", (300, 300), (128, 128, 255))), "noise", strength=20)
    assert (noise[..., 0].mean(), noise[..., 0].std()) == pytest.approx((128, 20), abs=0.2)
    assert abs(np.corrcoef(noise[..., 0].ravel(), noise[..., 1].ravel())[0, 1]) < 0.02
    assert noise[..., 2].min() > 128  # Wrapping round would turn white pixels black.


def test_the_mask_hides_its_share():
    masked = view_of(open_picture(Image.new("RGB", (320, 160), "white")), "mask", strength=0.25)
    assert (masked != 255).mean() == 0.25


def test_blur_is_a_hundredth_of_the_image():
    edge = np.zeros((400, 400), dtype=np.uint8)
    edge[:, 200:] = 255
    slope = np.diff(view_of(open_picture(edge), "blur")[200, :, 0])
    assert np.sqrt(np.cov(np.arange(399), aweights=slope, ddof=0)) == pytest.approx(4, rel=0.12)


def test_affine_views_move_the_centre_by_at_most_five_percent():
    dot = np.zeros((200, 400), dtype=np.uint8)
    dot[96:104, 196:204] = 255
    places = [np.argwhere(view_of(open_picture(dot), "affine", n)[..., 0] > 200).mean(axis=0) for n in range(40)]
    farthest = np.abs(np.array(places) - [99.5, 199.5]).max(axis=0)
    assert farthest == pytest.approx([10, 20], rel=0.15)


def test_colour_views_scale_brightness_within_forty_percent():
    grey = open_picture(Image.new("RGB", (4, 4), (100, 100, 100)))
    levels = [view_of(grey, "colour", number).mean() for number in range(100)]
    assert (min(levels), max(levels)) == pytest.approx((60, 140), abs=4)
