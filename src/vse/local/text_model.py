"""A text encoder that transformers runs, with DeBERTa spared the work that has no effect on its output."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from vse.config.groups import MachineSettings
from vse.local import onednn
from vse.local.checkpoints import pick_device
from vse.meaning.text_model import TextModel
from vse.records.arrays import Floats
from vse.records.errors import loading_model
from vse.system.tasks import raise_if_cancelled

# Tokens in one forward pass. A CPU gains nothing from more, and DeBERTa takes 0.3 MB for each.
CPU_BATCH_TOKENS, BATCH_TOKENS = 512, 16_384


class TorchTextModel(TextModel):
    def __init__(self, name: str, machine: MachineSettings, *, classifier: bool) -> None:
        device = pick_device(machine.device)
        auto_class: Any = AutoModelForSequenceClassification if classifier else AutoModel
        trust = machine.trust_remote_code
        with loading_model(name):
            self.model = auto_class.from_pretrained(name, dtype=torch.float32, trust_remote_code=trust).to(device)
            self.tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=trust, split_special_tokens=True)
        config = self.model.config
        if classifier and (config.model_type, device.type) == ("deberta-v2", "cpu"):
            skip_unused_work(self.model)
            onednn.take_over_linear_layers(self.model)
        self.name, self.labels = name, config.id2label
        self.window = int(min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512)))

    def length(self, text: str) -> int:
        return len(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def classify(self, firsts: Sequence[str], seconds: Sequence[str]) -> Floats:
        return np.array(self._run(firsts, seconds, read=lambda _, output: output.logits.softmax(-1).tolist()))

    def token_states(self, texts: Sequence[str], layer: int) -> list[Floats]:
        def without_padding(masks: Any, output: Any) -> list[Floats]:
            return [states[mask].cpu().numpy() for mask, states in zip(masks, output.hidden_states[layer], strict=True)]

        return self._run(texts, read=without_padding, output_hidden_states=True)

    def _run(self, *columns: Sequence[str], read: Callable[[Any, Any], Any], **options: Any) -> list[Any]:
        """For each text, or pair of texts, its row of what `read` makes of a batch's attention mask and output."""
        encoded = self.tokenizer(*map(list, columns), truncation=True, max_length=self.window)
        lengths = [len(tokens) for tokens in encoded["input_ids"]]
        most = CPU_BATCH_TOKENS if self.model.device.type == "cpu" else BATCH_TOKENS
        # Longest first, so that one rambling answer does not pad all the others to its length.
        order, found = sorted(range(len(lengths)), key=lambda row: -lengths[row]), dict[int, Any]()
        while (done := len(found)) < len(order):
            raise_if_cancelled()
            rows = order[done : done + max(1, most // max(1, lengths[order[done]]))]
            unpadded = {key: [values[row] for row in rows] for key, values in encoded.items()}
            batch = self.tokenizer.pad(unpadded, return_tensors="pt").to(self.model.device)
            with torch.inference_mode():
                found.update(
                    zip(rows, read(batch["attention_mask"].bool(), self.model(**batch, **options)), strict=True)
                )
        return [found[row] for row in range(len(order))]


def skip_unused_work(classifier: Any) -> None:
    encoder = classifier.base_model.encoder
    if encoder.relative_attention:
        for layer in encoder.layer:
            layer.attention.self.disentangled_attention_bias = partial(_bias_within_reach, layer.attention.self)
    if encoder.conv is None or len(encoder.layer) > 1:
        encoder.layer[-1].attention.register_forward_hook(_first_token_only)


def _bias_within_reach(attention: Any, queries: Any, keys: Any, offsets: Any, embeddings: Any, scale: int) -> Any:
    """The model scores all 512 offsets between tokens, of which a short pair of answers has a fifth."""
    middle, narrowed = attention.pos_ebd_size, copy.copy(attention)
    narrowed.pos_ebd_size = reach = min(int(offsets.abs().max()) + 1, middle)
    used = embeddings[middle - reach : middle + reach]
    return type(attention).disentangled_attention_bias(narrowed, queries, keys, offsets, used, scale)


def _first_token_only(_module: Any, _inputs: Any, output: tuple[Any, ...]) -> tuple[Any, ...]:
    return (output[0][:, :1], *output[1:])
