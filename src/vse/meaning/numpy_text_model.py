"""Run a BERT, RoBERTa or DeBERTa checkpoint in NumPy, where torch is not installed.

It reads the same files as transformers and gives the same outputs, so two answers agree or not on any install.
"""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vse.meaning.text_model import TextModel
from vse.records.arrays import Floats
from vse.records.errors import ModelError, loading_model
from vse.system.tasks import until_cancelled

ARCHITECTURES = ("bert", "roberta", "deberta-v2")
Array = Any


class NumpyTextModel(TextModel):
    def __init__(self, name: str) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        with loading_model(name):
            self._config = config = json.loads(_file_of(name, "config.json").read_text(encoding="utf-8"))
            self._is_deberta = config["model_type"] == "deberta-v2"
            if not _is_supported(config):
                raise ModelError(f"The distance model {name!r} needs torch: install visual-semantic-entropy.")
            self._tokenizer = Tokenizer.from_file(str(_file_of(name, "tokenizer.json")))
            stored = load_file(_file_of(name, "model.safetensors"))
        prefix = config["model_type"].removesuffix("-v2") + "."
        self._weights = {
            key.removeprefix(prefix): value.astype(np.float32, copy=False) for key, value in stored.items()
        }
        self._first_position = 2 if config["model_type"] == "roberta" else 0
        self.name, self.window = name, config["max_position_embeddings"] - self._first_position
        self.labels = {int(index): label for index, label in config.get("id2label", {}).items()}
        self._tokenizer.encode_special_tokens = True  # A user's "[SEP]" stays text.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._offset_tables: dict[str, tuple[Array, Array]] = {}

    def length(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False))

    def classify(self, firsts: Sequence[str], seconds: Sequence[str]) -> Floats:
        pairs = until_cancelled(zip(firsts, seconds, strict=True))
        first_tokens = np.array([self._encoded(self._tokenizer.encode(*pair), -1)[0] for pair in pairs])
        if "classifier.dense.weight" in self._weights:
            logits = self._linear(np.tanh(self._linear(first_tokens, "classifier.dense")), "classifier.out_proj")
        else:
            activation = _gelu if self._is_deberta else np.tanh
            logits = self._linear(activation(self._linear(first_tokens, "pooler.dense")), "classifier")
        return np.asarray(_softmax(logits), dtype=float)

    def token_states(self, texts: Sequence[str], layer: int) -> list[Floats]:
        return [self._encoded(self._tokenizer.encode(text), layer) for text in until_cancelled(texts)]

    def _encoded(self, tokens: Any, layers: int) -> Array:
        """The states of one text's tokens."""
        ids, kinds = tokens.ids[: self.window], tokens.type_ids[: self.window]
        states = self._weights["embeddings.word_embeddings.weight"][ids]
        if self._config.get("position_biased_input", True):
            states = states + self._weights["embeddings.position_embeddings.weight"][self._first_position :][: len(ids)]
        if (by_kind := self._weights.get("embeddings.token_type_embeddings.weight")) is not None:
            states = states + by_kind[np.minimum(kinds, len(by_kind) - 1)]
        states = self._normalised(states, "embeddings.LayerNorm")
        for number in range(self._config["num_hidden_layers"] if layers < 0 else layers):
            layer = f"encoder.layer.{number}"
            attended = self._linear(
                self._attention(states, f"{layer}.attention.self"), f"{layer}.attention.output.dense"
            )
            states = self._normalised(states + attended, f"{layer}.attention.output.LayerNorm")
            mixed = self._linear(_gelu(self._linear(states, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
            states = self._normalised(states + mixed, f"{layer}.output.LayerNorm")
        return states

    def _attention(self, states: Array, name: str) -> Array:
        ending = "_proj" if self._is_deberta else ""
        queries, keys, values = (self._by_head(states, f"{name}.{part}{ending}") for part in ("query", "key", "value"))
        scores = queries @ keys.swapaxes(1, 2)
        if self._is_deberta:  # It adds how each token attends to the other's offset, in both directions.
            offset_queries, offset_keys = self._offsets_by_head(name)
            buckets = self._buckets(len(states))
            used = slice(buckets.min(), buckets.max() + 1)
            buckets = (buckets - buckets.min())[None]
            scores += np.take_along_axis(queries @ offset_keys[:, used].swapaxes(1, 2), buckets, axis=2)
            scores += np.take_along_axis(offset_queries[:, used] @ keys.swapaxes(1, 2), buckets, axis=1)
        weights = _softmax(scores / math.sqrt(queries.shape[-1] * (3 if self._is_deberta else 1)))
        return (weights @ values).swapaxes(0, 1).reshape(len(states), -1)

    def _offsets_by_head(self, name: str) -> tuple[Array, Array]:
        if name not in self._offset_tables:
            table = self._normalised(self._weights["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
            self._offset_tables[name] = (
                self._by_head(table, f"{name}.query_proj"),
                self._by_head(table, f"{name}.key_proj"),
            )
        return self._offset_tables[name]

    def _buckets(self, length: int) -> Array:
        """The row of the offsets' table for each pair of tokens. Far offsets share rows, on a logarithmic scale."""
        span, offsets = self._config["position_buckets"], np.subtract.outer(np.arange(length), np.arange(length))
        near, far = span // 2, self._config["max_position_embeddings"] - 1
        scaled = np.ceil(np.log(np.maximum(abs(offsets), near) / near) / np.log(far / near) * (near - 1)) + near
        return np.clip(
            np.where(abs(offsets) <= near, offsets, scaled * np.sign(offsets)) + span, 0, 2 * span - 1
        ).astype(int)

    def _by_head(self, states: Array, name: str) -> Array:
        return self._linear(states, name).reshape(len(states), self._config["num_attention_heads"], -1).swapaxes(0, 1)

    def _linear(self, states: Array, name: str) -> Array:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, states: Array, name: str) -> Array:
        spread = np.sqrt(states.var(axis=-1, keepdims=True) + self._config["layer_norm_eps"])
        centred = states - states.mean(axis=-1, keepdims=True)
        return centred / spread * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _is_supported(config: dict[str, Any]) -> bool:
    """Of the many forms of DeBERTa, only that of its third version."""
    if config["model_type"] != "deberta-v2":
        return config["model_type"] in ARCHITECTURES and config["hidden_act"] == "gelu"
    return bool(
        config.get("share_att_key") and config.get("position_buckets", 0) > 0 and not config.get("conv_kernel_size")
    )


def _file_of(model: str, name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    return Path(model, name) if Path(model).is_dir() else Path(hf_hub_download(model, name))


def _gelu(values: Array) -> Array:
    # NumPy has no error function. This is formula 7.1.26 of Abramowitz and Stegun, which is as exact as float32.
    step = 1 / (1 + 0.3275911 / math.sqrt(2) * np.abs(values))
    series = 0.254829592 + step * (-0.284496736 + step * (1.421413741 + step * (-1.453152027 + step * 1.061405429)))
    return np.maximum(values, 0) - np.abs(values) * step * series * np.exp(-values * values / 2) / 2


def _softmax(values: Any) -> Any:
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)
