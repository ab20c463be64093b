"""Hold a local model to a set of choices or to a JSON Schema."""

import json
import math
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from cachetools import LRUCache

from vse.local.loops import open_string, shortest_loop
from vse.local.narrowing import narrowed
from vse.records.errors import InputError, one_line
from vse.records.evidence import Sample

# A branch this unlikely is not followed; its choices share its probability.
NEGLIGIBLE = 1e-3
# SmolVLM is trained to write this before an option's letter. If it may not, it favours A.
LETTER_LEAD_INS = ("Answer: ", " Answer: ")
Spelling = tuple[str, tuple[int, ...]]


@dataclass(frozen=True)
class Branch:
    """The start of a reply that several choices share. Following every branch gives each choice's probability."""

    spellings: Sequence[Spelling]
    tally: dict[str, float]
    """Shared by all branches of one prompt."""
    tokens: tuple[int, ...] = ()
    probability: float = 1.0

    @property
    def is_last(self) -> bool:
        """Whether the next token tells which choice it is."""
        depth = len(self.tokens)
        pairs = {(tokens[depth], choice) for choice, tokens in self.spellings}
        return len(pairs) == len(dict(pairs))

    def split(self, logits: Any) -> list["Branch"]:
        """Share out the probability among the allowed next tokens. Returns the branches that are still undecided."""
        depth = len(self.tokens)
        by_token: dict[int, list[Spelling]] = {}
        for spelling in self.spellings:
            by_token.setdefault(spelling[1][depth], []).append(spelling)
        undecided = []
        shares = logits[list(by_token)].cpu().double().softmax(-1).tolist()
        for (token, spellings), share in zip(by_token.items(), shares, strict=True):
            probability = self.probability * share
            longer = [spelling for spelling in spellings if len(spelling[1]) > depth + 1]
            choices = {choice for choice, _ in longer or spellings}
            if longer and len(choices) > 1 and probability >= NEGLIGIBLE:
                undecided.append(replace(self, spellings=longer, tokens=(*self.tokens, token), probability=probability))
            else:
                for choice in choices:
                    self.tally[choice] += probability / len(choices)
        return undecided


def draw_choice(tally: dict[str, float], temperature: float, seed: int) -> Sample:
    top = max(tally.values())
    choice = max(tally, key=tally.__getitem__)
    if temperature:
        weights = [(each / top) ** (1 / temperature) for each in tally.values()]
        (choice,) = random.Random(seed).choices(list(tally), weights)
    return Sample(
        text=choice,
        logprobs=[min(0, round(math.log(tally[choice]), 6))],
        entropies=[round(abs(sum(each * math.log(each) for each in tally.values() if each)), 6)],
        probabilities={each: round(probability, 6) for each, probability in tally.items()},
    )


class SchemaGuide:
    """Knows, for one sample, which tokens keep its reply within the schema."""

    def __init__(self, matcher: Any, vocabulary: Any) -> None:
        self._matcher, self._vocabulary = matcher, vocabulary

    def allowed(self, vocabulary: int) -> Any:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8) > 0
        return torch.nn.functional.pad(allowed, (0, vocabulary - len(allowed)))

    def way_out_of_loop(self, tokens: list[int]) -> int | None:
        """The quotation mark that closes a string, if the reply is stuck inside it and may close it here."""
        if (length := shortest_loop(tokens)) is None:
            return None
        spelled = self._vocabulary.decode_bytes
        marks = self._vocabulary.tokenize_str('"')
        is_within_string = len(open_string(spelled(tokens))) >= len(spelled(tokens[-length:]))
        return int(marks[-1]) if is_within_string and self._matcher.validate_tokens(marks[-1:]) else None

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)


class Constraints:
    def __init__(self, tokenizer: Any, end_tokens: Collection[int]) -> None:
        self._tokenizer, self._end_tokens = tokenizer, sorted(end_tokens)
        self._matchers: LRUCache[str, Any] = LRUCache(16)
        self._spellings: LRUCache[tuple[str, ...], list[Spelling]] = LRUCache(16)

    def root(self, choices: tuple[str, ...]) -> Branch:
        if choices not in self._spellings:
            self._spellings[choices] = self._spell(choices)
        return Branch(self._spellings[choices], dict.fromkeys(choices, 0.0))

    def guide(self, schema: str) -> SchemaGuide:
        from llguidance import LLMatcher

        if schema not in self._matchers:
            # With free whitespace a small model can write spaces until its limit.
            style: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            # A keyword that no grammar can hold, such as uniqueItems, is checked once the reply is written.
            style |= {"coerce_one_of": True, "lenient": True}
            grammar = LLMatcher.grammar_from_json_schema(json.dumps(narrowed(json.loads(schema))), overrides=style)
            is_refused, problems = LLMatcher.validate_grammar_with_warnings(grammar, self._vocabulary)
            if is_refused:
                raise InputError(f"A local model cannot be held to this schema: {one_line(problems[0], 200)}.")
            self._matchers[schema] = LLMatcher(self._vocabulary, grammar, log_level=0)
        return SchemaGuide(self._matchers[schema].deep_copy(), self._vocabulary)

    @cached_property
    def _vocabulary(self) -> Any:
        from llguidance.hf import from_tokenizer

        return from_tokenizer(self._tokenizer, eos_token=self._end_tokens)

    def _spell(self, choices: tuple[str, ...]) -> list[Spelling]:
        """Models have habits: a leading space, capitals, a full stop. Each choice counts in all those forms."""
        owners = {
            form: choice
            for choice in choices
            for form in (choice.lower(), choice.capitalize(), choice.title(), choice[0].upper() + choice[1:])
        }
        owners |= {choice: choice for choice in choices}
        starts = ("", " ", *(LETTER_LEAD_INS if all(len(choice) == 1 for choice in choices) else ()))
        texts = {start + form + stop: owners[form] for stop in (".", "") for form in owners for start in starts}
        encoded = self._tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [
            (choice, (*tokens, end))
            for choice, tokens in zip(texts.values(), encoded, strict=True)
            for end in self._end_tokens
        ]
