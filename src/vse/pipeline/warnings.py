"""The warnings of an assessment."""

import math
from collections.abc import Collection, Iterator, Sequence

from vse.media.images import Picture
from vse.media.views import GOOD_LETTER_PIXELS, Size
from vse.records.errors import one_line
from vse.records.evidence import OTHERS, Draws, Notice
from vse.records.results import Meaning
from vse.records.units import Unit

TEXT_TOO_SMALL = "text-too-small"
LEAST_LETTER_PIXELS = 8
SLIGHT_SHRINKING = 0.75
SIDE_STEP = 512


def lost_text_warnings(pictures: Sequence[Picture], sizes: Sequence[Size]) -> Iterator[Notice]:
    """For the first page that the model was shown so small that its letters run together."""
    for picture, (width, height) in zip(pictures, sizes, strict=False):
        scale = min(width / picture.size[0], height / picture.size[1])
        if scale < SLIGHT_SHRINKING and (letters := picture.letter_height) and letters * scale < LEAST_LETTER_PIXELS:
            side = max(picture.size) * min(1, GOOD_LETTER_PIXELS / letters)
            advised = SIDE_STEP * math.ceil(side / SIDE_STEP)
            yield Notice(
                code=TEXT_TOO_SMALL,
                message=f"The model saw a page at {width} x {height} pixels, where its letters are "
                f"{letters * scale:.0f} high and hardly legible. If the model takes more, use --max-side {advised}.",
            )
            return


def answer_warnings(
    answer: str | None, meanings: list[Meaning], support: float | None, *, blind_method: str | None
) -> Iterator[Notice]:
    """`blind_method` is the reported one, unless it compares the answer with the samples."""
    if support is not None and support < meanings[0].weight:
        yield Notice(
            code="answer-not-majority",
            message=f"The answer {one_line(answer, 60)!r} has the support of {support:.0%} of the samples, while "
            f"{meanings[0].weight:.0%} say {one_line(meanings[0].text, 60)!r}."
            + (f" The {blind_method} score does not see this." if blind_method else ""),
        )


def unsupported_part_warnings(parts: Sequence[Unit], method: str) -> Iterator[Notice]:
    """A method that compares the samples only with each other gives 0 when they all agree against the answer."""
    for part in parts:
        if part.uncertainty == 0 and part.support == 0:
            message = (
                f"No sample supports the value of {one_line(part.name, 100)}, though its {method} score is 0: they "
                "agree on another value, or leave it out. --method auto sees this."
            )
            yield Notice(code="field-unsupported", message=message)


def evidence_warnings(used: dict[str, Draws], answer_probes: Collection[str], shown: str | None) -> Iterator[Notice]:
    answers = [sample for name, draws in used.items() if name in answer_probes for sample in draws.samples]
    if cut := sum(sample.status == "truncated" for sample in answers):
        yield Notice(code="truncated", message=f"{cut} of {len(answers)} replies hit the limit; raise --max-tokens.")
    for name, draws in used.items():
        problems = [sample.problem or sample.status for sample in draws.samples if not sample.valid]
        if problems and draws.is_usable and name != OTHERS:  # Otherwise the warning about the missing score says it.
            kind = "samples" if name == shown else f"samples of the probe {name}"
            message = f"{len(problems)} of {len(draws.samples)} {kind} are left out: {problems[0].rstrip('.')}."
            yield Notice(code="invalid-samples", message=message)
    yield from {notice.message: notice for draws in used.values() for notice in draws.notices}.values()


def score_warnings(reasons: dict[str, str], *, shortened: bool) -> Iterator[Notice]:
    for why in dict.fromkeys(reasons.values()):
        names = [name for name, its_own in reasons.items() if its_own == why]
        yield Notice(code="no-score", message=f"No {', '.join(names)}: {why}.")
    if shortened:
        message = "The texts were too long for the distance model. It read answers in pieces, and a question's end."
        yield Notice(code="comparison-truncated", message=message)
