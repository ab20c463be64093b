"""The confidence that the model itself states."""

import re

from vse.meaning.wording import canonical
from vse.models.contract import Request
from vse.records.errors import one_line
from vse.records.evidence import ANSWER
from vse.sources.base.estimators import estimator
from vse.sources.base.evidence import Evidence, NoScore
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject

CONFIDENCE_QUESTION = "How confident are you that your answer is correct? Reply with a number from 0 to 100."
_SCALE = re.compile(r"\b0 ?(?:to|-) ?100\b|(?:out of|/) ?100\b")
_FIGURE = re.compile(r"(-?\d+(?:\.\d+)?) ?(%|percent)?")


@probe("confidence", calls=1, needs=[ANSWER], answers=False)
def confidence(subject: Subject) -> list[Request]:
    """A second turn that asks the model how sure it is."""
    answer = subject.samples(ANSWER)[0].text
    return [subject.request(subject.prompt(), answer, CONFIDENCE_QUESTION, temperature=0)]


@estimator("verbalized", needs=["confidence"], range="0 to 1")
def verbalized(evidence: Evidence) -> float:
    """1 minus the confidence that the model states when asked."""
    reply = evidence.texts("confidence")[0]
    figures = _FIGURE.findall(_SCALE.sub(" ", canonical(reply)))
    candidates = [figure for figure in figures if figure[1]] or figures
    if len(candidates) != 1 or not 0 <= float(candidates[0][0]) <= 100:
        raise NoScore(f"the model stated no confidence from 0 to 100, but said {one_line(reply, 60)!r}")
    stated, is_percentage = float(candidates[0][0]), bool(candidates[0][1])
    return 1 - (stated if 0 < stated < 1 and not is_percentage else stated / 100)
