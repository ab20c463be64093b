"""on-page: whether each value is printed on the page. page-check joins that with the evidence of the models.

The doubt that each kind of finding gets, and the weights here, were chosen on the tuning receipts.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from vse.config.models import PAGE
from vse.config.settings import Settings
from vse.core.records import ANSWER, PrintedText
from vse.methods.base.estimators import blend, blend_part, estimator, locator
from vse.methods.base.evidence import Evidence, NoScore, Unchecked
from vse.methods.base.formulas import surprisals
from vse.methods.base.probes import CallsByAnswer, probe
from vse.methods.base.subject import Subject
from vse.methods.cross_check import cross_check, opinions
from vse.methods.printed.findings import Finding
from vse.methods.printed.page_text import PageText
from vse.models.capabilities import Capability
from vse.models.contract import Request

ON_PAGE, PAGE_CHECK, MODEL_DOUBT = "on-page", "page-check", "model-doubt"
SECOND_LOOKS = 4
MODELS_WEIGHT = 0.7
"""For a value that is meant to be printed. What the page holds against it counts in full."""


@probe("printed-text", calls=0, asks=PAGE, answers=False)
def printed_text(subject: Subject) -> list[Request]:
    """The lines that are printed on each page."""
    return [subject.request()]


@probe(
    "second-looks",
    calls=CallsByAnswer(lambda _, can, __: 0 if Capability.CONTINUATIONS in can else SECOND_LOOKS),
    needs=[ANSWER],
    answers=True,
)
def second_looks(subject: Subject) -> list[Request]:
    """A sample from each of a few perturbed views, where the answer came without token probabilities."""
    has_probabilities = subject.samples(ANSWER)[0].logprobs is not None
    return [subject.request(view=subject.view(number)) for number in range(0 if has_probabilities else SECOND_LOOKS)]


@estimator(ON_PAGE, needs=["printed-text", ANSWER], range="0 to 1")
def on_page(evidence: Evidence) -> float:
    """How far the printed text speaks against a value: it is not there, is misread, or stands in the wrong place."""
    if (finding := _finding(evidence)) is None:
        raise Unchecked("the page cannot check a value that is empty, worked out or in the model's own words")
    return finding.doubt


@locator(ON_PAGE)
def source(evidence: Evidence) -> PrintedText | None:
    finding = _finding(evidence)
    return _page_text(evidence).layout.source_of(finding.spans) if finding and finding.spans else None


@blend_part(MODEL_DOUBT, needs=[ANSWER, "second-looks"])
def model_doubt(evidence: Evidence) -> float:
    """1 less the probability of the value's least likely token, or else the share of second looks that differ."""
    if not evidence.all_samples("second-looks"):
        return 1 - math.exp(-max(surprisals(evidence.answer)))
    return fmean(not evidence.is_spelled_alike(text, evidence.answer.text) for text in evidence.texts("second-looks"))


def _parts(settings: Settings) -> list[str]:
    return [ON_PAGE, *(opinions(settings) if settings.has_other_models else [MODEL_DOUBT])]


@blend(PAGE_CHECK, parts=_parts, range="0 to 1")
def page_check(evidence: Evidence, *, parts: Sequence[str]) -> float:
    """The printed text's doubt, joined with that of the models. They alone judge what is not meant to be printed."""
    try:
        finding = _finding(evidence)
    except NoScore:
        if evidence.all_samples("printed-text")[0].status == "failed":
            raise
        finding = None  # A photograph with no text.
    of_models = model_doubt(evidence) if MODEL_DOUBT in parts else cross_check(evidence, parts=parts[1:])
    return 1 - (1 - finding.doubt) * (1 - MODELS_WEIGHT * of_models) if finding else of_models


def _finding(evidence: Evidence) -> Finding | None:
    if evidence.stated is None:
        raise NoScore("there is no value to look for on the page")
    return _page_text(evidence).look_for(evidence.stated)


def _page_text(evidence: Evidence) -> PageText:
    evidence.samples("printed-text")  # Ends the estimator if no text was read.
    return evidence.read_once("printed-text", PageText)
