"""The page as a source: whether each value is printed where it should be, and what the answer left out."""

import re
from collections.abc import Iterator
from decimal import Decimal

from vse.answers.base.units import ValueToFind, kind_of_part
from vse.config.groups import PAGE
from vse.records.evidence import ANSWER, PrintedPages
from vse.records.units import Finding
from vse.sources.base.estimators import source
from vse.sources.base.evidence import Answer, Unchecked
from vse.sources.base.probes import reader
from vse.sources.base.subject import Subject
from vse.sources.page.fields import Fields
from vse.sources.page.finding import as_quantity
from vse.sources.page.index import index_of
from vse.sources.page.reader import PageReader
from vse.sources.page.rows import Rows, rows_for_empty_list
from vse.sources.page.sightings import Sighter, can_be_looked_for, may_be_derived
from vse.sources.page.tables import Row


@reader(PAGE, returns=PrintedPages, needs=[ANSWER], role=PAGE)
def printed_text(subject: Subject) -> PrintedPages:
    """The lines that are printed on each page. Pictures beside a PDF's own text are read if a value needs that."""

    def needs_more(pages: PrintedPages, has_large_picture: bool) -> bool:
        finder = index_of(pages).finder
        return any(
            not finder.matches(stated.value) and not _is_accounted_for(stated, pages, has_large_picture)
            if can_be_looked_for(stated)
            else has_large_picture and not stated.has_value
            for stated in subject.values()
        )

    return subject.tool(PAGE, PageReader).read(subject.pictures, needs_more)


def _is_accounted_for(stated: ValueToFind, pages: PrintedPages, has_large_picture: bool) -> bool:
    if (
        isinstance(stated.value, str)
        and re.search(r"\w\W+\w", stated.value)
        and index_of(pages).finder.pieces(stated.value)
    ):
        return True
    is_small_figure = as_quantity(stated.value) is not None and may_be_derived(stated.value)
    return not has_large_picture and (is_small_figure or stated.expected_kind == "category")


@source("on-page", needs=[PAGE, ANSWER], default=False)
def on_page(answer: Answer) -> Iterator[Finding]:
    """How far the printed text speaks against a value: it is not there, is misread, or stands in the wrong place."""
    pages = answer.observed(PAGE, PrintedPages)
    if not answer.stated:
        raise Unchecked("there is no value to look for on the page")
    if not pages.lines:
        raise Unchecked(
            "the text is in a picture, and reading that needs the extra 'ocr'"
            if pages.unread
            else "no printed text was found"
        )
    sighter, lists = Sighter(pages), [stated for stated in answer.stated if stated.expected_kind == "list"]
    alone = [stated for stated in answer.stated if stated.table is None and stated.expected_kind != "list"]
    tables = [Rows(sighter, rows) for rows in rows_by_table(answer).values()]
    in_tables = {span for table in tables for span in table.spans}
    fields = Fields(sighter, alone, in_tables)
    sightings = [(stated, fields.sighting(stated)) for stated in alone]
    for stated, sighting in (*sightings, *(found for table in tables for found in table.sightings())):
        if stated.is_in_answer or sighting.signals:
            yield sighter.as_finding(stated, sighting)
    quantities = filter(None, (as_quantity(stated.value) for stated in alone))
    totals = {value for quantity in quantities for value in quantity.values if isinstance(value, Decimal)}
    for table in tables:
        yield from table.missing(totals, in_tables | fields.spans)
    for stated in lists:
        yield from rows_for_empty_list(sighter, stated, in_tables)


def rows_by_table(answer: Answer) -> dict[str, list[Row]]:
    """The rows of each list. Lists at the same place in the rows of another are one table."""
    tables: dict[str, dict[tuple[str, int], Row]] = {}
    for stated in answer.stated:
        if stated.table is not None and stated.expected_kind != "list":
            rows = tables.setdefault(kind_of_part(stated.table), {})
            rows.setdefault((stated.table, stated.row), {})[stated.column] = stated
    return {name: list(rows.values()) for name, rows in tables.items()}
