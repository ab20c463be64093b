"""A small checker cannot read a chart, but OCR can tell whether a claim's figures are printed in it."""

import re
from collections.abc import Iterator

from vse.answers.base.units import Claim
from vse.records.evidence import PrintedPages
from vse.records.units import Finding
from vse.sources.checkers import WHO_COULD_CHECK

CHART_TEXT = "chart-text"
# On the tuning charts, two in three sentences with a figure that is not printed were false, and one in four of the
# others with a figure. That is no backing, since the figure may belong to another bar.
DOUBT_OF_AN_UNPRINTED_FIGURE, DOUBT_OF_A_PRINTED_FIGURE = 0.66, 0.47
YEARS = range(1900, 2101)  # An axis names only some of them.
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def _numbers_in(text: str) -> Iterator[tuple[str, float]]:
    return ((written, float(written.replace(",", ""))) for written in _NUMBER.findall(text))


def figures_of(claim: Claim, answer: str) -> dict[str, float]:
    """By how each is written."""
    words = answer[claim.start : claim.end] if claim.kind in ("figure", "count", "other") else ""
    return {written: number for written, number in _numbers_in(words) if number not in YEARS}


def against_the_chart(figures: dict[str, float], pages: PrintedPages) -> Finding | None:
    """None if there is nothing to compare."""
    if not figures or not pages.lines:
        return None
    printed = {number: line for line in pages.lines for _, number in _numbers_in(line.text)}
    if missing := [written for written, number in figures.items() if number not in printed]:
        return Finding(doubt=DOUBT_OF_AN_UNPRINTED_FIGURE, text=f"{missing[0]} is printed nowhere in the chart.")
    text = f"{next(iter(figures))} is printed in the chart, but perhaps for something else. {WHO_COULD_CHECK}"
    return Finding(doubt=DOUBT_OF_A_PRINTED_FIGURE, text=text)
