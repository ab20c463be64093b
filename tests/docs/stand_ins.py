"""Quick models that can answer the manual's questions about the drawings in examples/."""

import json
import zlib

import numpy as np

from tests.support.server import prompt_in

MOST_THAT_IT_CAN_COUNT = 5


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
    """Rewords a question when it is the helper, and otherwise always says the same."""
    prompt = prompt_in(body)
    if prompt.startswith("Reword: "):
        return f"Tell me ({body['temperature']:g}): {prompt.removeprefix('Reword: ')}"
    return "yes"
