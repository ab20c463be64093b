"""The page as a source: whether each value is printed, and where.

The doubt that each kind of sighting gets was chosen on the tuning receipts.
"""

from vse.config.groups import PAGE
from vse.records.evidence import ANSWER, Draws, PrintedPages
from vse.records.units import Finding
from vse.sources.base.estimators import source
from vse.sources.base.evidence import Evidence, Unchecked, quoted
from vse.sources.base.probes import reader
from vse.sources.base.subject import Subject
from vse.sources.page.page_text import PageText
from vse.sources.page.reader import PageReader


@reader(PAGE, returns=PrintedPages, role=PAGE)
def printed_text(subject: Subject) -> PrintedPages:
    """The lines that are printed on each page."""
    return subject.tool(PAGE, PageReader).read(subject.pictures)


@source("on-page", needs=[PAGE, ANSWER], by_unit=True, default=False)
def on_page(evidence: Evidence) -> Finding:
    """How far the printed text speaks against a value: it is not there, is misread, or stands in the wrong place."""
    pages = evidence.observed(PAGE, PrintedPages)
    if evidence.stated is None:
        raise Unchecked("there is no value to look for on the page")
    value, page = quoted(evidence.stated.value), evidence.read_once(PAGE, _page_text)
    sighting = page.look_for(evidence.stated) if pages.lines else None
    if pages.unread and not (sighting and sighting.spans):
        return Finding(doubt=None, text="The value may be in a picture, and reading that needs the extra 'ocr'.")
    if sighting is None:
        text = (
            "The page cannot check a value that need not be printed." if pages.lines else "No printed text was found."
        )
        return Finding(doubt=None, text=text)
    place = page.layout.source_of(sighting.spans) if sighting.spans else None
    text = sighting.why.format(value=value, printed=quoted(place.text) if place else "", label=quoted(sighting.label))
    if sighting.rival is None:
        return Finding(doubt=sighting.doubt, text=text, place=place, value_at=place)
    rival, rival_place = sighting.rival, page.layout.source_of([sighting.rival.span])
    text = f"{text} {rival_place.text} stands beside {quoted(rival.label)}."
    suggestion = rival_place.text if isinstance(evidence.stated.value, str) else rival.value
    return Finding(doubt=sighting.doubt, text=text, place=rival_place, value_at=place, suggestion=suggestion)


def _page_text(draws: Draws) -> PageText:
    return PageText(PrintedPages.model_validate(draws.observed).lines)
