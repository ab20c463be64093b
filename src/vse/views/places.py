"""Where to look for a unit: the boxes that concern it, and the part of the page to show around them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from vse.records.evidence import Box, PrintedText
from vse.records.units import Unit

A4_ASPECT = 210 / 297
MOST_PLACES = 2
# A crop's margins, in heights of a line. A label mostly stands to the left of its value, or above it.
LEFT, ABOVE, RIGHT, BELOW, LEAST_WIDTH = 16, 3.4, 3, 2.2, 32
LEAST_MARGIN = 1.5
LOWEST_LINE, HIGHEST_LINE = 0.008, 0.02
"""As shares of the page's longer side. A higher box holds several lines."""


@dataclass(frozen=True)
class Place:
    page: int
    """As `PrintedText` counts it."""
    region: Box
    """The part of the page to show."""
    value_box: Box | None
    """Where the unit's value is printed, if that is in this region."""
    reason_boxes: list[Box]
    """What its reasons point to there."""

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def places_of(unit: Unit, aspect: float = A4_ASPECT, also: PrintedText | None = None) -> list[Place]:
    """The place of its value, then those of its reasons, and `also`. Boxes that lie close together share one place."""
    own = (unit.source.page, unit.source.box) if unit.source else None
    pointed_to = [(reason.page, reason.box) for reason in unit.reasons if reason.page and reason.box]
    pointed_to += [(also.page, also.box)] if also else []
    groups: list[tuple[int, list[Box]]] = []
    for page, box in dict.fromkeys([*([own] if own else []), *pointed_to]):
        near = (boxes for at, boxes in groups if at == page and _overlap(_around(boxes, aspect), box))
        if (group := next(near, None)) is None:
            groups.append((page, [box]))
        elif _overlap(group[0], box) > _area(box) / 2:  # The same words, or the whole word of which it is a part.
            group[0] = _union([group[0], box])
        else:
            group.append(box)
    return [
        Place(page, _around(boxes, aspect), *((boxes[0], boxes[1:]) if own and number == 0 else (None, boxes)))
        for number, (page, boxes) in enumerate(groups[:MOST_PLACES])
    ]


def picture_index(page: int, pictures: int) -> int:
    """Which of an item's pictures a page number means. A page that is an item by itself keeps its own number."""
    return 0 if pictures == 1 else page - 1


def _around(boxes: Iterable[Box], aspect: float) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    longer_side = max(1, aspect)  # In heights of the page.
    line = min(bottom - top for top, bottom in zip(tops, bottoms, strict=True))
    line = max(LOWEST_LINE * longer_side, min(line, HIGHEST_LINE * longer_side))
    across, width = line / aspect, max(rights) - min(lefts)
    # The longer a value is, the less room goes to its surroundings, so that its letters stay large.
    spare = max(LEAST_WIDTH * across - width, 2 * LEAST_MARGIN * across)
    right = max(spare * RIGHT / (LEFT + RIGHT), LEAST_MARGIN * across)
    start, end = _within_page(min(lefts) - (spare - right), max(rights) + right)
    top, bottom = _within_page(min(tops) - ABOVE * line, max(bottoms) + BELOW * line)
    return start, top, end, bottom


def _within_page(start: float, end: float) -> tuple[float, float]:
    """Move a stretch onto the page, and cut it only if it is longer than that."""
    length = min(end - start, 1)
    start = max(0, min(start, 1 - length))
    return round(start, 4), round(start + length, 4)


def _union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _overlap(first: Box, second: Box) -> float:
    left, top = max(first[0], second[0]), max(first[1], second[1])
    return _area((left, top, min(first[2], second[2]), min(first[3], second[3])))


def _area(box: Box) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])
