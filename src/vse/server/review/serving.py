"""Start the review's server, and stop it when an audit has all that it needs."""

import logging
import os
import webbrowser
from typing import TYPE_CHECKING

from vse.records.errors import import_extra

if TYPE_CHECKING:
    from vse.evaluation.audit import Audit

logger = logging.getLogger(__name__)


def serve_review(
    run_folder: str | os.PathLike[str],
    *,
    audit: "Audit | None" = None,
    at_random: bool = False,
    host: str = "127.0.0.1",
    port: int = 0,
    keyless: bool = False,
    reviewer: str | None = None,
    open_browser: bool = False,
) -> None:
    """Serve the page until Ctrl-C. With an audit it is blind, asks only for that audit's draws, and ends with it.

    Args:
        run_folder: A run, which may still be growing.
        audit: An open audit of that run.
        at_random: Go through whole items in the run's random order, in place of the doubted units first.
        host: Any but loopback needs a key in VSE_API_KEY, or `keyless`.
        port: 0 takes any free one.
        keyless: Let anyone who can reach the server use it.
        reviewer: The name on the labels of those who type none on the page. By default the user's.
        open_browser: Open the page in the default browser.
    """
    for module in ("fastapi", "uvicorn"):
        import_extra(module, "serve")
    from vse.server.access import Access, key_for
    from vse.server.listening import Server, address_of, listen
    from vse.server.review.app import make_app
    from vse.server.review.desk import Desk

    key = key_for(host, keyless=keyless)
    if audit is not None and not audit.wanted(1):
        return

    def stop() -> None:
        server.should_exit = True

    with listen(host, port) as listener, Desk(run_folder, audit, reviewer, at_random=at_random) as desk:
        server = Server(make_app(desk, Access(key, any_host=keyless), stop))
        for warning in desk.warnings:
            logger.warning("Warning: %s", warning)
        if keyless:
            logger.warning("Warning: There is no key: anyone who can reach this page can see the run and mark it.")
        logger.info("Review at %s (each mark is saved at once). Ctrl-C stops it.", address := address_of(listener))
        if open_browser:
            webbrowser.open(address)
        server.run([listener])
