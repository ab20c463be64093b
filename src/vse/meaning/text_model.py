"""A text encoder with its tokenizer, and the shortening of texts that do not fit its window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from vse.config.models import MachineSettings
from vse.core.checkpoints import loading, pick_device
from vse.core.stopping import stop_if_unwanted
from vse.meaning.deberta import skip_unused_work

# Tokens in one forward pass. A CPU gains nothing from more, and DeBERTa takes 0.3 MB for each.
CPU_BATCH_TOKENS, BATCH_TOKENS = 512, 16_384


@dataclass(frozen=True)
class TextModel:
    name: str
    model: Any
    tokenizer: Any

    @classmethod
    def load(cls, name: str, machine: MachineSettings, *, classifier: bool) -> "TextModel":
        import torch
        from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

        from vse.core import onednn

        device = pick_device(machine.device)
        auto_class: Any = AutoModelForSequenceClassification if classifier else AutoModel
        trust = machine.trust_remote_code
        with loading(name):
            model = auto_class.from_pretrained(name, dtype=torch.float32, trust_remote_code=trust).to(device)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, split_special_tokens=True)
        if classifier and (model.config.model_type, device.type) == ("deberta-v2", "cpu"):
            skip_unused_work(model)
            onednn.take_over_linear_layers(model)
        return cls(name, model, tokenizer)

    @property
    def window(self) -> int:
        return int(min(self.tokenizer.model_max_length, getattr(self.model.config, "max_position_embeddings", 512)))

    def length(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def end_of(self, text: str, tokens: int) -> str:
        """As much of a text's end as fits in so many tokens."""
        while (length := self.length(text)) > tokens:
            text = text[len(text) - len(text) * tokens // length :]
        return text

    def run(self, *columns: Sequence[str], read: Callable[[Any, Any], Any], **options: Any) -> list[Any]:
        """For each text, or pair of texts, its row of what `read` makes of a batch's attention mask and output."""
        import torch

        encoded = self.tokenizer(*map(list, columns), truncation=True, max_length=self.window)
        lengths = [len(tokens) for tokens in encoded["input_ids"]]
        most = CPU_BATCH_TOKENS if self.model.device.type == "cpu" else BATCH_TOKENS
        # Longest first, so that one rambling answer does not pad all the others to its length.
        order, found = sorted(range(len(lengths)), key=lambda row: -lengths[row]), dict[int, Any]()
        while (done := len(found)) < len(order):
            stop_if_unwanted()
            rows = order[done : done + max(1, most // max(1, lengths[order[done]]))]
            unpadded = {key: [values[row] for row in rows] for key, values in encoded.items()}
            batch = self.tokenizer.pad(unpadded, return_tensors="pt").to(self.model.device)
            with torch.inference_mode():
                found.update(
                    zip(rows, read(batch["attention_mask"].bool(), self.model(**batch, **options)), strict=True)
                )
        return [found[row] for row in range(len(order))]
