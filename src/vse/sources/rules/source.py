"""The rules as sources. One finds what usually holds on documents, and the other applies what the user has stated."""

from collections.abc import Iterator
from contextlib import suppress

from vse.config.groups import PAGE
from vse.records.evidence import ANSWER, PrintedPages
from vse.records.units import Finding
from vse.sources.base.estimators import source
from vse.sources.base.evidence import Answer, NoScore
from vse.sources.page.index import index_of
from vse.sources.page.source import rows_by_table
from vse.sources.rules.arithmetic import Arithmetic
from vse.sources.rules.forms import dates_out_of_order, finding_on_form


@source("rules", needs=[ANSWER], formats=["json"], default=False, listed=False)
def usual_rules(answer: Answer) -> Iterator[Finding]:
    """Whether amounts add up, check digits are right, and dates exist."""
    pages = PrintedPages()
    with suppress(NoScore):  # Printed amounts can explain a gap in a sum, and the rules do without them.
        pages = answer.observed(PAGE, PrintedPages)
    own = [stated for stated in answer.stated if stated.has_value]
    yield from filter(None, map(finding_on_form, own))
    alone = [stated for stated in answer.stated if stated.table is None]
    yield from dates_out_of_order(alone)
    yield from Arithmetic(alone, index_of(pages).finder.quantities).findings(rows_by_table(answer).values())


@source("constraints", needs=[ANSWER], formats=["json"], default=False, listed=False)
def stated_rules(answer: Answer) -> Iterator[Finding]:
    """Whether the answer keeps to its schema and to the user's rules."""
    for found in answer.answer_format.constraints_on(answer.text, answer.settings.rules) if answer.text else ():
        if found.holds:  # A rule such as total > 0 is no evidence that the total is right.
            yield Finding(units=found.units, text=found.text)
        else:
            yield Finding(units=found.units, doubt=None if found.holds is None else 1, text=found.text)
