"""Quick models that can answer the manual's questions about the drawings in examples/."""

import itertools
import json
import math
import zlib

import numpy as np

from tests.support.server import image_in, prompt_in
from vse.models.capabilities import Capability
from vse.models.function import FunctionModel
from vse.models.specs import FunctionSpec
from vse.records.evidence import ModelCard, Sample

MOST_THAT_IT_CAN_COUNT = 5
_GUESSES = itertools.cycle(range(10, 60))


class LocalStandIn(FunctionModel):
    """`vision_model`, passing for a local model. It finds every continuation as likely as a coin's side."""

    capabilities = frozenset(Capability)

    def __init__(self, spec):
        super().__init__(FunctionSpec(name=spec.name, function=vision_model, max_side=spec.max_side or 128))
        # A policy is refused for another kind of model than the one that the settings name.
        self.card = ModelCard(name=spec.name, backend="transformers", device="cpu")

    def reply(self, requests):
        replies = super().reply(requests)
        for request, reply in zip(requests, replies, strict=True):
            if request.continuations:
                reply.samples = [Sample(text=text, logprobs=[math.log(0.5)]) for text in request.continuations]
            elif request.choices == ("Yes", "No"):
                chance = float(reply.samples[0].text == "no")
                reply.samples[0].probabilities = {"Yes": 1 - chance, "No": chance}
        return replies


def vision_model(image, prompt, temperature):
    """Sure and right about a few bottles. With more, its count depends on the noise and is wrong."""
    if "shop" in prompt or "receipt" in prompt:
        return json.dumps({"shop": "Hill Books", "date": "2023-11-20", "total": 23.45})
    if "Choose one of: " in prompt:
        return prompt.partition("Choose one of: ")[2].split(",")[0]
    if "How many" in prompt:
        bottles = _count_bottles(image)
        return str(bottles if bottles <= MOST_THAT_IT_CAN_COUNT else 10 + zlib.crc32(image.tobytes()) % 50)
    return "no" if "cat" in prompt else "bottles"


def _count_bottles(image):
    """The number of dark stretches in a band that crosses the bottles just above the shelf."""
    band = np.asarray(image.convert("L"))[int(0.74 * image.height) : int(0.80 * image.height)]
    is_dark = band.mean(axis=0) < 203
    return int(np.sum(is_dark[1:] & ~is_dark[:-1]))


def hosted_model(body):
    """Rewords a question when it is the helper, counts bottles when asked for a number, and otherwise says yes."""
    prompt = prompt_in(body)
    if prompt.startswith("Reword: "):
        return f"Tell me ({body['temperature']:g}): {prompt.removeprefix('Reword: ')}"
    if "Answer with a number" in prompt:
        bottles = _count_bottles(image_in(body))
        return str(bottles if bottles <= MOST_THAT_IT_CAN_COUNT else next(_GUESSES))
    return "yes"
