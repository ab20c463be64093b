"""Find a text by its letters, and see whether it is all of what is printed there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from vse.sources.page.labels import affinity, words_in
from vse.sources.page.layout import Layout, Sighting, Span, Stream, squeezed
from vse.sources.page.marks import marks_differ
from vse.sources.page.quantities import IS_PRINTED, doubt_in_row

MAX_LETTERS, MAX_OCCURRENCES = 2000, 200
LEAST_LIKENESS = 75
LEAST_LETTERS_TO_MISREAD = 5

# The OCR misreads too, so one letter proves less than two.
WITH_ONE_WRONG_LETTER, WITH_WRONG_LETTERS = 0.7, 0.9
INSIDE_A_WORD = 0.8
WITH_ANOTHER_MEANING = Sighting(
    0.8, "The page has these letters with another sign, mark or a negation, at {printed}.", is_contradicted=True
)
WITH_MORE_ON_ITS_LINE = 0.55
RUNS_ON = 0.6

_NEGATING_PREFIXES = ("un", "non")
_NEGATED = re.compile(r"\b(?:not|not yet|no|non|never|without|partly|partially)[ -]?$|\b(?:un|in|dis)-?$", re.I)
_JOINERS = (",", "，", "&")
_ASIDE = re.compile(r"[(\[（][^)\]）]*[)\]）]?")


def find_phrase(layout: Layout, text: str, names: Sequence[str], row: Sequence[set[int]]) -> Sighting | None:
    """None if nothing like it is printed."""
    wanted = squeezed(text)
    findings = [
        replace(WITH_ANOTHER_MEANING, spans=spans)
        if _means_otherwise(layout, spans, text)
        else Sighting(*_doubt_of_surroundings(layout, spans, names, row), spans)
        for spans in occurrences(layout, wanted)
    ]
    if not findings:
        opposites = (spans for prefix in _NEGATING_PREFIXES for spans in occurrences(layout, prefix + wanted))
        whole_words = (spans for spans in opposites if not _cuts_a_word(layout, spans))
        findings = [replace(WITH_ANOTHER_MEANING, spans=spans) for spans in whole_words]
    if not findings and len(wanted) >= LEAST_LETTERS_TO_MISREAD:
        findings = [each for stream in layout.streams if (each := _misread(stream, wanted[:MAX_LETTERS]))]
    return min(findings, key=lambda finding: finding.doubt, default=None)


def occurrences(layout: Layout, wanted: str) -> Iterator[tuple[Span, ...]]:
    for stream in layout.streams if wanted else ():
        for found in islice(re.finditer(re.escape(wanted), stream.text), MAX_OCCURRENCES):
            spans = tuple(stream.spans(*found.span()))
            # A few letters turn up inside other words by chance.
            if len(wanted) >= LEAST_LETTERS_TO_MISREAD or not _cuts_a_word(layout, spans):
                yield spans


def _misread(stream: Stream, wanted: str) -> Sighting | None:
    found = fuzz.partial_ratio_alignment(wanted, stream.text, score_cutoff=LEAST_LIKENESS)
    if found is None or len(wanted) > 2 * len(stream.text):
        return None
    # The window is as long as the value, which may have a letter too many or too few.
    windows = [(max(0, found.dest_start + start), found.dest_end + end) for start in (0, -1, 1) for end in (0, -1, 1)]
    edits, window = min((Levenshtein.distance(wanted, stream.text[slice(*window)]), window) for window in windows)
    doubt = WITH_ONE_WRONG_LETTER if edits == 1 else WITH_WRONG_LETTERS
    return Sighting(doubt, "The page has {printed}.", spans) if (spans := tuple(stream.spans(*window))) else None


def _means_otherwise(layout: Layout, spans: Sequence[Span], text: str) -> bool:
    """Whether a negation or a mark gives the same letters another meaning."""
    before, after = _rest_of_lines(layout, spans)
    printed = " ".join(layout.lines[span.line].text[span.start : span.end] for span in spans)
    # Before a code, "No" is short for number.
    is_negated = _NEGATED.search(before) is not None and not any(map(str.isdigit, text))
    return is_negated or marks_differ(text, before, printed, after)


def _doubt_of_surroundings(
    layout: Layout, spans: Sequence[Span], names: Sequence[str], row: Sequence[set[int]]
) -> tuple[float, str]:
    if _cuts_a_word(layout, spans):
        return INSIDE_A_WORD, "{printed} is printed only inside a longer word."
    if row:  # The rest of its line is the rest of its row.
        return doubt_in_row(min(layout.share_elsewhere(span.line, row) for span in spans))
    before, after = _rest_of_lines(layout, spans)
    *labels, since_label = re.split("[:#：]", before)
    is_labelled = affinity(words_in(since_label), names) > 0 or (bool(labels) and not squeezed(since_label))
    unexplained = ("" if is_labelled else before) + " " + _ASIDE.sub("", re.split(r"\S+ ?[:：]", after)[0])
    if words_in(unexplained):
        return WITH_MORE_ON_ITS_LINE, "{printed} is only a part of its line."
    above = None if is_labelled else layout.neighbour(spans[0].line, -1)
    goes_on = after.strip().endswith(_JOINERS) and layout.neighbour(spans[-1].line, 1) is not None
    if goes_on or (above is not None and layout.lines[above].text.endswith(_JOINERS)):
        return RUNS_ON, "{printed} is only a part of a text that runs over several lines."
    return 0, IS_PRINTED


def _cuts_a_word(layout: Layout, spans: Sequence[Span]) -> bool:
    """Only between two letters or two digits, and only in scripts that have spaces between their words."""
    first, last = layout.lines[spans[0].line].text, layout.lines[spans[-1].line].text
    cuts = (first[max(0, spans[0].start - 1) : spans[0].start + 1], last[spans[-1].end - 1 : spans[-1].end + 1])
    return any(
        len(pair) == 2 and (pair.isdigit() or (pair.isalpha() and pair.upper() != pair.lower())) for pair in cuts
    )


def _rest_of_lines(layout: Layout, spans: Sequence[Span]) -> tuple[str, str]:
    return layout.lines[spans[0].line].text[: spans[0].start], layout.lines[spans[-1].line].text[spans[-1].end :]
