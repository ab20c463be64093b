"""Numbers that a sentence states and that count no things, such as a share or a price, are claims of their own."""

import re
from collections.abc import Iterator, Sequence

from vse.answers.base.units import Claim

CHARACTERS_AROUND = 200
"""How much of its sentence a question quotes on each side of a figure."""
# Not a year, nor a part of a word, a time or a date.
_FIGURE = re.compile(r"(?<![\w.,:/])(?!(?:19|20)\d\d(?![\d%]|\.\d))[$€£]?\d+(?:,\d{3})*(?:\.\d+)?(?![\w/]|[:.,]\d)%?")


def figure_claims(text: str, claims: Sequence[Claim]) -> Iterator[Claim]:
    """`claims` are the others of one sentence. A sentence with none states nothing about the image."""
    if not claims:
        return
    start, end = sentence = claims[0].sentence
    covering = (claim for claim in claims if claim.kind in ("count", "text", "other"))
    covered = {place for claim in covering for place in range(claim.start, claim.end)}
    for found in _FIGURE.finditer(text, start, end):
        is_a_list_marker = found.start() == start and text[found.end() : found.end() + 1] in ".)"
        if not is_a_list_marker and found.end() - 1 not in covered and found.start() not in covered:
            around = text[max(start, found.start() - CHARACTERS_AROUND) : min(end, found.end() + CHARACTERS_AROUND)]
            question = f'Is {found[0]} the right figure in "{" ".join(around.split()).rstrip(".")}"?'
            yield Claim(f"The figure {found[0]} is right.", "figure", *found.span(), sentence, question)
