"""One contender of `make bench`, in a process of its own: a request on each line in, a reply on each line out.

Only `ours` imports vse, so that this file also runs in lm-polygraph's environment.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
INSTRUCTION = "Answer the question using a single word or phrase."
VIEWS, SIGMA, MAX_TOKENS, SIDE = 10, 20, 32, 512
WARM_UP = "warm-up"
OUR_SETTINGS = {
    WARM_UP: {"views": 2},
    "paper": {},
    "release": {},
    "adaptive": {"adaptive": True},
    "many": {},
    "vse-plus": {"method": "vse-plus"},
}

Ask = Callable[[str, Image.Image, str], dict[str, Any]]


def _load(dtype: str, **options: Any) -> tuple[Any, Any]:
    import transformers

    processor = transformers.AutoProcessor.from_pretrained(MODEL)
    processor.image_processor.do_image_splitting = False
    processor.image_processor.size = {"longest_edge": SIDE}
    return transformers.AutoModelForImageTextToText.from_pretrained(MODEL, dtype=dtype, **options), processor


def plain(dtype: str) -> Ask:
    model, processor = _load(dtype)
    random = np.random.default_rng(0)

    def generate(image: Image.Image, question: str, **sampling: Any) -> str:
        content = [{"type": "image", "image": image}, {"type": "text", "text": f"{question}\n{INSTRUCTION}"}]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        ).to(model.dtype)
        tokens = model.generate(**inputs, max_new_tokens=MAX_TOKENS, **sampling)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()

    def ask(case: str, image: Image.Image, question: str) -> dict[str, Any]:
        image.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
        answer, pixels = generate(image, question, do_sample=False), np.asarray(image)
        for _ in range(VIEWS if case == "plain loop" else 0):
            noisy = (pixels + SIGMA * random.standard_normal(pixels.shape, np.float32)).clip(0, 255).astype(np.uint8)
            generate(Image.fromarray(noisy), question, do_sample=True, temperature=1.0, top_k=0)
        return {"answer": answer}

    return ask


def polygraph(dtype: str) -> Ask:
    from lm_polygraph import estimate_uncertainty
    from lm_polygraph.estimators import LexicalSimilarity, MaximumSequenceProbability
    from lm_polygraph.model_adapters.visual_whitebox_model import VisualWhiteboxModel
    from lm_polygraph.utils.generation_parameters import GenerationParameters

    model, processor = _load(dtype, attn_implementation="eager")  # It reads the attention weights.
    wrapped = VisualWhiteboxModel(
        model, processor, generation_parameters=GenerationParameters(max_new_tokens=MAX_TOKENS)
    )

    def ask(case: str, image: Image.Image, question: str) -> dict[str, Any]:
        image.thumbnail((SIDE, SIDE), Image.Resampling.LANCZOS)
        content = [{"type": "image"}, {"type": "text", "text": f"{question}\n{INSTRUCTION}"}]
        prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        estimator = MaximumSequenceProbability() if case == WARM_UP else LexicalSimilarity()
        return {"answer": estimate_uncertainty(wrapped, estimator, prompt, image).generation_text}

    return ask


def ours(_: str) -> Ask:
    """Through the public interface, so that it runs on any release."""
    import vse

    def ask(case: str, image: Image.Image, question: str) -> dict[str, Any]:
        # The cases share one model. A pixel of its own keeps each from the others' cached views.
        image.putpixel((0, 0), (list(OUR_SETTINGS).index("paper" if case == "release" else case), 0, 0))
        result = vse.ask(image, question, **{"method": "vse", **OUR_SETTINGS[case]})
        return {"answer": result.answer, "views": result.views_used, "samples": result.samples}

    return ask


def main() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr  # Libraries print.

    def reply(started: float, **more: Any) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        seconds = time.perf_counter() - started
        print(json.dumps({"seconds": seconds, "peak_gb": peak / 1e9, **more}), file=replies, flush=True)

    started = time.perf_counter()
    ask = {"plain": plain, "polygraph": polygraph, "ours": ours}[sys.argv[1]](sys.argv[2])
    reply(started)
    for line in sys.stdin:
        case, path, question = json.loads(line)
        started = time.perf_counter()
        reply(started, **ask(case, Image.open(path).convert("RGB"), question))


if __name__ == "__main__":
    main()
