"""Compare two texts that are too long for a model, piece by piece, wherever they differ."""

from collections.abc import Callable, Sequence

import numpy as np

from vse.records.arrays import Floats

Pair = tuple[str, str]
CONTEXT_WORDS = 12
MAX_PIECES = 16
NOT_SHOWN_ALIKE = (0.0, 1.0, 0.0)


def compare_in_pieces(
    pairs: Sequence[Pair], fits: Callable[[str], bool], compare: Callable[[list[Pair]], Floats]
) -> Floats:
    """For each pair, the relation of its least alike piece. A pair that differs in too many places is neutral."""
    pieces_of_pairs = [_pieces(*pair, fits) for pair in pairs]
    every_piece = [piece for pieces in pieces_of_pairs for piece in pieces]
    rows = iter(compare(every_piece).tolist() if every_piece else ())
    return np.array([min((next(rows) for _ in pieces), default=NOT_SHOWN_ALIKE) for pieces in pieces_of_pairs])


def _pieces(first: str, second: str, fits: Callable[[str], bool]) -> list[Pair]:
    """Empty if there would be too many."""
    if fits(first) and fits(second):
        return [(first, second)]
    waiting, pieces = _differing_passages(first.split(), second.split()), list[Pair]()
    for _ in range(MAX_PIECES):
        if len(waiting) + len(pieces) > MAX_PIECES:
            break
        pieces += [pair for pair in waiting if all(map(fits, pair))]
        waiting = [half for pair in waiting if pair not in pieces for half in _halves(*pair)]
    return [] if waiting else pieces


def _differing_passages(first: list[str], second: list[str]) -> list[Pair]:
    """Each place where two lists of words differ, with the words around it."""
    from rapidfuzz.distance import Indel

    spans: list[list[int]] = []
    for change in Indel.opcodes(first, second):
        if change.tag == "equal":
            continue
        if spans and change.src_start - spans[-1][1] <= 2 * CONTEXT_WORDS:
            spans[-1][1::2] = change.src_end, change.dest_end
        else:
            spans.append([change.src_start, change.src_end, change.dest_start, change.dest_end])

    def passage(words: list[str], start: int, end: int) -> str:
        return " ".join(words[max(0, start - CONTEXT_WORDS) : end + CONTEXT_WORDS])

    return [(passage(first, *span[:2]), passage(second, *span[2:])) for span in spans]


def _halves(first: str, second: str) -> list[Pair]:
    """The first halves of two texts, and the second halves, unless those are equal."""
    one, other = (text.find(" ", len(text) // 2, 3 * len(text) // 4) + 1 or len(text) // 2 for text in (first, second))
    halves = [(first[:one], second[:other]), (first[one:], second[other:])]
    return [pair for pair in halves if pair[0] != pair[1]]
