from contextlib import ExitStack

import pytest

from tests.review.reviewing import Reviewer, in_thread, invoice_run
from tests.support.browser import chromium, watched_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def invoices(tmp_path):
    return invoice_run(tmp_path)


@pytest.fixture
def review(monkeypatch):
    """Start `vse review`, or another command that opens it. Gives its address."""
    with ExitStack() as stack:
        yield lambda run, *flags, command="review": stack.enter_context(in_thread(monkeypatch, command, run, *flags))


@pytest.fixture
def reviewer():
    """Someone at an address, who makes the calls that the page does."""
    with ExitStack() as stack:
        yield lambda url, name="Ana": stack.enter_context(Reviewer(url, name))
