import pytest
from playwright.sync_api import expect

import vse
from tests.support.browser import chromium
from tests.support.fakes import pixel_model, read_rows, write_rows, write_table


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def make_run(tmp_path):
    """Run a table of `count` items after `change` has had its rows, and return the folder."""

    def make(count=30, change=lambda rows: None, **settings):
        table = write_table(tmp_path / "data", count)
        rows = read_rows(table)
        change(rows)
        vse.run(
            write_rows(table, rows),
            tmp_path / "run",
            **{"model": pixel_model, "distance": "exact", "method": "vse"} | settings,
        )
        return tmp_path / "run"

    return make


@pytest.fixture
def open_report(browser, cli, tmp_path):
    """Write a report and open it offline. A script error, a dialog or a request for anything else fails the test."""
    context, file, faults = browser.new_context(offline=True), tmp_path / "report.html", []
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith((file.as_uri(), "data:")) or faults.append(request.url))

    def open_(run, *options, view=None):
        printed = cli("report", run, "--out", file, *options)
        assert printed.status == 0, printed.err
        page.goto(file.as_uri())
        if view:
            page.get_by_role("navigation").get_by_role("link", name=view).click()
            expect(page.locator("[aria-current]")).to_have_text(view)
        return page

    yield open_
    context.close()
    assert faults == []
