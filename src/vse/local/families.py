"""What differs between model families: short names, and the image size that each leaves as it is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from vse.media.images import Picture
from vse.media.views import MAX_SIDE_FOR_TEXT, Size, shrink_to, side_for
from vse.models.specs import DEFAULT_MAX_SIDE

SHORT_NAMES = {
    "smolvlm": "HuggingFaceTB/SmolVLM-500M-Instruct",
    "smolvlm-256m": "HuggingFaceTB/SmolVLM-256M-Instruct",
    "smolvlm2": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    "qwen2.5-vl": "Qwen/Qwen2.5-VL-7B-Instruct",
    "qwen3-vl": "Qwen/Qwen3-VL-8B-Instruct",
    "gemma3": "google/gemma-3-4b-it",
    "internvl3.5": "OpenGVLab/InternVL3_5-8B-HF",
    "llava-next": "llava-hf/llama3-llava-next-8b-hf",
}
QWEN_MAX_ASPECT_RATIO = 200
PAGES_AT_FULL_SIZE = 3


@dataclass(frozen=True)
class Sizing:
    fit: Callable[[Size], Size]
    """From an image's size to one that the processor will not shrink."""
    processor_options: dict[str, Any] = field(default_factory=dict)


def sizing_of(model_type: str, image_processor: Any, max_side: int | None, pictures: Sequence[Picture]) -> Sizing:
    """Larger than usual where pages need that, as far as so many of them leave room in the model's context."""
    is_tiled = _SIZINGS.get(model_type) is _smolvlm
    usual = image_processor.max_image_size["longest_edge"] if is_tiled else DEFAULT_MAX_SIDE
    room = MAX_SIDE_FOR_TEXT / math.sqrt(max(1, len(pictures) / PAGES_AT_FULL_SIZE))
    side = int(min(side_for(pictures, max_side, usual), room))
    has_own_limit = model_type in ("internvl", "llava_next")  # Left alone, these take all the detail that they can.
    return sizing_for(model_type, image_processor, max_side or (side if side > usual and not has_own_limit else None))


def sizing_for(model_type: str, image_processor: Any, max_side: int | None) -> Sizing:
    # Each new Qwen has a model type of its own, and keeps the image processor.
    usual = _qwen if type(image_processor).__name__.startswith("Qwen2VL") else _unknown
    return _SIZINGS.get(model_type, usual)(image_processor, max_side)


def _smolvlm(processor: Any, max_side: int | None) -> Sizing:
    tile = processor.max_image_size["longest_edge"]
    tiles = math.ceil((max_side or tile) / tile)

    def fit(size: Size) -> Size:
        width, height = (math.ceil(tiles * side / max(size)) * tile for side in size)
        return width, height

    # Left alone, the processor first enlarges every image to 2,048 pixels and then shrinks it again.
    return Sizing(fit, {"do_image_splitting": tiles > 1, "size": {"longest_edge": tiles * tile}})


def _qwen(processor: Any, max_side: int | None) -> Sizing:
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

    def fit(size: Size) -> Size:
        width, height = shrink_to(size, max_side or DEFAULT_MAX_SIDE)
        thinnest = math.ceil(max(width, height) / QWEN_MAX_ASPECT_RATIO)
        height, width = smart_resize(
            max(height, thinnest),
            max(width, thinnest),
            factor=processor.patch_size * processor.merge_size,
            min_pixels=processor.size["shortest_edge"],
            max_pixels=processor.size["longest_edge"],
        )
        return width, height

    return Sizing(fit)


def _gemma3(processor: Any, _: int | None) -> Sizing:
    return Sizing(lambda _: (processor.size["width"], processor.size["height"]))


def _internvl(processor: Any, max_side: int | None) -> Sizing:
    from transformers.models.got_ocr2.image_processing_got_ocr2 import get_optimal_tiled_canvas

    tile = (processor.size["height"], processor.size["width"])
    most = processor.max_patches if max_side is None else min(processor.max_patches, math.ceil(max_side / tile[0]) ** 2)

    def fit(size: Size) -> Size:
        columns, rows = get_optimal_tiled_canvas(size[::-1], tile, processor.min_patches, most)
        return columns * tile[1], rows * tile[0]

    return Sizing(fit, {"max_patches": most})


def _llava_next(processor: Any, max_side: int | None) -> Sizing:
    from transformers.image_processing_utils import select_best_resolution

    def fit(size: Size) -> Size:
        width, height = shrink_to(size, max_side or math.inf)
        grid_height, grid_width = select_best_resolution((height, width), processor.image_grid_pinpoints)
        scale = min(grid_width / width, grid_height / height)
        return max(1, round(width * scale)), max(1, round(height * scale))

    return Sizing(fit)


def _unknown(processor: Any, max_side: int | None) -> Sizing:
    stated = dict(getattr(processor, "size", None) or {})
    if max_side is None and stated.get("width") and stated.get("height"):
        return Sizing(lambda size: shrink_to(size, max(stated["width"], stated["height"])))
    return Sizing(lambda size: shrink_to(size, max_side or DEFAULT_MAX_SIDE))


_SIZINGS: dict[str, Callable[[Any, int | None], Sizing]] = {
    "idefics3": _smolvlm,
    "smolvlm": _smolvlm,
    "gemma3": _gemma3,
    "internvl": _internvl,
    "llava_next": _llava_next,
}
