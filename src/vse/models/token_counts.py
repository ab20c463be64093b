"""Roughly how many tokens a prompt takes, with no model loaded and no server reached."""

import math
import re

from vse.media.images import Picture
from vse.media.views import Size, shrink_to, side_for
from vse.models.hosted.profiles import SMOLVLM_TILE, expected_profile
from vse.models.specs import DEFAULT_MAX_SIDE, HostedSpec, ModelSpec

CHARACTERS_A_TOKEN, TEMPLATE_TOKENS = 4, 10
SMOLVLM_TOKENS, GEMMA_TOKENS = 64, 256
GEMINI_TILE, GEMINI_TOKENS = 768, 258
USUAL_PATCH = 28  # Qwen's, and near enough to OpenAI's and Anthropic's.


def text_tokens(text: str) -> float:
    return TEMPLATE_TOKENS + len(text) / CHARACTERS_A_TOKEN


def image_tokens(spec: ModelSpec, picture: Picture) -> int:
    name = spec.name.lower()
    if isinstance(spec, HostedSpec):
        size = expected_profile(spec).fit(picture, name, spec.max_side)
    else:
        usual = SMOLVLM_TILE if "smolvlm" in name else DEFAULT_MAX_SIDE
        size = shrink_to(picture.size, side_for([picture], spec.max_side, usual))
    if "smolvlm" in name:
        tiles = _squares(size, SMOLVLM_TILE)
        return SMOLVLM_TOKENS * (tiles + (tiles > 1))  # Tiles come with a small copy of the whole.
    if re.search(r"gemma-?3", name):
        return GEMMA_TOKENS
    return GEMINI_TOKENS * _squares(size, GEMINI_TILE) if "gemini" in name else _squares(size, USUAL_PATCH)


def _squares(size: Size, side: int) -> int:
    return math.ceil(size[0] / side) * math.ceil(size[1] / side)
