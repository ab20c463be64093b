"""Find the tokens of a JSON reply that spell each field."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from vse.records.json_values import Step, json_span

Path = tuple[Step, ...]
# Places are counted in visible ASCII alone, since a token decoded by itself can lose its space or be half a character.
_UNSEEN = re.compile(r"[^!-~]")
_PART = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s{}\[\],:]+')


class FieldTokens:
    """For a text that `parse_json` accepts."""

    def __init__(self, text: str, tokens: Sequence[str]) -> None:
        seen = [_UNSEEN.sub("", token) for token in tokens]
        # The tokens may also spell what stood around the text, such as a code fence. Reasoning may have quoted it.
        start = "".join(seen).rfind(_UNSEEN.sub("", text))
        self._edges = list(accumulate(map(len, seen), initial=-start))
        self._spans = _spans(text) if start >= 0 else {}

    def of(self, path: Path) -> slice | None:
        """None if the tokens do not spell the text. A field that is left out gets the token that left it out."""
        if not self._spans:
            return None
        while path not in self._spans:
            path = path[:-1]
        start, end = self._spans[path]
        first = min(bisect_left(self._edges, start), bisect_right(self._edges, start) - 1)
        return slice(first, bisect_left(self._edges, end))


def _spans(text: str) -> dict[Path, tuple[int, int]]:
    """Where each value is decided: a number up to the mark that ends it, a list or object at its closing bracket."""
    start, end = json_span(text)
    place = len(_UNSEEN.sub("", text[:start]))
    spans: dict[Path, tuple[int, int]] = {}
    steps: list[Step] = []
    previous = ""
    for part in _PART.findall(text, start, end):
        width = len(_UNSEEN.sub("", part))
        if part in ("{", "["):
            steps.append("" if part == "{" else 0)
        elif part in ("}", "]"):
            steps.pop()
            spans[tuple(steps)] = (place, place + 1)
        elif part == ",":
            steps[-1] = steps[-1] + 1 if isinstance(steps[-1], int) else ""
        elif steps and isinstance(steps[-1], str) and previous in ("{", ","):
            steps[-1] = json.loads(part)
        elif part != ":":
            spans[tuple(steps)] = (place, place + width + part[-1].isdigit())
        place, previous = place + width, part
    return spans


def in_one_line(text: str) -> str:
    """JSON without its fence, and with one space after each comma and colon. For a text that `parse_json` accepts."""

    def respelled(part: str) -> str:
        if part.startswith('"'):
            return json.dumps(json.loads(part), ensure_ascii=False)
        return f"{part} " if part in (",", ":") else part

    return "".join(map(respelled, _PART.findall(text, *json_span(text))))
