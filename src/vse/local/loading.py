"""Load a checkpoint: whole or as a LoRA adapter on its base, on one device or spread over several."""

import json
import tempfile
import weakref
from pathlib import Path
from typing import Any

import transformers

from vse.local.attention import group_queries_while_decoding
from vse.local.checkpoints import SPREAD, pick_device, pick_dtype
from vse.local.decoding import BATCHED_MODEL_TYPES
from vse.local.families import SHORT_NAMES
from vse.local.features import is_spread
from vse.local.memory import narrow_embeddings
from vse.local.model import LocalModel
from vse.local.packed import pack_language_model
from vse.models.specs import LocalSpec
from vse.records.errors import ModelError, import_extra, loading_model
from vse.system.files import cache_path

ADAPTER_CONFIG = "adapter_config.json"


def load_local(spec: LocalSpec) -> LocalModel:
    folder = Path(spec.name).expanduser()
    source = str(folder) if folder.is_dir() else SHORT_NAMES.get(spec.name.lower(), spec.name)
    device = pick_device(spec.device)
    with loading_model(source):
        base = _base_of(source, spec.revision)
        options = {"revision": None if base else spec.revision, "trust_remote_code": spec.trust_remote_code}
        config = transformers.AutoConfig.from_pretrained(base or source, **options)
        is_visual = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or hasattr(
            config, "vision_config"
        )
        if spec.sees_images and not is_visual:
            raise ModelError(f"{source!r} is a {config.model_type} model, which cannot look at images.")
        processor_class = transformers.AutoProcessor if is_visual else transformers.AutoTokenizer
        has_own_processor = not base or any(folder.glob("*processor_config.json" if is_visual else "tokenizer*"))
        processor = processor_class.from_pretrained(source if has_own_processor else base, **options)
        if not processor.chat_template:
            raise ModelError(f"{source!r} has no chat template; choose an instruction-tuned checkpoint.")
        model_class = transformers.AutoModelForImageTextToText if is_visual else transformers.AutoModelForCausalLM
        model = _weights(model_class, base or source, spec, device, dtype=pick_dtype(spec.dtype, device), **options)
        if base:
            model = _with_adapter(model, source, spec.revision)
        if config.model_type in BATCHED_MODEL_TYPES and not is_spread(model):
            pack_language_model(model)
            narrow_embeddings(model)
            group_queries_while_decoding(model)
        commit = (
            None
            if folder.is_dir()
            else Path(_file(source, ADAPTER_CONFIG if base else "config.json", spec.revision)).parent.name
        )
        return LocalModel(source, model, processor, spec, revision=commit)


def _file(source: str, name: str, revision: str | None) -> str:
    return str(transformers.utils.cached_file(source, name, revision=revision))


def _base_of(source: str, revision: str | None) -> str | None:
    """The checkpoint that an adapter was trained on. None for a whole checkpoint."""
    if Path(source).is_dir():
        path = Path(source, ADAPTER_CONFIG)
        return str(json.loads(path.read_bytes())["base_model_name_or_path"]) if path.exists() else None
    try:
        _file(source, "config.json", revision)
    except OSError as no_config:
        try:
            return _base_of(str(Path(_file(source, ADAPTER_CONFIG, revision)).parent), None)
        except OSError:
            raise no_config from None
    return None


def _weights(model_class: Any, source: str, spec: LocalSpec, device: Any, **options: Any) -> Any:
    if spec.device != SPREAD and not spec.max_memory:
        return model_class.from_pretrained(source, **options).to(device)
    import_extra("accelerate", "large")
    limits = {int(name) if name.isdecimal() else name: size for name, size in spec.max_memory}
    cache_path("offload").mkdir(parents=True, exist_ok=True)
    scratch = tempfile.TemporaryDirectory(dir=cache_path("offload"))
    model = model_class.from_pretrained(
        source, device_map="auto", max_memory=limits or None, offload_folder=scratch.name, **options
    )
    weakref.finalize(model, scratch.cleanup)
    if model.device.type == "meta":  # Models take the device of their first weights for their own.
        raise ModelError(f"Not even the first layer of {source!r} fits in memory; raise --max-memory.")
    return model


def _with_adapter(model: Any, source: str, revision: str | None) -> Any:
    """Merged into the weights, so that it costs nothing when the model runs."""
    if any(weights.is_meta for weights in model.parameters()):
        raise ModelError(f"The adapter {source!r} cannot be merged into offloaded weights; merge it and save it first.")
    return import_extra("peft", "lora").PeftModel.from_pretrained(model, source, revision=revision).merge_and_unload()
