"""Views of an image. Magnitudes are those of the paper's section 11.3."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from vse.media.images import Picture
from vse.records.digests import digest_bytes, digest_of

Size = tuple[int, int]
FEATURE_NOISE = "feature-noise"
NOISE_INSIDE, NOISE_OUTSIDE = REGION_NOISES = ("noise-inside", "noise-outside")
GOOD_LETTER_PIXELS, MAX_SIDE_FOR_TEXT = 12, 2048
MASK_GRID = 16
MID_GREY = (128, 128, 128)


@dataclass(frozen=True)
class Region:
    """A part of an image. Two regions are equal when their pixels are."""

    digest: str
    stencil: Image.Image = field(compare=False, repr=False)
    """One bit a pixel, set inside the region."""
    names: tuple[str, ...] = field(compare=False)
    """The objects in it, where a detector found them."""

    @classmethod
    def of(cls, stencil: Image.Image, names: tuple[str, ...] = ()) -> "Region":
        return cls(digest_of(stencil.size, digest_bytes(stencil.tobytes())), stencil, names)

    @property
    def share(self) -> float:
        return float(np.asarray(self.stencil).mean())


@dataclass(frozen=True)
class View:
    """A description of a view, not its pixels, so that a model can cache by it."""

    perturbation: str
    number: int
    seed: int
    strength: float = 0
    """Sigma for noise on pixels, the share hidden for `mask`, the radius in pixels for `fixed-blur`, and for
    `feature-noise` a share of the visual tokens' standard deviation."""
    region: Region | None = None
    """Where `noise-inside` acts and `noise-outside` does not."""

    @property
    def acts_on_features(self) -> bool:
        return self.perturbation == FEATURE_NOISE


def render(picture: Picture, size: Size, view: View | None) -> Image.Image:
    """Resize, then perturb: shrinking afterwards would average most of the noise away."""
    resized = picture.resized(size)
    if view is None:
        return resized
    random = np.random.default_rng(int(digest_of(view.seed, picture.digest, view.perturbation, view.number), 16))
    perturbed = PERTURBATIONS[view.perturbation](resized, view.strength, random)
    if view.region is None:
        return perturbed
    inside, outside = (perturbed, resized) if view.perturbation == NOISE_INSIDE else (resized, perturbed)
    return Image.composite(inside, outside, view.region.stencil.resize(size, Image.Resampling.NEAREST))


def shrink_to(size: Size, max_side: float, max_pixels: float = math.inf) -> Size:
    """The largest size of the same shape within the limits. Never larger than `size`."""
    scale = min(1, max_side / max(size), math.sqrt(max_pixels / (size[0] * size[1])))
    return max(1, int(size[0] * scale + 1e-6)), max(1, int(size[1] * scale + 1e-6))


def side_for(pictures: Sequence[Picture], chosen: int | None, usual: int) -> int:
    """The longer side at which a model gets some pictures: the user's, or else enough to read the pages among them."""
    if chosen is not None:
        return chosen
    pages = [picture for picture in pictures if max(picture.size) > usual and picture.letter_height]
    needed = max((max(page.size) * min(1, GOOD_LETTER_PIXELS / (page.letter_height or 1)) for page in pages), default=0)
    return max(usual, min(round(needed), MAX_SIDE_FOR_TEXT))


def _noise(image: Image.Image, sigma: float, random: np.random.Generator) -> Image.Image:
    pixels = np.asarray(image)
    noisy = pixels + sigma * random.standard_normal(pixels.shape, dtype=np.float32)
    return Image.fromarray(np.rint(noisy).clip(0, 255).astype(np.uint8))


def _fixed_blur(image: Image.Image, radius: float, _: np.random.Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(radius))


def _blur(image: Image.Image, _: float, random: np.random.Generator) -> Image.Image:
    return _fixed_blur(image, 0.01 * min(image.size) * random.uniform(0.9, 1.1), random)


def _affine(image: Image.Image, _: float, random: np.random.Generator) -> Image.Image:
    angle, shear = np.radians(random.uniform(-10, 10, size=2))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    forward = random.uniform(0.95, 1.05) * rotation @ np.array([[1, np.tan(shear)], [0, 1]])
    centre = np.array(image.size) / 2
    shift = random.uniform(-0.05, 0.05, size=2) * image.size
    backward = np.linalg.inv(forward)
    coefficients = np.column_stack([backward, centre - backward @ (centre + shift)]).ravel().tolist()
    return image.transform(
        image.size, Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR, fillcolor=MID_GREY
    )


def _colour(image: Image.Image, _: float, random: np.random.Generator) -> Image.Image:
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(random.uniform(0.6, 1.4))
    hue, saturation, value = image.convert("HSV").split()
    turn = round(255 * random.uniform(-0.02, 0.02))
    return Image.merge("HSV", (hue.point(lambda level: (level + turn) % 256), saturation, value)).convert("RGB")


def _mask(image: Image.Image, ratio: float, random: np.random.Generator) -> Image.Image:
    hidden = random.permutation(MASK_GRID**2).reshape(MASK_GRID, MASK_GRID) < round(ratio * MASK_GRID**2)
    stencil = Image.fromarray(hidden).resize(image.size, Image.Resampling.NEAREST)
    return Image.composite(Image.new("RGB", image.size, MID_GREY), image, stencil)


PERTURBATIONS: dict[str, Callable[[Image.Image, float, np.random.Generator], Image.Image]] = {
    "noise": _noise,
    **dict.fromkeys(REGION_NOISES, _noise),
    "blur": _blur,
    "affine": _affine,
    "colour": _colour,
    "mask": _mask,
    "fixed-blur": _fixed_blur,
    FEATURE_NOISE: lambda image, *_: image,  # The model adds it, after its encoder.
}
