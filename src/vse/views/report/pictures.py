"""Give the report's entries their pictures, and each unit that needs a look a sharp crop of its places."""

from collections import defaultdict
from typing import Any

from vse.media.documents import Page
from vse.records.evidence import Box
from vse.records.results import Row
from vse.views.places import picture_index
from vse.views.report.entries import images_of
from vse.views.report.thumbnails import Shown, Source, count_all, thumbnails

MAX_CROPS = 3000
"""Of about 8 kB each. The entries come by doubt, and the later ones cut theirs from the small copy of the page."""


def attach_pictures(rows: list[Row], entries: list[dict[str, Any]]) -> list[Shown]:
    """Return each picture once. Each entry gets the numbers of its own in `pictures`."""
    sources = [[Page(path, row["page"]) if row.get("page") else path for path in images_of(row)] for row in rows]
    counts = count_all(dict.fromkeys(source for own in sources for source in own))
    pages = [[(source, index) for source in own for index in range(counts[source])] for own in sources]
    regions: dict[tuple[Source, int], set[Box]] = defaultdict(set)
    to_crop: list[tuple[dict[str, Any], tuple[Source, int]]] = []
    for entry, own in zip(entries, pages, strict=True):
        places = [(place, unit["doubtful"]) for unit in entry["view"]["units"] for place in unit["places"]]
        for place, is_doubtful in places:
            if (index := picture_index(place["page"], len(own))) < len(own):
                on_page = regions[own[index]]
                if is_doubtful and len(to_crop) < MAX_CROPS:
                    on_page.add(place["region"])
                    to_crop.append((place, own[index]))
    shown = {
        (source, index): picture
        for source, own in thumbnails(counts, regions).items()
        for index, picture in enumerate(own)
    }
    for place, page in to_crop:
        place["image"] = shown[page].get("crops", {}).get(place["region"])
    numbers = {page: number for number, page in enumerate(shown)}
    for entry, own in zip(entries, pages, strict=True):
        entry["pictures"] = [numbers[page] for page in own]
    return [{key: value for key, value in picture.items() if key != "crops"} for picture in shown.values()]
