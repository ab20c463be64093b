"""A real browser for the tests of the pages."""

import io
import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import sync_playwright

from vse.media.ocr import Ocr

NAMES = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    """Yield a headless Chromium, or skip if there is none on PATH."""
    path = next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


def accessibility_faults(page):
    """What axe finds, in the light and the dark scheme and at the width of a desktop and of a phone."""
    faults = set()
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        found = Axe().run(page).response["violations"]
        faults |= {(scheme, each["id"], each["nodes"][0]["html"][:100]) for each in found}
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    return faults


@contextmanager
def watched_page(browser):
    """A page on which a script error, a breach of its security policy or a request to elsewhere fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert [fault for fault in faults if not str(fault).startswith("data:")] == []


def text_in(locator):
    """What OCR reads in an element as the screen shows it: its lines from left to right, with no spaces."""
    lines = _ocr().lines_of(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), 1)
    return "".join("".join(line.text.split()) for line in sorted(lines, key=lambda line: line.box[0]))


_ocr = cache(Ocr)
