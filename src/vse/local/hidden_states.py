"""Read a local model's hidden states: those of a reply, the LogitLens of its visual tokens, and its prompt's."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from vse.local.features import ImageEncoder, to_model
from vse.local.prompts import PER_TOKEN_INPUTS, Prompt, PromptBuilder, followed_by
from vse.models.contract import Request
from vse.models.replies import DTYPE_HINT
from vse.records.arrays import pack_vector
from vse.records.errors import ModelError, one_line

# A distribution over the vocabulary for each of thousands of tokens would take gigabytes.
TOKENS_AT_ONCE = 128


class HiddenStates:
    def __init__(self, model: Any, prompts: PromptBuilder, encoder: ImageEncoder | None) -> None:
        """With no `encoder`, the model gets the pixels themselves."""
        self._model, self._prompts, self._encoder = model, prompts, encoder

    def lens(self, request: Request) -> tuple[list[float], list[list[float]] | None]:
        """The entropy in nats of each visual token, and those that form a grid over the image, if any do."""
        prompt = self._build(request)
        head = self._model.get_output_embeddings()
        with torch.inference_mode():
            chunks = self._read(prompt).last_hidden_state[0][self.visual_positions(prompt)].split(TOKENS_AT_ONCE)
            entropies = torch.cat(
                [torch.special.entr(head(chunk).float().softmax(-1)).sum(-1) for chunk in chunks]
            ).cpu()
        grid = self.grid(prompt)
        return entropies.tolist(), None if grid is None else entropies[grid].tolist()

    def embedding(self, request: Request) -> list[float]:
        """The state of the prompt's last token, from which the answer starts."""
        with torch.inference_mode():
            return list(self._read(self._build(request)).last_hidden_state[0, -1].tolist())

    def of_reply(self, prompt: Prompt, tokens: Sequence[int]) -> dict[str, str]:
        """The packed states at the reply's last token, in the middle layer and the last."""
        with torch.inference_mode():
            output = self._read(replace(prompt, inputs=followed_by(prompt.inputs, tokens)), every_layer=True)
        layers = {"middle": output.hidden_states[len(output.hidden_states) // 2], "last": output.last_hidden_state}
        return {name: pack_vector(states[0, -1].float().cpu()) for name, states in layers.items()}

    def visual_positions(self, prompt: Prompt) -> Any:
        marker = getattr(self._model.config, "image_token_id", None)
        if marker is None or marker not in prompt.inputs["input_ids"]:
            raise ModelError(f"The prompt of a {self._model.config.model_type} model has no visual tokens to read.")
        return (prompt.inputs["input_ids"][0] == marker).nonzero()[:, 0]

    def grid(self, prompt: Prompt) -> Any:
        """Places among the visual tokens, in rows and columns. Of an image in tiles, those of its small whole copy."""
        config, places = self._model.config, torch.arange(len(self.visual_positions(prompt)))
        if len(prompt.image_sizes) != 1:
            return None
        if config.model_type in ("qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe"):
            return places.view(
                -1, int(prompt.inputs["image_grid_thw"][0, 2]) // config.vision_config.spatial_merge_size
            )
        if config.model_type == "llava_next":
            whole = places[: (config.vision_config.image_size // config.vision_config.patch_size) ** 2]
        elif config.model_type in ("idefics3", "smolvlm", "internvl", "gemma3"):
            whole = places.view(prompt.inputs["pixel_values"].shape[-4], -1)[-1]
        else:
            return None
        side = math.isqrt(len(whole))
        return whole.view(side, side) if side**2 == len(whole) else None

    def _build(self, request: Request) -> Prompt:
        try:
            return self._prompts.build(request)
        except Exception as error:  # Processors and chat templates refuse input with errors of many types.
            raise ModelError(f"The model's processor refused the input: {one_line(error)}") from error

    def _read(self, prompt: Prompt, *, every_layer: bool = False) -> Any:
        """The base model's output. Its last states are after the final normalisation, as the head gets them."""
        try:
            if self._encoder is None:
                inputs = to_model(prompt.inputs, self._model)
            else:
                names = [name for name in (*PER_TOKEN_INPUTS, "image_grid_thw") if name in prompt.inputs]
                inputs = to_model({name: prompt.inputs[name] for name in names}, self._model)
                inputs["mm_encoder_outputs"] = {"image": self._encoder.encode([prompt])}
            output = self._model.base_model(**inputs, use_cache=False, output_hidden_states=every_layer)
        except (RuntimeError, MemoryError, ValueError) as error:
            raise ModelError(f"The model's hidden states cannot be read: {one_line(error)}") from error
        if not output.last_hidden_state.isfinite().all():
            raise ModelError(f"The model's hidden states are not finite. {DTYPE_HINT}")
        return output
