"""Time each of the paper's five families at its real size, with random weights. It needs 40 GB of GPU memory.

Random weights never end a reply, so all replies are four tokens long. No two samples agree, which is our worst case:
samples that agree share their work. Meanings are compared exactly, since an NLI model would be a download.
"""

import argparse
import gc
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.common import mean_with_interval, ratio, save
from benchmarks.speed import RESULTS, random_models
from vse.local.checkpoints import pick_device, pick_dtype
from vse.local.model import LocalModel
from vse.models.pool import ModelPool
from vse.models.specs import LocalSpec
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options

QUESTION, INSTRUCTION, REPLY_TOKENS = "What is on the table?", "Answer briefly.", 4
DESCRIPTION = "A dog sits on a bench. A red car stands near the window. There are two cups on the table."
VIEWS, SIGMA, SIZE = 10, 20, (640, 480)
OURS = {
    "our answer": ({"method": "avg-entropy"}, None),
    "vse": ({}, None),
    "vse-plus": ({"method": "vse-plus"}, None),
    "check": ({}, "a dog"),
    "claims": ({"claims": True}, DESCRIPTION),
}
RATIOS = [("batched generate", "vse"), ("plain loop", "vse"), ("vse-plus", "our answer")]

Contender = Callable[[Sequence[Image.Image]], None]


class OneModel(ModelPool):
    def __init__(self, model: LocalModel) -> None:
        super().__init__()
        self._model = model

    def model(self, role: str, spec: Any) -> LocalModel:
        return self._model


def plain_contenders(model: Any, processor: Any) -> dict[str, Contender]:
    """What one would write with transformers alone."""
    random = np.random.default_rng(0)

    def generate(images: Sequence[Image.Image], *, sampled: bool) -> None:
        text = {"type": "text", "text": f"{QUESTION}\n{INSTRUCTION}"}
        chats = [[{"role": "user", "content": [{"type": "image", "image": image}, text]}] for image in images]
        inputs = processor.apply_chat_template(
            chats, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(model.device, model.dtype)
        sampling = {"do_sample": True, "top_k": 0} if sampled else {}
        processor.batch_decode(model.generate(**inputs, max_new_tokens=REPLY_TOKENS, **sampling)[:, -REPLY_TOKENS:])

    def views_of(image: Image.Image) -> list[Image.Image]:
        pixels = np.asarray(image)
        noisy = (pixels + SIGMA * random.standard_normal(pixels.shape, np.float32) for _ in range(VIEWS))
        return [Image.fromarray(each.clip(0, 255).astype(np.uint8)) for each in noisy]

    def one_answer(images: Sequence[Image.Image]) -> None:
        for image in images:
            generate([image], sampled=False)

    def plain_loop(images: Sequence[Image.Image]) -> None:
        one_answer(images)
        for view in (view for image in images for view in views_of(image)):
            generate([view], sampled=True)

    def batched(images: Sequence[Image.Image]) -> None:
        for image in images:
            generate([image, *views_of(image)], sampled=True)

    return {"one answer": one_answer, "plain loop": plain_loop, "batched generate": batched}


def our_contender(pool: ModelPool, options: dict[str, Any], answer: str | None) -> Contender:
    common = {"distance": "exact", "max_tokens": REPLY_TOKENS, "instruction": INSTRUCTION}
    driver = Driver(plan_from_options(common | options, answers_given=answer is not None), pool)

    def ask(images: Sequence[Image.Image]) -> None:
        for case in driver.process(Case(QUESTION, [image], given_answer=answer) for image in images):
            # Random weights may take an image for a chart, which leaves its claims asked about but unchecked.
            if case.result is None or not all(draws.is_usable for draws in case.evidence.values() if draws.samples):
                raise SystemExit(f"No replies, so the time would mean nothing: {case.error or case.result.warnings}")

    return ask


def timed(contender: Contender, images: Sequence[Image.Image], device: Any) -> tuple[float, float | None]:
    """Seconds a question, and the peak of a GPU's memory in GB."""
    if is_gpu := device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    started = time.perf_counter()
    contender(images)  # Each ends by reading its replies, so the device has finished.
    seconds = (time.perf_counter() - started) / len(images)
    return seconds, round(torch.cuda.max_memory_allocated(device) / 1e9, 2) if is_gpu else None


def measure(family: str, device: Any, *, tiny: bool, rounds: int, bulk: int) -> dict[str, Any]:
    model, processor = random_models.build(family, device, pick_dtype(None, device), tiny=tiny)
    pool = OneModel(LocalModel(family, model, processor, LocalSpec(name=family)))
    contenders = plain_contenders(model, processor) | {name: our_contender(pool, *each) for name, each in OURS.items()}
    random = np.random.default_rng(0)

    def new_images(count: int) -> list[Image.Image]:
        """None is seen twice, so no cache helps."""
        return [Image.fromarray(random.integers(256, size=(*SIZE[::-1], 3), dtype=np.uint8)) for _ in range(count)]

    for contender in contenders.values():  # To warm up.
        contender(new_images(1))
    results: dict[str, Any] = {"parameters": model.num_parameters()}
    for mode, count in (("singly", 1), ("in bulk", bulk)):
        taken = [
            {name: timed(each, new_images(count), device) for name, each in contenders.items()} for _ in range(rounds)
        ]
        seconds = {name: [each[name][0] for each in taken] for name in contenders}
        results[mode] = {
            **{
                name: {"seconds": mean_with_interval(each), "peak_gb": taken[-1][name][1]}
                for name, each in seconds.items()
            },
            **{f"{above} / {below}": ratio(seconds[above], seconds[below]) for above, below in RATIOS},
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", action="append", choices=list(random_models.FAMILIES), help="By default, all.")
    parser.add_argument("--tiny", action="store_true", help="Only to see that it works, on any machine.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--bulk", type=int, default=16, help="How many questions are asked at once.")
    arguments, device = parser.parse_args(), pick_device(None)
    if device.type != "cuda" and not arguments.tiny:
        parser.error("There is no CUDA device; --tiny runs on any machine.")
    for family in arguments.family or random_models.FAMILIES:
        results = measure(family, device, tiny=arguments.tiny, rounds=arguments.rounds, bulk=arguments.bulk)
        if arguments.tiny:
            print(family, results)
        else:
            save(RESULTS, f"gpu_{family}", {"gpu": torch.cuda.get_device_name(device), **results})
            gc.collect()
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
