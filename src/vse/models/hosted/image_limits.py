"""The size beyond which a service shrinks an image itself, which would average a view's noise away."""

import math
import re
from dataclasses import dataclass

from vse.media.views import Size, shrink_to

_OPENAI_TILES = re.compile(r"gpt-4(?!\.1-(?:mini|nano))|\bo[13]\b|gpt-5(?:\.1)?(?![.\d]|-mini|-nano)|computer-use")
_OPENAI_FEW_PATCHES = re.compile(r"-(?:mini|nano)\b|gpt-5\.[123]\b")
_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-)?(\d{1,2})(?:[-.](\d)(?!\d))?")
FIRST_CLAUDE_WITH_MORE_DETAIL = (4, 7)


@dataclass(frozen=True)
class ImageLimits:
    side: float = math.inf
    short_side: float = math.inf
    pixels: float = math.inf

    def fit(self, size: Size, side: int) -> Size:
        return shrink_to(size, min(side, self.side, self.short_side * max(size) / min(size)), self.pixels)


def no_limits(model: str) -> ImageLimits:
    return ImageLimits()


def openai_limits(model: str) -> ImageLimits:
    """Older models cut an image into tiles, and later ones into patches of 32 pixels."""
    if _OPENAI_TILES.search(model):
        return ImageLimits(side=2048, short_side=768)
    return ImageLimits(side=2048, pixels=1536 * 32**2 if _OPENAI_FEW_PATCHES.search(model) else math.inf)


def anthropic_limits(model: str) -> ImageLimits:
    version = _CLAUDE_VERSION.search(model)
    if version and (int(version[1]), int(version[2] or 0)) >= FIRST_CLAUDE_WITH_MORE_DETAIL:
        return ImageLimits(side=2576, pixels=3_600_000)
    return ImageLimits(side=1568, pixels=1_150_000)
