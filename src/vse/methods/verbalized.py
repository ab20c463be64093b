"""The confidence that the model itself states."""

import re

from vse.core.errors import one_line
from vse.core.records import ANSWER
from vse.meaning.wording import canonical
from vse.methods.base.estimators import estimator
from vse.methods.base.evidence import Evidence, NoScore
from vse.methods.base.probes import probe
from vse.methods.base.subject import Subject
from vse.models.contract import Request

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
    candidates = [each for each in figures if each[1]] or figures
    if len(candidates) != 1 or not 0 <= float(candidates[0][0]) <= 100:
        raise NoScore(f"the model stated no confidence from 0 to 100, but said {one_line(reply, 60)!r}")
    stated, is_percentage = float(candidates[0][0]), bool(candidates[0][1])
    return 1 - (stated if 0 < stated < 1 and not is_percentage else stated / 100)
