"""Choose the items that a report shows, in one pass and with memory that does not grow with the run."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from vse.records.results import Row
from vse.records.units import needs_a_look
from vse.store.contents import random_order

GALLERY_SIZE = 12
MAX_WITHOUT_SCORE = 50

Order = Callable[[list[Row]], list[Row]]


@dataclass(frozen=True)
class Gallery:
    title: str
    description: str
    correct: bool
    doubtful: bool

    def holds(self, row: Row) -> bool:
        """An answer in parts goes by each part's own verdict. It is rightly trusted only as a whole."""
        units = row["units"] if row["part_kind"] else [row]
        kinds = {(unit["correct"], needs_a_look(unit["verdict"], unit["abstain"])) for unit in units}
        if self.correct and not self.doubtful:
            return row["correct"] is True and not any(is_doubted for _, is_doubted in kinds)
        return (self.correct, self.doubtful) in kinds


GALLERIES = (
    Gallery("Caught", "Wrong and doubted, the most doubtful first.", False, True),
    Gallery("Missed", "Wrong and not doubted, the surest first.", False, False),
    Gallery("False alarms", "Right and doubted, the most doubtful first.", True, True),
    Gallery("Rightly trusted", "Right, with nothing doubted, the surest first.", True, False),
)


class Shortlist:
    """The first rows, in some order, of all that were added."""

    def __init__(self, size: int, order: Order) -> None:
        self._size, self._order = size, order
        self._rows: list[Row] = []
        self.seen = 0

    def add(self, row: Row) -> None:
        self.seen += 1
        self._rows.append(row)
        if len(self._rows) >= 2 * self._size:
            self._rows = self.rows()

    def rows(self) -> list[Row]:
        return self._order(self._rows)[: self._size]


class Selection:
    """All of a run of up to `limit` items. Of a larger one, half as many by doubt, half at random, and a few more."""

    def __init__(self, items: int, limit: int) -> None:
        share = limit if items <= limit else (limit + 1) // 2
        few = limit if items <= limit else MAX_WITHOUT_SCORE
        self.doubtful = Shortlist(share, _most_doubtful_first)
        self.sample = Shortlist(share, _at_random)
        self.unscored = Shortlist(few, list)
        self.failed = Shortlist(few, list)
        self.galleries = {
            gallery: Shortlist(GALLERY_SIZE, _most_doubtful_first if gallery.doubtful else _surest_first)
            for gallery in GALLERIES
        }
        self.methods: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        if row["error"] is not None:
            self.failed.add(row)
            return
        self.sample.add(row)
        self.methods[row["method"]] += 1
        (self.unscored if row["percentile"] is None else self.doubtful).add(row)
        for gallery, members in self.galleries.items():
            if gallery.holds(row):
                members.add(row)

    def rows(self) -> list[Row]:
        """Each chosen row once: from most to least doubtful, then those with no score, then the failed."""
        lists = (self.doubtful, self.unscored, self.sample, *self.galleries.values(), self.failed)
        chosen = {row["id"]: row for each in lists for row in each.rows()}.values()
        scored = [row for row in chosen if row["percentile"] is not None]
        return _most_doubtful_first(scored) + [row for row in chosen if row["percentile"] is None]


def _most_doubtful_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -_rank(row))


def _surest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=_rank)


def _rank(row: Row) -> float:
    return 0.5 if row["percentile"] is None else float(row["percentile"])


def _at_random(rows: list[Row]) -> list[Row]:
    by_id = {row["id"]: row for row in rows}
    return [by_id[item_id] for item_id in random_order(by_id)]
