"""`vse audit`"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from vse.cli.messages import printable, warn
from vse.cli.options import Json
from vse.cli.review import Host, Keyless, OpenBrowser, Port, Reviewer
from vse.evaluation.audit import Audit
from vse.evaluation.audit_plans import AuditRequest
from vse.evaluation.certificate_text import in_plain_words
from vse.records.certificates import AuditBy
from vse.server.review import serve_review
from vse.store.contents import RunContents

NOT_CERTIFIED = 1


def audit(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    max_error: Annotated[
        float | None,
        typer.Option(help="The most that may be wrong, as a share of what is accepted. By default the policy's."),
    ] = None,
    by: Annotated[AuditBy | None, typer.Option(help="Certify each unit (the default), or whole items.")] = None,
    confidence: Annotated[
        float | None, typer.Option(help="The probability with which the promise holds. By default 0.9.")
    ] = None,
    max_labels: Annotated[
        int | None,
        typer.Option(help="The most to label. By default it stops once labels cost more looks than they save."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(help="A file in which to look up the draws, in place of asking in the review.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Fixes the random order. By default 0.")] = None,
    method: Annotated[str | None, typer.Option(help="The score to rank by. By default the run's own.")] = None,
    new_items: Annotated[
        bool, typer.Option("--new-items", help="Audit the items that came after the earlier audits.")
    ] = False,
    ignore_policy: Annotated[
        bool, typer.Option("--ignore-policy", help="Find a threshold, in place of testing the run's policy.")
    ] = False,
    as_json: Json = False,
    host: Host = "127.0.0.1",
    port: Port = 0,
    keyless: Keyless = False,
    reviewer: Reviewer = None,
    open_browser: OpenBrowser = False,
) -> int:
    request = AuditRequest(max_error, confidence, by, seed, max_labels, method, new_items, ignore_policy)
    opened = Audit(RunContents(run), request)
    if labels is not None:
        opened.look_up(labels, reviewer)
    elif opened.wanted(1):
        with suppress(KeyboardInterrupt):  # Every label is stored, so say how far it has come.
            serve_review(
                run, audit=opened, host=host, port=port, keyless=keyless, reviewer=reviewer, open_browser=open_browser
            )
    certificate = opened.certificate()
    for message in certificate.warnings:
        warn(message)
    print(certificate.model_dump_json() if as_json else printable(in_plain_words(certificate)))
    return 0 if certificate.certified else NOT_CERTIFIED
