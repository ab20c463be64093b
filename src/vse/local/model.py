"""A transformers checkpoint on this machine: a vision-language model, or a language model as the helper."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import torch

from vse.local.compiled import compiled_encoder
from vse.local.constraints import Branch, Constraints, draw_choice
from vse.local.continuations import Continuation
from vse.local.decoding import BATCHED_MODEL_TYPES, BatchedDecoder, PlainDecoder
from vse.local.families import sizing_of
from vse.local.features import ImageEncoder, is_spread
from vse.local.hidden_states import HiddenStates
from vse.local.memory import bytes_a_token, free_bytes, return_freed_memory
from vse.local.preparing import Preparer, spare_threads
from vse.local.prompts import Prompt, PromptBuilder
from vse.local.sampling import Row
from vse.local.turns import SharedTurns
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Reply, Request
from vse.models.replies import DTYPE_HINT, THINK_OPEN, Token, failed, read_reply
from vse.models.specs import LocalSpec
from vse.records.errors import InputError, ModelError, one_line
from vse.records.evidence import ModelCard, Sample, Usage
from vse.system.tasks import raise_if_cancelled

# Each sample holds a copy of its prompt's keys and values, so samples count towards a batch's size too.
SAMPLES_PER_PROMPT = 4


class _Task:
    """One sample of one request, and the place in the reply where it goes."""

    def __init__(self, request: Request, reply: Reply, number: int, seed: int) -> None:
        self.request, self.reply, self._number, self.seed = request, reply, number, seed
        self.continuation = request.continuations[number] if request.continuations else None

    def finish(self, sample: Sample) -> None:
        self.reply.samples[self._number] = sample


class LocalModel:
    capabilities: Capabilities = frozenset(Capability)

    def __init__(self, name: str, model: Any, processor: Any, spec: LocalSpec, revision: str | None = None) -> None:
        self.spec, self._model = spec, model
        self._turns = SharedTurns()
        model_type = model.config.model_type
        images = getattr(processor, "image_processor", None)
        self._prompts = PromptBuilder(processor, images and partial(sizing_of, model_type, images, spec.max_side))
        self._preparer = Preparer(self._prompts, spare_threads(model.device) if images else 0)
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        ends = model.generation_config.eos_token_id
        end_tokens = {*(ends if isinstance(ends, list) else [ends]), self._prompts.tokenizer.eos_token_id} - {None}
        self._constraints = Constraints(self._prompts.tokenizer, end_tokens)
        if (compiled := None if is_spread(model) else compiled_encoder(model, spec)) is not None:
            compiled.prepare(model.base_model.vision_model.embeddings.num_patches)
        self.encoder = ImageEncoder(model, compiled)
        is_known = model_type in BATCHED_MODEL_TYPES and not is_spread(model)
        self._decoder = BatchedDecoder(model, end_tokens, self.encoder) if is_known else PlainDecoder(model, end_tokens)
        self.hidden_states = HiddenStates(model, self._prompts, self.encoder if is_known else None)
        # On a CPU the image encoder gains nothing from a batch, and a larger one only delays each item's record.
        self._gains_from_batches = not (images and model.device.type == "cpu")
        self.card = ModelCard(
            name=name,
            backend="transformers",
            revision=revision,
            device=model.device.type,
            dtype=str(model.dtype).removeprefix("torch."),
            encoder=compiled.description if compiled else None,
        )

    @property
    def parallel_requests(self) -> int:
        return SAMPLES_PER_PROMPT * self.spec.batch_size if self._gains_from_batches else 1

    def reply(self, requests: Sequence[Request]) -> list[Reply]:
        return self._turns.take(requests, self._reply, self.spec.batch_size)

    def _reply(self, requests: Sequence[Request]) -> list[Reply]:
        if isinstance(self._decoder, PlainDecoder) and any(
            request.view and request.view.acts_on_features for request in requests
        ):
            raise InputError(f"feature-noise is not available for the architecture of {self.card.name!r}.")
        # All of a request's continuations are read in one pass, which counts as one call.
        replies = [
            Reply([], usage=Usage(requests=1 if request.continuations else request.samples)) for request in requests
        ]
        by_prompt: dict[object, list[_Task]] = {}
        for request, reply in zip(requests, replies, strict=True):
            reply.samples = [failed("not sampled")] * request.samples
            tasks = [_Task(request, reply, number, seed) for number, seed in enumerate(request.sample_seeds)]
            skips_reasoning = bool(request.continuations) and self._prompts.opens_reasoning
            key = (
                request.messages,
                request.view,
                request.approximate,
                request.choices,
                request.schema,
                skips_reasoning,
            )
            by_prompt.setdefault(key, []).extend(tasks)
        for batch in self._batches(list(by_prompt.values())):
            self._run(batch)
        if self._model.device.type == "cpu":
            return_freed_memory()
        return replies

    def _batches(self, groups: Sequence[list[_Task]]) -> Iterator[list[tuple[Prompt, list[_Task]]]]:
        """As large as --batch-size and the free memory allow. Each group of tasks shares a prompt."""
        prepared = self._preparer.prompts((tasks[0].request for tasks in groups), ahead=self.spec.batch_size)
        batch: list[tuple[Prompt, list[_Task]]] = []
        for tasks, get_prompt in zip(groups, prepared, strict=True):
            raise_if_cancelled()
            if (prompt := self._checked_prompt(tasks, get_prompt)) is None:
                continue
            if batch and self._bytes_for([*batch, (prompt, tasks)]) > free_bytes(self._model.device):
                yield batch
                batch = []
            batch.append((prompt, tasks))
            if len(batch) >= self.spec.batch_size:
                yield batch
                batch = []
        if batch:
            yield batch

    def _bytes_for(self, batch: list[tuple[Prompt, list[_Task]]]) -> int:
        padded_length = max(prompt.length + tasks[0].request.max_tokens for prompt, tasks in batch)
        return padded_length * sum(bytes_a_token(self._model, len(tasks)) for _, tasks in batch)

    def _checked_prompt(self, tasks: list[_Task], get_prompt: Callable[[], Prompt]) -> Prompt | None:
        try:
            prompt = get_prompt()
        except Exception as error:  # Processors and chat templates refuse input with errors of many types.
            problem = f"the model's processor refused the input: {one_line(error)}"
        else:
            for task in tasks:
                task.reply.image_sizes = prompt.image_sizes
                task.reply.usage.prompt_tokens = prompt.length
            given = [len(self._prompts.reply_tokens(task.continuation)) for task in tasks if task.continuation]
            length = prompt.length + max(given, default=0)
            if self._context is None or length < self._context:
                return prompt
            problem = f"the prompt takes {length:,} tokens and the model reads {self._context:,}; "
            problem += "shorten the question or lower --max-side"
        for task in tasks:
            task.finish(failed(problem))
        return None

    def _run(self, batch: list[tuple[Prompt, list[_Task]]]) -> None:
        """Decode a batch, halving it while it is too large for the setting or for memory."""
        tasks = [task for _, group in batch for task in group]
        if len(tasks) <= SAMPLES_PER_PROMPT * self.spec.batch_size and self._decode(batch):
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
                sample = self._read(row, task, prompt)
                if task.request.hidden_states and sample.valid:
                    sample.hidden_states = self.hidden_states.of_reply(prompt, self._prompts.reply_tokens(sample.text))
                task.finish(sample)
        return True

    def _rows_for(self, tasks: list[_Task]) -> list[Row | Branch | Continuation]:
        """A row for each sample; with choices, one tree that all the samples are drawn from."""
        if choices := tasks[0].request.choices:
            return [self._constraints.root(choices)]
        return [self._row_for(task) for task in tasks]

    def _row_for(self, task: _Task) -> Row | Continuation:
        if task.continuation is not None:
            return Continuation(tuple(self._prompts.reply_tokens(task.continuation)))
        request = task.request
        guide = self._constraints.guide(request.schema) if request.schema else None
        return Row(request.temperature, request.max_tokens, random.Random(task.seed), guide)

    def _read(self, row: Row | Branch | Continuation, task: _Task, prompt: Prompt) -> Sample:
        if math.isnan(sum(row.tally.values())) if isinstance(row, Branch) else row.broken:
            return failed(f"the model's logits are not finite. {DTYPE_HINT}")
        if isinstance(row, Branch):
            return draw_choice(row.tally, task.request.temperature, task.seed)
        tokenizer = self._prompts.tokenizer
        pieces = [tokenizer.decode([token]) for token in row.tokens]
        tokens = [Token(*values) for values in zip(pieces, row.logprobs, row.entropies, strict=True)]
        if isinstance(row, Continuation):
            return read_reply(task.continuation or "", tokens=tokens)
        text = self._prompts.reply_text(row.tokens[:-1] if row.ended else row.tokens)
        return read_reply(THINK_OPEN * prompt.opens_reasoning + text, cut_off=not row.ended, tokens=tokens)
