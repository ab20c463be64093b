"""A text encoder with its tokenizer, and the shortening of texts that do not fit its window."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from vse.checkpoints import loading, pick_device
from vse.settings import Settings

# Tokens in one forward pass. A CPU gains nothing from more, and DeBERTa takes 0.3 MB for each.
CPU_BATCH_TOKENS, BATCH_TOKENS = 512, 16_384
CONTEXT_WORDS = 12


@dataclass(frozen=True)
class TextModel:
    name: str
    model: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str, settings: Settings, *, classifier: bool) -> "TextModel":
        import torch
        from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

        device = pick_device(settings.device)
        auto_class: Any = AutoModelForSequenceClassification if classifier else AutoModel
        trust = settings.trust_remote_code
        with loading(name):
            model = auto_class.from_pretrained(name, dtype=torch.float32, trust_remote_code=trust).to(device)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, split_special_tokens=True)
        return cls(name, model, tokenizer)

    @property
    def window(self) -> int:
        return int(min(self.tokenizer.model_max_length, getattr(self.model.config, "max_position_embeddings", 512)))

    def length(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def clip(self, text: str, tokens: int, *, keep_end: bool = False) -> str:
        """The start or end of a text that fits in so many tokens."""
        while (length := self.length(text)) > tokens:
            characters = len(text) * tokens // length
            text = text[len(text) - characters :] if keep_end else text[:characters]
        return text

    def fit_pair(self, first: str, second: str, tokens: int) -> tuple[str, str]:
        """Shorten two answers to so many tokens each, keeping the place where they part."""
        if max(self.length(first), self.length(second)) <= tokens:
            return first, second
        shared = os.path.commonprefix([first, second])  # noqa: RUF071  # Texts, not paths.
        start = len(shared) - len(" ".join(shared.split(" ")[-CONTEXT_WORDS:])[-tokens // 2 :])
        return self.clip(first[start:], tokens), self.clip(second[start:], tokens)

    def run(self, *columns: Sequence[str], **options: Any) -> Iterator[tuple[Any, Any]]:
        """Yield the attention mask and the model's output for each batch of texts, or of pairs of texts."""
        import torch

        encoded = self.tokenizer(
            *map(list, columns), padding=True, truncation=True, max_length=self.window, return_tensors="pt"
        )
        most = CPU_BATCH_TOKENS if self.model.device.type == "cpu" else BATCH_TOKENS
        rows = max(1, most // encoded["input_ids"].shape[1])
        for start in range(0, len(columns[0]), rows):
            batch = {key: value[start : start + rows].to(self.model.device) for key, value in encoded.items()}
            with torch.inference_mode():
                output = self.model(**batch, **options)
            yield batch["attention_mask"].bool(), output
