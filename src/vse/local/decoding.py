"""Two ways to run a model until its rows are finished. Both leave the choice of tokens to `sampling`."""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from transformers import GenerationConfig

from vse.local.constraints import Branch
from vse.local.continuations import Continuation, score_continuations
from vse.local.features import ImageEncoder, to_model
from vse.local.prefill import Prefiller, State
from vse.local.prompts import Prompt
from vse.local.sampling import Row, advance, extend
from vse.system.tasks import raise_if_cancelled

Job = tuple[Prompt, Sequence[Row | Branch | Continuation]]

# The architectures on which tests hold `BatchedDecoder` against transformers' own `generate`.
BATCHED_MODEL_TYPES = frozenset(
    {"idefics3", "smolvlm", "qwen2_5_vl", "qwen3_vl", "gemma3", "internvl", "llava_next", "llama"}
)


class BatchedDecoder:
    """One batch, in which samples share a row for as long as they say the same, and leave it as they finish."""

    def __init__(self, model: Any, end_tokens: Collection[int], encoder: ImageEncoder) -> None:
        self._model = model
        self._end_tokens = end_tokens
        self._prefiller = Prefiller(model, encoder)

    def decode(self, jobs: Sequence[Job]) -> None:
        prompts = [prompt for prompt, _ in jobs]
        decided = [row for _, rows in jobs for row in rows if isinstance(row, Branch) and row.is_last]
        if len(decided) == len(jobs) > 1 and (logits := self._prefiller.next_logits(prompts)) is not None:
            advance(decided, logits, self._end_tokens)
            return
        placed = [(place, row) for place, (_, job_rows) in enumerate(jobs) for row in job_rows]
        given = [(place, row) for place, row in placed if isinstance(row, Continuation)]
        only_scores = len(jobs) == 1 and len(given) == len(placed)
        if only_scores and (along := self._prefiller.logits_along(prompts[0], [row.given for _, row in given])):
            for (_, continuation), logits in zip(given, along, strict=True):
                continuation.read(logits, self._end_tokens)
            return
        state = self._prefiller.read(prompts)
        score_continuations(self._model, state, given, self._end_tokens)
        rows = [row for _, row in placed if not isinstance(row, Continuation)]
        sources = [place for place, row in placed if not isinstance(row, Continuation)]
        while going := advance(rows, state.logits[sources], self._end_tokens):
            raise_if_cancelled()
            steps = [(sources[place], row.tokens[-1]) for place, row in going]
            places = {step: place for place, step in enumerate(sorted(set(steps)))}
            rows, sources = [row for _, row in going], [places[step] for step in steps]
            state = self._step(state, [source for source, _ in places], [token for _, token in places])

    def _step(self, state: State, kept: list[int], tokens: list[int]) -> State:
        if kept != list(range(len(state.mask))):
            state.cache.reorder_cache(state.mask.new_tensor(kept))
        mask = torch.nn.functional.pad(state.mask[kept], (0, 1), value=1)
        positions = state.positions[..., kept, -1:] + 1
        output = self._model(
            input_ids=mask.new_tensor(tokens)[:, None],
            attention_mask=mask,
            position_ids=positions,
            cache=state.cache,
            use_cache=True,
        )
        return State(output.logits[:, -1], output.cache, mask, positions)


class PlainDecoder:
    """One `generate` call for each sample. Slower, but it assumes nothing about the architecture."""

    def __init__(self, model: Any, end_tokens: Collection[int]) -> None:
        self._model = model
        self._end_tokens = end_tokens
        # Arguments left unset are filled from the checkpoint's config, so its penalties must go at the source.
        shipped = model.generation_config
        model.generation_config = GenerationConfig(
            eos_token_id=sorted(end_tokens) or None,
            pad_token_id=min(end_tokens, default=0),
            bos_token_id=shipped.bos_token_id,
            decoder_start_token_id=shipped.decoder_start_token_id,
        )

    def decode(self, jobs: Sequence[Job]) -> None:
        for prompt, rows in jobs:
            inputs, waiting = to_model(prompt.inputs, self._model), list(rows)
            while waiting:
                if isinstance(row := waiting.pop(), Branch):
                    waiting += row.split(self._logits_along(inputs, row.tokens)[-1])
                elif isinstance(row, Continuation):
                    row.read(torch.stack(self._logits_along(inputs, row.given)), self._end_tokens)
                else:
                    self._decode_row(inputs, row)

    def _logits_along(self, inputs: dict[str, Any], tokens: Sequence[int]) -> list[Any]:
        """Those before each token, and after the last."""
        seen: list[Any] = []

        def force_the_tokens(_: Any, logits: Any) -> Any:
            seen.append(logits[0])
            return _forcing(logits, [*tokens, 0][len(seen) - 1])

        self._model.generate(**inputs, max_new_tokens=len(tokens) + 1, logits_processor=[force_the_tokens])
        return seen

    def _decode_row(self, inputs: dict[str, Any], row: Row) -> None:
        def force_our_choice(_: Any, logits: Any) -> Any:
            raise_if_cancelled()
            if not row.finished:
                extend([row], logits, self._end_tokens)
            return _forcing(logits, min(self._end_tokens, default=0) if row.broken else row.tokens[-1])

        self._model.generate(**inputs, max_new_tokens=row.max_tokens, logits_processor=[force_our_choice])


def _forcing(logits: Any, token: int) -> Any:
    forced = torch.full_like(logits, -torch.inf)
    forced[0, token] = 0
    return forced
