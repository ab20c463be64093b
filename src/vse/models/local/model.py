"""A transformers checkpoint on this machine: a vision-language model, or a language model as the helper."""

import math
import random
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import torch
import transformers

from vse.checkpoints import loading, pick_device, pick_dtype
from vse.errors import InputError, ModelError, one_line
from vse.models.contract import Reply, Request
from vse.models.local.compiled import compiled_encoder
from vse.models.local.constraints import Branch, Constraints, draw_choice
from vse.models.local.decoding import BATCHED_MODEL_TYPES, BatchedDecoder, PlainDecoder
from vse.models.local.families import SHORT_NAMES, sizing_for
from vse.models.local.features import ImageEncoder
from vse.models.local.inside import Inside
from vse.models.local.memory import narrow_embeddings, return_freed_memory
from vse.models.local.packed import pack_language_model
from vse.models.local.prompts import Prompt, PromptBuilder
from vse.models.local.sampling import Row
from vse.models.replies import DTYPE_HINT, THINK_OPEN, Token, failed, read_reply
from vse.records import ModelCard, Sample, Usage
from vse.settings import Settings

# Each sample holds a copy of its prompt's keys and values, so samples count towards a batch's size too.
SAMPLES_PER_PROMPT = 4


def load_local(name: str, settings: Settings, *, sees_images: bool) -> "LocalModel":
    source = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else SHORT_NAMES.get(name.lower(), name)
    device = pick_device(settings.device)
    options = {"revision": settings.revision if sees_images else None, "trust_remote_code": settings.trust_remote_code}
    with loading(source):
        config = transformers.AutoConfig.from_pretrained(source, **options)
        is_visual = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING or hasattr(
            config, "vision_config"
        )
        if sees_images and not is_visual:
            raise ModelError(f"{source!r} is a {config.model_type} model, which cannot look at images.")
        processor_class = transformers.AutoProcessor if is_visual else transformers.AutoTokenizer
        processor = processor_class.from_pretrained(source, **options)
        if not processor.chat_template:
            raise ModelError(f"{source!r} has no chat template; choose an instruction-tuned checkpoint.")
        model_class = transformers.AutoModelForImageTextToText if is_visual else transformers.AutoModelForCausalLM
        model = model_class.from_pretrained(source, dtype=pick_dtype(settings.dtype, device), **options).to(device)
        if config.model_type in BATCHED_MODEL_TYPES:
            pack_language_model(model)
            narrow_embeddings(model)
        return LocalModel(source, model, processor, settings, revision=_commit_of(source, options["revision"]))


def _commit_of(source: str, revision: object) -> str | None:
    if Path(source).is_dir():
        return None
    return Path(transformers.utils.cached_file(source, "config.json", revision=revision)).parent.name


class _Task:
    """One sample of one request, and the place in the reply where it goes."""

    def __init__(self, request: Request, reply: Reply, number: int, seed: int) -> None:
        self.request, self.reply, self._number, self.seed = request, reply, number, seed

    def finish(self, sample: Sample) -> None:
        self.reply.samples[self._number] = sample


class LocalModel:
    def __init__(self, name: str, model: Any, processor: Any, settings: Settings, revision: str | None = None) -> None:
        model_type = model.config.model_type
        images = getattr(processor, "image_processor", None)
        self._prompts = PromptBuilder(processor, images and sizing_for(model_type, images, settings.max_side))
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        ends = model.generation_config.eos_token_id
        end_tokens = {*(ends if isinstance(ends, list) else [ends]), self._prompts.tokenizer.eos_token_id} - {None}
        self._constraints = Constraints(self._prompts.tokenizer, end_tokens)
        if (compiled := compiled_encoder(model, settings)) is not None:
            compiled.prepare(model.base_model.vision_model.embeddings.num_patches)
        self.encoder = ImageEncoder(model, compiled)
        is_known = model_type in BATCHED_MODEL_TYPES
        self._decoder = BatchedDecoder(model, end_tokens, self.encoder) if is_known else PlainDecoder(model, end_tokens)
        self.inside = Inside(model, self._prompts, self.encoder if is_known else None)
        self._batch_size = settings.batch_size
        # On a CPU the image encoder gains nothing from a batch, and a larger one only delays each item's record.
        self.parallel_requests = 1 if images and model.device.type == "cpu" else SAMPLES_PER_PROMPT * self._batch_size
        self.card = ModelCard(
            name=name,
            backend="transformers",
            revision=revision,
            device=model.device.type,
            dtype=str(model.dtype).removeprefix("torch."),
            encoder=compiled.description if compiled else None,
        )

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        if isinstance(self._decoder, PlainDecoder) and any(
            each.view and each.view.acts_on_features for each in requests
        ):
            raise InputError(f"feature-noise is not available for the architecture of {self.card.name!r}.")
        replies = [Reply([], usage=Usage(requests=request.samples)) for request in requests]
        by_prompt: dict[object, list[_Task]] = {}
        for request, reply in zip(requests, replies, strict=True):
            reply.samples = [failed("not sampled")] * request.samples
            tasks = [_Task(request, reply, number, seed) for number, seed in enumerate(request.sample_seeds)]
            by_prompt.setdefault((request.messages, request.view, request.choices, request.schema), []).extend(tasks)
        batch: list[tuple[Prompt, list[_Task]]] = []
        for tasks in by_prompt.values():
            if (prompt := self._build(tasks)) is not None:
                batch.append((prompt, tasks))
            if len(batch) >= self._batch_size:
                self._run(batch)
                batch = []
        if batch:
            self._run(batch)
        return_freed_memory()
        return replies

    def _build(self, tasks: list[_Task]) -> Prompt | None:
        try:
            prompt = self._prompts.build(tasks[0].request)
        except Exception as error:  # Processors and chat templates refuse input with errors of many types.
            problem = f"the model's processor refused the input: {one_line(error)}"
        else:
            for task in tasks:
                task.reply.image_sizes = prompt.image_sizes
                task.reply.usage.prompt_tokens = prompt.length
            if self._context is None or prompt.length < self._context:
                return prompt
            problem = f"the prompt takes {prompt.length:,} tokens and the model reads {self._context:,}; "
            problem += "shorten the question or lower --max-side"
        for task in tasks:
            task.finish(failed(problem))
        return None

    def _run(self, batch: list[tuple[Prompt, list[_Task]]]) -> None:
        """Decode a batch, halving it while it is too large for the setting or for memory."""
        tasks = [task for _, group in batch for task in group]
        if len(tasks) <= SAMPLES_PER_PROMPT * self._batch_size and self._decode(batch):
            return
        if len(tasks) == 1:
            tasks[0].finish(failed("the model ran out of memory; lower --max-side or --max-tokens"))
        elif len(batch) == 1:
            self._run([(batch[0][0], tasks[: len(tasks) // 2])])
            self._run([(batch[0][0], tasks[len(tasks) // 2 :])])
        else:
            self._run(batch[: len(batch) // 2])
            self._run(batch[len(batch) // 2 :])

    def _decode(self, batch: list[tuple[Prompt, list[_Task]]]) -> bool:
        """False if memory ran out. Returning, not raising, lets go of the tensors that the traceback holds."""
        jobs = [(prompt, self._rows_for(tasks)) for prompt, tasks in batch]
        try:
            with torch.inference_mode():
                self._decoder.decode(jobs)
        except (RuntimeError, MemoryError, ValueError) as error:
            if isinstance(error, MemoryError | torch.OutOfMemoryError) or " memory" in str(error):
                return False
            raise ModelError(f"The model {self.card.name!r} failed: {one_line(error)}") from error
        for (prompt, tasks), (_, rows) in zip(batch, jobs, strict=True):
            for task, row in zip(tasks, cycle(rows)):
                task.reply.usage.completion_tokens += max(1, len(row.tokens))
                task.finish(self._read(row, task, prompt))
        return True

    def _rows_for(self, tasks: list[_Task]) -> list[Row | Branch]:
        """A row for each sample; with choices, one tree that all the samples are drawn from."""
        choices, schema = tasks[0].request.choices, tasks[0].request.schema
        if choices:
            return [self._constraints.root(choices)]
        return [
            Row(
                task.request.temperature,
                task.request.max_tokens,
                random.Random(task.seed),
                self._constraints.guide(schema) if schema else None,
            )
            for task in tasks
        ]

    def _read(self, row: Row | Branch, task: _Task, prompt: Prompt) -> Sample:
        if row.broken if isinstance(row, Row) else math.isnan(sum(row.tally.values())):
            return failed(f"the model's logits are not finite. {DTYPE_HINT}")
        if isinstance(row, Branch):
            return draw_choice(row.tally, task.request.temperature, task.seed)
        tokenizer = self._prompts.tokenizer
        pieces = [tokenizer.decode([token]) for token in row.tokens]
        tokens = [Token(*values) for values in zip(pieces, row.logprobs, row.entropies, strict=True)]
        text = tokenizer.decode(row.tokens[:-1] if row.ended else row.tokens, skip_special_tokens=True)
        return read_reply(THINK_OPEN * prompt.opens_reasoning + text, cut_off=not row.ended, tokens=tokens)
