"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re

import pytest

from tests.docs.pages import PAGES, name_of, prose_of

LINK = re.compile(r"\]\((?!https?://)([^)#\s]*)(?:#([^)\s]*))?\)")


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in LINK.findall(prose_of(page))]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_another_page_links_to_every_page():
    linked = {target for page in PAGES for target, _ in links_of(page) if target != page}
    assert [name_of(page) for page in PAGES if page not in linked and page.name != "README.md"] == []
