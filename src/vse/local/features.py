"""Encode each view of an image once, whatever is asked about it."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from cachetools import LRUCache

from vse.local.compiled import SIDE_BY_SIDE, CompiledEncoder
from vse.local.memory import cache_bytes
from vse.local.prompts import ImageKey, Prompt
from vse.records.digests import seed_of
from vse.system.tasks import raise_if_cancelled

CACHE_BYTES = 32 * 2**20

PixelInputs = dict[ImageKey, dict[str, Any]]


class ImageEncoder:
    def __init__(self, model: Any, compiled: CompiledEncoder | None = None) -> None:
        self._model, self._compiled = model, compiled
        self._cache: LRUCache[ImageKey, Any] = LRUCache(cache_bytes(model, CACHE_BYTES), getsizeof=_size_in_bytes)
        # A CPU gains nothing from a batch in torch, and would hold every view's activations at once.
        self.in_batches: bool = model.device.type != "cpu"

    def encode(self, prompts: Sequence[Prompt]) -> Any:
        """The features of all images in the prompts, in order, as the model's `mm_encoder_outputs` takes them."""
        keys = [prompt.image_key.of_pixels for prompt in prompts]
        known = {key: self._cache[key] for key in keys if key in self._cache}
        new = {key: self._pixel_inputs(prompt) for key, prompt in zip(keys, prompts, strict=True) if key not in known}
        for batch in self._batches(new):
            raise_if_cancelled()
            for key, output in zip(batch, self._encode_batch(batch), strict=True):
                known[key] = output
                if _size_in_bytes(output) <= self._cache.maxsize:
                    self._cache[key] = output
        outputs = [_as_viewed(known[key], prompt.image_key) for key, prompt in zip(keys, prompts, strict=True)]
        return _combine(outputs, _join)

    def _batches(self, images: PixelInputs) -> Iterator[PixelInputs]:
        alike = defaultdict(list)
        for key, pixels in images.items():
            most = len(images) if self.in_batches else self._at_once_on_a_cpu(key)
            alike[most, tuple(tuple(pixel.shape) for pixel in pixels.values())].append(key)
        for (most, _), keys in alike.items():
            for start in range(0, len(keys), most):
                yield {key: images[key] for key in keys[start : start + most]}

    def _at_once_on_a_cpu(self, key: ImageKey) -> int:
        return SIDE_BY_SIDE if self._compiled and key.may_take_8_bits else 1

    def _pixel_inputs(self, prompt: Prompt) -> dict[str, Any]:
        wanted = inspect.signature(self._model.base_model.get_image_features).parameters
        return {name: prompt.inputs[name] for name in wanted if name in prompt.inputs}

    def _encode_batch(self, batch: PixelInputs) -> list[Any]:
        """The inputs have equal shapes, so each gets an equal share of the output."""
        parts = list(batch.values())
        inputs = to_model({name: torch.cat([part[name] for part in parts]) for name in parts[0]}, self._model)
        with (
            self._compiled.in_use(approximate=all(key.may_take_8_bits for key in batch))
            if self._compiled
            else nullcontext()
        ):
            output = self._model.base_model.get_image_features(**inputs, return_dict=True)
        return [_share_of(output, place, len(parts)) for place in range(len(parts))]


def is_spread(model: Any) -> bool:
    """Whether Accelerate has put its parts on several devices, or some on the disk."""
    places = set(getattr(model, "hf_device_map", {}).values())
    return len(places) > 1 or "disk" in places


def to_model(inputs: dict[str, Any], model: Any) -> dict[str, Any]:
    return {
        name: value.to(model.device, model.dtype if value.is_floating_point() else value.dtype)
        if torch.is_tensor(value)
        else value
        for name, value in inputs.items()
    }


def _combine(outputs: Sequence[Any], change: Callable[..., Any]) -> Any:
    """An output made by applying `change` to the outputs' visual tokens: a tensor, or a list with one an image."""
    made = {"pooler_output": change(*(output.pooler_output for output in outputs))}
    if "deepstack_features" in outputs[0]:
        layers = zip(*(output.deepstack_features for output in outputs), strict=True)
        made["deepstack_features"] = [change(*layer) for layer in layers]
    return type(outputs[0])(**made)


def _join(*groups: Any) -> Any:
    return torch.cat(groups) if torch.is_tensor(groups[0]) else [member for group in groups for member in group]


def _for_each(tokens: Any, change: Callable[[Any], Any]) -> Any:
    return change(tokens) if torch.is_tensor(tokens) else [change(token) for token in tokens]


def _share_of(output: Any, place: int, parts: int) -> Any:
    def share(tokens: Any) -> Any:
        size = len(tokens) // parts
        return _for_each(tokens[place * size : (place + 1) * size], torch.clone)  # A slice would keep the whole alive.

    return _combine([output], share)


def _as_viewed(output: Any, key: ImageKey) -> Any:
    view = key.view
    if view is None or not view.acts_on_features:
        return output
    random = torch.Generator().manual_seed(seed_of(view.seed, key.digests, view.perturbation, view.number))

    def noisy(tokens: Any) -> Any:
        noise = torch.randn(tokens.shape, generator=random).to(tokens.device)
        return (tokens + view.strength * tokens.float().std() * noise).to(tokens.dtype)

    return _combine([output], lambda tokens: _for_each(tokens, noisy))


def _size_in_bytes(value: Any) -> int:
    if torch.is_tensor(value):
        return int(value.nbytes)
    return sum(map(_size_in_bytes, value.values() if isinstance(value, dict) else value))
