"""The labels on the pages, and the value that stands with each."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from vse.meaning.labels import Terms, fit, is_understood, terms_of
from vse.sources.page.finding import Finder, Match
from vse.sources.page.layout import Span

REACH_OF_A_HEADING = 1.8  # In heights of a line.
MAX_FIGURES_UNDER_A_HEADING, MAX_LINES_OF_AN_ADDRESS = 3, 6
MAX_WORDS_OF_A_LABEL = 5
PARTIES = frozenset({"seller", "buyer"})
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_LABEL_AND_TEXT = re.compile(r"(?:^|(?<= - )|(?<=[,;|] ))([^:\d,;|]{2,40}): ?(\S.*?)(?= - |[,;|] [^:]+:| \S+ ?: |$)")
_LABEL_AND_CODE = re.compile(r"([^:\d]{2,40})[ .#]([A-Z]*[-/]?\d\S*)")


@dataclass(frozen=True, slots=True)
class Label:
    text: str
    terms: Terms


class Labels:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._layout, self._spots = finder, finder.layout, finder.quantities.in_line
        self._known: dict[Span, tuple[Label, ...]] = {}

    def of(self, span: Span) -> tuple[Label, ...]:
        """The words before something in its row, and those above it. Either may be its label."""
        if span not in self._known:
            beside, above = self._beside(span), self._above(span)
            # In a table of sums, the row and the column name a figure together.
            both = beside and above and Label(f"{beside.text} {above.text}", beside.terms | above.terms)
            self._known[span] = tuple(filter(None, (beside, above, both)))
        return self._known[span]

    def best(self, match: Match, names: Sequence[str]) -> tuple[float, Label | None]:
        """The label of a place that best fits some names, and how well."""
        fits = ((fit(label.terms, names), label) for label in self.of(match.spans[0]))
        return max(fits, key=lambda fitting: fitting[0], default=(0, None))

    def party_of(self, match: Match) -> Label | None:
        """The heading of the block that a text is in, if that names the seller or the buyer."""
        line: int | None = match.spans[0].line
        for _ in range(MAX_LINES_OF_AN_ADDRESS):
            if line is None or (line := self._layout.neighbour(line, -1, REACH_OF_A_HEADING)) is None:
                break
            if (label := self._as_label(line)) and label.terms & PARTIES and label.terms <= {*PARTIES, "address"}:
                return label
        return None

    def under(self, names: Sequence[str], kind: str, least_fit: float) -> list[tuple[float, Label, Match]]:
        """The numbers, dates or texts whose label fits some names, the best first."""
        values = self._texts if kind == "text" else self._figures[kind]
        fits = ((fit(terms, names), labelled) for terms, labelled in values.items())
        found = [(own, label, match) for own, labelled in fits if own >= least_fit for label, match in labelled]
        return sorted(found, key=lambda entry: -entry[0])

    @cached_property
    def _figures(self) -> dict[str, dict[Terms, list[tuple[Label, Match]]]]:
        figures: dict[str, dict[Terms, list[tuple[Label, Match]]]] = {"date": {}, "number": {}}
        for spot in self._finder.quantities:
            if not spot.is_in_a_code and (labels := self.of(spot.span)):
                match = self._finder.match_at((spot.span,), spot)
                for label in labels:
                    figures["date" if spot.is_date else "number"].setdefault(label.terms, []).append((label, match))
        return figures

    @cached_property
    def _texts(self) -> dict[Terms, list[tuple[Label, Match]]]:
        texts = defaultdict(list)
        for line in range(len(self._layout.lines)):
            for label, span in self._pairs(line):
                texts[label.terms].append((label, self._finder.match_at((span,))))
        return texts

    def _pairs(self, number: int) -> Iterator[tuple[Label, Span]]:
        """The labels in a line, each with the text after it, beside it or under it."""
        layout, text = self._layout, self._layout.lines[number].text
        for found in _LABEL_AND_TEXT.finditer(text) if ":" in text else ():
            if label := _label(found[1]):
                yield label, Span(number, *found.span(2))
        coded = _LABEL_AND_CODE.match(text)
        if coded and (label := _label(coded[1])) and "number" in label.terms:
            yield label, Span(number, *coded.span(2))
        if (label := self._as_label(number)) and not re.search(r": ?\S", text):
            step = -1 if _RIGHT_TO_LEFT.search(text) else 1
            beside = number + step if number + step in layout.rows[layout.lines[number].row] else None
            for line in (beside, layout.neighbour(number, 1, REACH_OF_A_HEADING)):
                if line is not None and (start := self._start_of_value(line, is_beside=line == beside)) is not None:
                    yield label, Span(line, start, len(layout.lines[line].text))
                    break

    def _start_of_value(self, line: int, *, is_beside: bool) -> int | None:
        """None if the line is itself a label."""
        text = self._layout.lines[line].text
        if found := re.match(r": ?(?=\S)", text):
            return found.end() if is_beside else None
        label = self._as_label(line)
        is_a_label = re.search(r":(?!\d\d|//)", text) or (
            label and all(is_understood(frozenset([term])) for term in label.terms)
        )
        next_is_its_value = not is_beside and any(
            self._layout.lines[other].text.startswith(":") for other in (line + 1,) if other < len(self._layout.lines)
        )
        return None if is_a_label or next_is_its_value or not any(map(str.isalnum, text)) else 0

    def _as_label(self, line: int) -> Label | None:
        """A line of a few words and no figures."""
        text = self._layout.lines[line].text
        has_figures = any(not spot.is_percentage for spot in self._spots.get(line, ()))
        is_short = text.count(" ") < MAX_WORDS_OF_A_LABEL or len(text) < 30
        return _label(text) if is_short and not has_figures and not text.endswith(",") else None

    def _beside(self, span: Span) -> Label | None:
        lines = self._layout.lines
        if span.start and (label := self._last_words(span.line, span.start)):
            return label
        row = self._layout.rows[lines[span.line].row]
        after = range(span.line + 1, row.stop)
        is_reversed = any(_RIGHT_TO_LEFT.search(lines[line].text) for line in after)
        others = after if is_reversed else range(span.line - 1, row.start - 1, -1)
        return next(filter(None, (self._last_words(line, len(lines[line].text)) for line in others)), None)

    def _last_words(self, line: int, end: int) -> Label | None:
        """Those since the figure before, or else those before that figure."""
        text = self._layout.lines[line].text
        for spot in reversed(self._spots.get(line, ())):
            if spot.span.end <= end and not spot.is_percentage:
                if label := _label(text[spot.span.end : end]):
                    return label
                end = spot.span.start
        return _label(text[:end])

    def _above(self, span: Span) -> Label | None:
        if span.start and terms_of(self._layout.lines[span.line].text[: span.start]):
            return None
        line: int | None = span.line
        for _ in range(1 + MAX_FIGURES_UNDER_A_HEADING):
            if line is None or (line := self._layout.neighbour(line, -1, REACH_OF_A_HEADING)) is None:
                break
            if terms_of(self._layout.lines[line].text):
                return self._as_label(line)
        return None


@lru_cache(maxsize=4096)
def _label(text: str) -> Label | None:
    terms = terms_of(text)
    return Label(" ".join(text.strip(" :$€£¥-(").split(" ")[-8:]), terms) if terms else None
