"""A text-prompted object detector of the OWL-ViT family."""

from collections.abc import Sequence
from functools import lru_cache

import torch
import transformers
from PIL import Image

from vse.local.checkpoints import pick_device
from vse.records.errors import ModelError, loading_model
from vse.records.evidence import ModelCard

Box = tuple[float, float, float, float]
# The threshold in the model's own examples. Its scores are low even for plain objects.
THRESHOLD = 0.1


class Detector:
    def __init__(self, name: str, device: str | None) -> None:
        with loading_model(name):
            kind = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
            if kind != "owlvit":
                raise ModelError(f"{name!r} is a {kind} model; --regions takes masks or an OWL-ViT detector.")
            self._processor = transformers.AutoProcessor.from_pretrained(name)
            model = transformers.AutoModelForZeroShotObjectDetection.from_pretrained(name, dtype=torch.float32)
        self._model = model.to(pick_device(device))
        self.card = ModelCard(name=name, backend="detector", device=str(self._model.device))
        self.found_in = lru_cache(maxsize=8)(lambda picture, names: self.find(picture.pixels, names))
        """Like `find`, for a `Picture`. Each view of an item asks again."""

    def find(self, image: Image.Image, names: Sequence[str]) -> list[tuple[str, Box]]:
        """Each object that was found: its name, and its left, top, right and bottom in pixels."""
        inputs = self._processor(
            text=[[f"a photo of a {name}" for name in names]],
            images=image,
            truncation=True,
            max_length=self._model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
        with torch.inference_mode():
            output = self._model(**inputs.to(self._model.device))
        (found,) = self._processor.post_process_grounded_object_detection(output, THRESHOLD, [image.size[::-1]])
        pairs = zip(found["labels"].tolist(), found["boxes"].tolist(), strict=True)
        return [(names[label], tuple(box)) for label, box in pairs]
