"""The real architectures and processor classes, at a tiny size and with random weights."""

import tokenizers
import torch
import transformers as hf

TEXT = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "eos_token_id": 1,
    "bos_token_id": 2,
}
VISION = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}


def _tokenizer(**named):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {token: index for index, token in enumerate(["<pad>", "<end>", "<bos>", *alphabet])}
    core = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", eos_token="<end>", bos_token="<bos>", extra_special_tokens=named
    )


def _template(image=""):
    return (
        "<bos>{% for m in messages %}{{ m.role }}: {% if m.content is string %}{{ m.content }}{% else %}"
        "{% for part in m.content %}{% if part.type == 'image' %}" + image + "{% else %}{{ part.text }}{% endif %}"
        "{% endfor %}{% endif %}<end>{% endfor %}assistant:"
    )


def _qwen(config_class, processor_class, video_class, patch, vision, rope):
    tokenizer = _tokenizer(**QWEN_TOKENS)
    size = {"shortest_edge": (4 * patch) ** 2, "longest_edge": (12 * patch) ** 2}
    processor = processor_class(
        hf.Qwen2VLImageProcessor(patch_size=patch, size=size),
        tokenizer,
        video_class(),
        chat_template=_template("<|vision_start|><|image_pad|><|vision_end|>"),
    )
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3], **rope}
    common = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 32}
    config = config_class(
        text_config={**TEXT, "vocab_size": len(tokenizer), "rope_parameters": rope},
        vision_config={**common, "patch_size": patch, "initializer_range": 0.2, **vision},
        **{f"{name}_id": tokenizer.convert_tokens_to_ids(token) for name, token in QWEN_TOKENS.items()},
    )
    return config, processor


def qwen2_5_vl():
    vision = {"fullatt_block_indexes": [1]}
    return _qwen(hf.Qwen2_5_VLConfig, hf.Qwen2_5_VLProcessor, hf.Qwen2VLVideoProcessor, 14, vision, {})


def qwen3_vl():
    vision, rope = {"deepstack_visual_indexes": [0, 1], "num_position_embeddings": 16}, {"mrope_interleaved": True}
    return _qwen(hf.Qwen3VLConfig, hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor, 16, vision, rope)


def qwen3_5():
    """Not among the FAMILIES: it goes through `generate`. Its template has the model think unless told not to."""
    vision, rope = {"num_position_embeddings": 16}, {"mrope_interleaved": True, "partial_rotary_factor": 1.0}
    config, processor = _qwen(hf.Qwen3_5Config, hf.Qwen3VLProcessor, hf.Qwen3VLVideoProcessor, 16, vision, rope)
    config.text_config.layer_types = ["linear_attention", "full_attention"]
    processor.chat_template += "<think>{% if enable_thinking is defined and not enable_thinking %}</think>{% endif %}"
    return config, processor


def gemma3():
    tokenizer = _tokenizer(image_token="<image_soft_token>", boi_token="<start_of_image>", eoi_token="<end_of_image>")
    images = hf.Gemma3ImageProcessor(size={"height": 56, "width": 56})
    processor = hf.Gemma3Processor(images, tokenizer, _template("<start_of_image>"), image_seq_length=4)
    windows = {"sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
    config = hf.Gemma3Config(
        text_config={**TEXT, **windows, "vocab_size": len(tokenizer)},
        vision_config={**VISION, "image_size": 56, "patch_size": 14},
        mm_tokens_per_image=4,
        image_token_index=tokenizer.image_token_id,
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
        tie_word_embeddings=False,
    )
    return config, processor


def internvl():
    tokenizer = _tokenizer(
        start_image_token="<img>", end_image_token="</img>", context_image_token="<IMG_CONTEXT>", video_token="<video>"
    )
    images = hf.GotOcr2ImageProcessor(size={"height": 56, "width": 56}, max_patches=6)
    processor = hf.InternVLProcessor(images, tokenizer, hf.InternVLVideoProcessor(), 4, _template("<IMG_CONTEXT>"))
    config = hf.InternVLConfig(
        text_config={**TEXT, "model_type": "qwen3", "vocab_size": len(tokenizer)},
        vision_config={**VISION, "image_size": [56, 56], "patch_size": [14, 14]},
        image_token_id=tokenizer.context_image_token_id,
        image_seq_length=4,
        tie_word_embeddings=False,
    )
    return config, processor


def _llava(config_class, processor_class, images_class, **grid):
    tokenizer = _tokenizer(image_token="<image>")
    processor = processor_class(
        images_class(size={"shortest_edge": 28}, crop_size={"height": 28, "width": 28}, **grid),
        tokenizer,
        patch_size=14,
        vision_feature_select_strategy="default",
        chat_template=_template("<image>"),
        num_additional_image_tokens=1,
    )
    config = config_class(
        text_config={**TEXT, "model_type": "llama", "vocab_size": len(tokenizer)},
        vision_config={**VISION, "model_type": "clip_vision_model", "image_size": 28, "patch_size": 14},
        image_token_index=tokenizer.image_token_id,
        **grid,
    )
    return config, processor


def llava_next():
    grid = [[28, 56], [56, 28], [56, 56], [84, 28], [28, 84]]
    return _llava(hf.LlavaNextConfig, hf.LlavaNextProcessor, hf.LlavaNextImageProcessor, image_grid_pinpoints=grid)


def llava():
    """Not one of the families that we know, so it takes the plain path."""
    return _llava(hf.LlavaConfig, hf.LlavaProcessor, hf.CLIPImageProcessor)


def _smolvlm(config_class, processor_class, images_class, **video):
    marks = {"fake_image_token": "<fake_token_around_image>", "global_image_token": "<global-img>"}
    tokenizer = _tokenizer(image_token="<image>", end_of_utterance_token="<end_of_utterance>", **marks)
    images = images_class(size={"longest_edge": 128}, max_image_size={"longest_edge": 32})
    processor = processor_class(images, tokenizer, **video, image_seq_len=4, chat_template=_template("<image>"))
    config = config_class(
        text_config={**TEXT, "model_type": "llama", "vocab_size": len(processor.tokenizer)},
        vision_config={**VISION, "image_size": 32, "patch_size": 8},
        image_token_id=tokenizer.image_token_id,
        pad_token_id=0,
    )
    return config, processor


def idefics3():
    return _smolvlm(hf.Idefics3Config, hf.Idefics3Processor, hf.Idefics3ImageProcessor)


def smolvlm():
    video = hf.SmolVLMVideoProcessor()
    return _smolvlm(hf.SmolVLMConfig, hf.SmolVLMProcessor, hf.SmolVLMImageProcessor, video_processor=video)


def llama():
    tokenizer = _tokenizer()
    tokenizer.chat_template = _template()
    return hf.LlamaConfig(**TEXT, vocab_size=len(tokenizer)), tokenizer


FAMILIES = (qwen2_5_vl, qwen3_vl, gemma3, internvl, llava_next, idefics3, smolvlm, llava)


def build(family):
    """A model and its processor. It ships the sampling defaults that make Qwen2.5-VL always say the same."""
    torch.manual_seed(0)
    config, processor = family()
    auto_class = hf.AutoModelForCausalLM if family is llama else hf.AutoModelForImageTextToText
    model = auto_class.from_config(config).eval()
    for name, weights in model.named_parameters():
        # These start at or near zero, which would leave the model blind.
        if "projector" in name or "connector" in name or "lm_head" in name:
            torch.nn.init.normal_(weights, std=0.3)
    model.generation_config = hf.GenerationConfig(
        do_sample=True, top_k=1, temperature=1e-6, repetition_penalty=1.05, eos_token_id=[1], pad_token_id=0
    )
    return model, processor


def save(family, folder):
    for part in build(family):
        part.save_pretrained(folder)
    return str(folder)


def stub_nli(folder, labels):
    """A real classifier whose output is its bias."""
    tokenizer = _tokenizer()
    config = hf.BertConfig(**VISION, vocab_size=len(tokenizer), id2label=dict(enumerate(labels)))
    model = hf.BertForSequenceClassification(config)
    model.classifier.weight.data.zero_()
    odds = {"neutral": 0.7, "entailment": 0.2}
    model.classifier.bias.data = torch.tensor([odds.get(label.lower(), 0.1) for label in labels]).log()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
