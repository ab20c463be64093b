"""Everything that is worked out about an item's pages, once for all who look at them."""

import threading

from cachetools import LRUCache, cached

from vse.records.evidence import PrintedPages
from vse.sources.page.finding import Finder
from vse.sources.page.labels import Labels
from vse.sources.page.layout import SUREST, Layout

LEAST_LETTERS_OF_A_DOCUMENT = 25
"""A picture with fewer is a photograph with a sign in it."""
LEGIBLE_FROM = "3"


class PageIndex:
    def __init__(self, pages: PrintedPages) -> None:
        self.layout = Layout(pages)
        self.finder = Finder(self.layout)
        self.labels = Labels(self.finder)
        marks = "".join(line.sureness for line in pages.lines)
        self.legibility = (sum(mark >= LEGIBLE_FROM for mark in marks) / len(marks)) ** SUREST if marks else 1
        """From 0 to 1: about the chance that a word or a number was recognised with no slip."""
        has_own_text = any(not line.sureness for line in pages.lines)
        self.is_a_document = has_own_text or len(marks) >= LEAST_LETTERS_OF_A_DOCUMENT


def _contents(pages: PrintedPages) -> object:
    return tuple(
        (line.page, line.box, line.angle, line.text, line.sureness) for line in pages.lines
    ), *pages.aspects.items()


@cached(LRUCache(2), key=_contents, lock=threading.Lock())
def index_of(pages: PrintedPages) -> PageIndex:
    return PageIndex(pages)
