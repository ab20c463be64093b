"""How often the greedy answer at a lower precision is the one that float32 gives, on A-OKVQA questions."""

import argparse
import json
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from benchmarks.common import mean_with_interval, save
from benchmarks.detection.evidence import SUBSETS
from benchmarks.speed import RESULTS
from vse.config.groups import VISION
from vse.config.settings import Settings
from vse.local.checkpoints import pick_dtype
from vse.media.images import open_picture
from vse.models.contract import Message
from vse.models.pool import ModelPool
from vse.models.roles import specs_by_role
from vse.sources.base.subject import Subject

HAS_BFLOAT16 = pick_dtype(None, torch.device("cpu")) == torch.bfloat16
PATHS = {
    "tuned": Settings(),
    "float32": Settings(dtype="float32", plain_encoder=True),
    "bfloat16": Settings(dtype="bfloat16", plain_encoder=True),
}


class ProductsInFloat32(TorchFunctionMode):
    """What bfloat16 hardware does, summing in float32 and rounding the result. Torch's own stand-in is far slower."""

    def __torch_function__(self, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        if function not in (functional.linear, functional.scaled_dot_product_attention, torch.conv2d):
            return function(*arguments, **options or {})
        return function(*map(widened, arguments), **options or {}).to(arguments[0].dtype)


def widened(value: Any) -> Any:
    if isinstance(value, torch.nn.Parameter):
        return widened_weights(value)
    return value.float() if torch.is_tensor(value) else value


widened_weights = cache(torch.Tensor.float)


def greedy_answers(path: str, image: str, count: int) -> list[str]:
    """Kept on disk as they come, since each list takes minutes."""
    file = RESULTS / "evidence" / f"greedy-{path}-{image}.json"
    answers = json.loads(file.read_text(encoding="utf-8")) if file.exists() else []
    pool, settings = ModelPool(), PATHS[path]
    for item in SUBSETS["tuning"].items()[len(answers) : count]:
        subject = Subject(
            item.question, settings, (Message("user", (open_picture(item.images[0]), item.question)),), {}
        )
        request = subject.request(view=subject.view(0) if image == "perturbed" else None, temperature=0)
        model = pool.model(VISION, specs_by_role(settings, settings.temperature, {})[VISION])
        with ProductsInFloat32() if path == "bfloat16" and not HAS_BFLOAT16 else nullcontext():
            answers.append(model.reply([request])[0].samples[0].text)
        file.write_text(json.dumps(answers) + "\n", encoding="utf-8")
    return answers[:count]


def agreement(image: str, count: int) -> dict[str, Any]:
    tuned, exact, plain = (np.array(greedy_answers(path, image, count)) for path in PATHS)
    agreeing = {"plain bfloat16": (plain == exact) * 1.0, "tuned": (tuned == exact) * 1.0}
    agreeing["tuned minus plain"] = agreeing["tuned"] - agreeing["plain bfloat16"]
    return {"questions": len(exact), **{name: mean_with_interval(each) for name, each in agreeing.items()}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=200)
    count = parser.parse_args().questions
    # Without bfloat16 instructions, the tuned path takes clean images in float32.
    save(
        RESULTS,
        "precision_agreement",
        {image: agreement(image, count) for image in ["perturbed", *["clean"] * HAS_BFLOAT16]},
    )
