"""The paper's five families with random weights, so that they can be timed with no download.

Sizes follow each checkpoint's config. A *tiny* model has few and narrow layers, and still the real number of tokens.
"""

import re
from collections.abc import Callable
from typing import Any

import tokenizers
import torch
import transformers as hf

TINY_TEXT = {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 1}
TINY_VISION = {"hidden_size": 32, "intermediate_size": 64}
TINY_VOCABULARY = 1024
SPECIAL_IDS = {"pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 2}
KNOWN_WORDS = (
    "user assistant What is on the table? Describe this image. Answer briefly. Is there a dog bench red car two cups "
    "beside stands in sits near window yes or no Yes No answer question with Look at and"
)
QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}


def _tokenizer(size: int, **named: str) -> Any:
    """The benchmark's words are one token each, as in a real tokenizer, and made-up words fill the rest."""
    words = [gap + word for word in re.findall(r"\w+", KNOWN_WORDS) for gap in ("", "Ġ")]
    tokens = list(
        dict.fromkeys(["<pad>", "<end>", "<bos>", *sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), *words])
    )
    tokens += [f"Ġw{number}" for number in range(size - len(tokens) - len(named))]
    core = tokenizers.Tokenizer(
        tokenizers.models.BPE({token: place for place, token in enumerate(tokens)}, [], ignore_merges=True)
    )
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        eos_token="<end>",
        bos_token="<bos>",
        extra_special_tokens=named,
        padding_side="left",
    )


def _template(image: str) -> str:
    return (
        "<bos>{% for m in messages %}{{ m.role }}: {% for part in m.content %}{% if part.type == 'image' %}"
        + image
        + "{% else %}{{ part.text }}{% endif %}{% endfor %}<end>{% endfor %}assistant:"
    )


def _text(
    tiny: bool, *, width: int, inner: int, layers: int, heads: int, key_heads: int, vocabulary: int
) -> dict[str, Any]:
    real = {"hidden_size": width, "intermediate_size": inner, "num_hidden_layers": layers, "num_attention_heads": heads}
    return {
        **(TINY_TEXT if tiny else real),
        **SPECIAL_IDS,
        "num_key_value_heads": 1 if tiny else key_heads,
        "vocab_size": TINY_VOCABULARY if tiny else vocabulary,
        "max_position_embeddings": 32_768,
    }


def _vision(tiny: bool, *, width: int, inner: int, layers: int) -> dict[str, Any]:
    real = {"hidden_size": width, "intermediate_size": inner}
    return {
        **(TINY_VISION if tiny else real),
        "num_hidden_layers": 2 if tiny else layers,
        "num_attention_heads": 1 if tiny else 16,
    }


def _qwen3_8b(tiny: bool) -> dict[str, Any]:
    return _text(tiny, width=4096, inner=12_288, layers=36, heads=32, key_heads=8, vocabulary=151_936) | {
        "head_dim": 128
    }


def _qwen(classes: tuple[Any, Any, Any], text: dict[str, Any], vision: dict[str, Any]) -> tuple[Any, Any]:
    config_class, processor_class, video_class = classes
    tokenizer = _tokenizer(text["vocab_size"], **QWEN_TOKENS)
    images = hf.Qwen2VLImageProcessor(patch_size=vision["patch_size"])
    template = _template("<|vision_start|><|image_pad|><|vision_end|>")
    renamed = {"depth": vision.pop("num_hidden_layers"), "num_heads": vision.pop("num_attention_heads")}
    config = config_class(
        text_config=text,
        vision_config={**vision, **renamed, "out_hidden_size": text["hidden_size"]},
        tie_word_embeddings=False,
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(token) for name, token in QWEN_TOKENS.items()},
    )
    return config, processor_class(images, tokenizer, video_class(), chat_template=template)


def qwen2_5_vl(tiny: bool) -> tuple[Any, Any]:
    text = _text(tiny, width=3584, inner=18_944, layers=28, heads=28, key_heads=4, vocabulary=152_064)
    text["rope_parameters"] = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}
    vision = _vision(tiny, width=1280, inner=3420, layers=32)
    vision |= {"patch_size": 14, "fullatt_block_indexes": [1] if tiny else [7, 15, 23, 31]}
    return _qwen((hf.Qwen2_5_VLConfig, hf.Qwen2_5_VLProcessor, hf.Qwen2VLVideoProcessor), text, vision)


def qwen3_vl(tiny: bool) -> tuple[Any, Any]:
    rope = {"rope_type": "default", "rope_theta": 5e6, "mrope_section": [24, 20, 20], "mrope_interleaved": True}
    vision = _vision(tiny, width=1152, inner=4304, layers=27)
    vision |= {"patch_size": 16, "deepstack_visual_indexes": [0] if tiny else [8, 16, 24]}
    classes = (hf.Qwen3VLConfig, hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor)
    return _qwen(classes, _qwen3_8b(tiny) | {"rope_parameters": rope}, vision)


def gemma3(tiny: bool) -> tuple[Any, Any]:
    text = _text(tiny, width=2560, inner=10_240, layers=34, heads=8, key_heads=4, vocabulary=262_208)
    marks = {"image_token": "<image_soft_token>", "boi_token": "<start_of_image>", "eoi_token": "<end_of_image>"}
    tokenizer = _tokenizer(text["vocab_size"], **marks)
    vision = _vision(tiny, width=1152, inner=4304, layers=27)
    config = hf.Gemma3Config(
        text_config={**text, "head_dim": 256, "sliding_window": 1024},
        vision_config={**vision, "image_size": 896, "patch_size": 14, "vision_use_head": False},
        image_token_index=tokenizer.image_token_id,
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
    )
    images = hf.Gemma3ImageProcessor(size={"height": 896, "width": 896})
    return config, hf.Gemma3Processor(images, tokenizer, _template("<start_of_image>"))


def internvl(tiny: bool) -> tuple[Any, Any]:
    text = _qwen3_8b(tiny)
    marks = {"start_image_token": "<img>", "end_image_token": "</img>", "context_image_token": "<IMG_CONTEXT>"}
    tokenizer = _tokenizer(text["vocab_size"], **marks, video_token="<video>")
    config = hf.InternVLConfig(
        text_config={**text, "model_type": "qwen3"},
        vision_config={**_vision(tiny, width=1024, inner=4096, layers=24), "attention_bias": True},
        image_token_id=tokenizer.context_image_token_id,
        tie_word_embeddings=False,
    )
    images = hf.GotOcr2ImageProcessor(size={"height": 448, "width": 448})
    return config, hf.InternVLProcessor(images, tokenizer, hf.InternVLVideoProcessor(), 256, _template("<IMG_CONTEXT>"))


def llava_next(tiny: bool) -> tuple[Any, Any]:
    text = _text(tiny, width=4096, inner=14_336, layers=32, heads=32, key_heads=8, vocabulary=128_320)
    tokenizer = _tokenizer(text["vocab_size"], image_token="<image>")
    vision = _vision(tiny, width=1024, inner=4096, layers=24)
    config = hf.LlavaNextConfig(
        text_config={**text, "model_type": "llama"},
        vision_config={**vision, "model_type": "clip_vision_model", "image_size": 336, "patch_size": 14},
        image_token_index=tokenizer.image_token_id,
    )
    processor = hf.LlavaNextProcessor(
        hf.LlavaNextImageProcessor(size={"shortest_edge": 336}, crop_size={"height": 336, "width": 336}),
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        chat_template=_template("<image>"),
        num_additional_image_tokens=1,
    )
    return config, processor


FAMILIES: dict[str, Callable[[bool], tuple[Any, Any]]] = {
    "qwen2.5-vl": qwen2_5_vl,
    "qwen3-vl": qwen3_vl,
    "gemma3": gemma3,
    "internvl3.5": internvl,
    "llava-next": llava_next,
}


def build(family: str, device: Any, dtype: Any, *, tiny: bool) -> tuple[Any, Any]:
    """A model and its processor."""
    torch.manual_seed(0)
    config, processor = FAMILIES[family](tiny)
    with device:
        model = hf.AutoModelForImageTextToText.from_config(config, dtype=dtype).eval()
    model.generation_config = hf.GenerationConfig(**SPECIAL_IDS)
    return model, processor
