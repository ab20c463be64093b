"""The files of a folder as items, and the pages of a document as items."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from vse.io.cells import as_text
from vse.io.layouts import Placed
from vse.media.documents import SUFFIXES, count_pages
from vse.records.errors import InputError, one_line
from vse.records.evidence import Item

KINDS_NAMED = 10


def folder_items(folder: Path, question: str) -> tuple[list[Placed], list[str]]:
    """An item for each image and document, and a note on the other files. Hidden ones do not count."""
    placed, passed_over = [], Counter[str]()
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if any(step.startswith(".") for step in relative.parts) or path.is_dir():
            continue
        if path.suffix.lower() in SUFFIXES:
            name = as_text(relative.as_posix())
            placed.append((name, Item(id=name, question=question, images=[as_text(str(path))])))
        else:
            passed_over[one_line(as_text(path.suffix.lower()) or "with no ending", 20)] += 1
    kinds = [f"{count:,} {kind}" for kind, count in passed_over.most_common(KINDS_NAMED)]
    listed = ", ".join(kinds + ["and others"] * (len(passed_over) > KINDS_NAMED))
    files = "file that is no image or document" if passed_over.total() == 1 else "files that are no images or documents"
    return placed, [f"Passed over {passed_over.total():,} {files}: {listed}."] if passed_over else []


def page_by_page(placed: Iterable[Placed]) -> Iterator[Placed]:
    """A row with several files counts their pages on. One with a broken file stays whole, and gets its error later."""
    for place, item in placed:
        pages: list[tuple[str, int | None]] = []
        with suppress(InputError):
            pages = [(path, number) for path in item.images for number in _numbers(path)]
        if len(pages) > 1 or (pages and pages[0][1]):
            for count, (path, number) in enumerate(pages, 1):
                yield place, item.model_copy(update={"id": f"{item.id}#{count}", "images": [path], "page": number})
        else:
            yield place, item


def _numbers(path: str) -> Iterable[int | None]:
    return range(1, count + 1) if (count := count_pages(path)) else [None]
