"""The data sets of documents. Their pages are read once, and kept in the user's cache and not in the project."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from benchmarks.common import SHARED, read_rows
from vse.media.documents import open_pages
from vse.records.evidence import PrintedPages
from vse.records.rule_versions import RULES_VERSION
from vse.sources.page.reader import PageReader
from vse.system.files import private_cache_folder

RING = {"gpt-4o": "claude-opus-4.5", "claude-opus-4.5": "gemini-2.5-flash", "gemini-2.5-flash": "gpt-4o"}
"""Each model that read the cards, with its witness."""


@dataclass(frozen=True)
class Document:
    set_name: str
    row: dict[str, Any]

    @property
    def id(self) -> str:
        return self.row["id"]

    @property
    def path(self) -> str:
        return str(SHARED / "data" / self.set_name / self.row["image"])

    @property
    def pages(self) -> PrintedPages:
        """With every picture read, which a check does only if it needs to."""
        stored = private_cache_folder(f"benchmark-pages-{RULES_VERSION}") / f"{self.set_name}-{self.id}.json"
        if not stored.exists():
            stored.write_text(_reader().read(open_pages([self.path])).model_dump_json(), encoding="utf-8")
        return PrintedPages.model_validate_json(stored.read_bytes())


@cache
def _reader() -> PageReader:
    return PageReader()


def documents(set_name: str, split: str | None = None) -> Iterator[Document]:
    rows = read_rows(SHARED / "data" / set_name / "items.jsonl")
    if set_name == "receipts":
        rows = [row | {"truth": {name: row[name] for name in ("company", "date", "address", "total")}} for row in rows]
    return (Document(set_name, row) for row in rows if split in (None, row["split"]))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        for document in documents(name):
            print(name, document.id, len(document.pages.lines), flush=True)
