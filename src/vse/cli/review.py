"""`vse review`"""

from pathlib import Path
from typing import Annotated

import typer

from vse.server.review import serve_review

Host = Annotated[str, typer.Option(help="Any but loopback needs a key in VSE_API_KEY, or --keyless.")]
Port = Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")]
Keyless = Annotated[bool, typer.Option("--keyless", help="Let anyone who can reach the page use it.")]
Reviewer = Annotated[str | None, typer.Option(help="The name on the labels. By default your user name.")]
OpenBrowser = Annotated[bool, typer.Option("--open", help="Open the page in your browser.")]


def review(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    at_random: Annotated[
        bool, typer.Option("--random", help="Go through the items in random order, to fit a policy on the marks.")
    ] = False,
    host: Host = "127.0.0.1",
    port: Port = 0,
    keyless: Keyless = False,
    reviewer: Reviewer = None,
    open_browser: OpenBrowser = False,
) -> None:
    serve_review(
        run, at_random=at_random, host=host, port=port, keyless=keyless, reviewer=reviewer, open_browser=open_browser
    )
