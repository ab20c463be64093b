"""claim-check: ask a model that sees the image one small question about each claim of a long answer.

A local model gives its probability of "no" for each question. Any other gets them as numbered lists, to save requests.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import fmean

from vse.answers.base.units import Claim
from vse.answers.selection import format_of
from vse.config.models import VISION
from vse.config.settings import Settings
from vse.core.records import ANSWER, Draws, Sample, is_enough
from vse.methods.base.estimators import ESTIMATORS, blend, blend_part
from vse.methods.base.evidence import Evidence, NoScore, Unchecked
from vse.methods.base.probes import CallsByAnswer, Usual, probe, set_usual
from vse.methods.base.subject import Subject
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Request

FORMATS = ["claims"]
YES, NO = "Yes", "No"
# It comes first, so that a local model reads it once for all the questions.
SINGLE_OPENING = "Answer yes or no. In the image, "
LIST_OPENING = (
    "Look at the image and answer each question with yes or no. Reply with only a JSON object from each number to its "
    'answer, such as {"1": "yes", "2": "no"}.'
)
QUESTIONS_IN_A_LIST = 50
TOKENS_FOR_A_VERDICT = 12
# Without token probabilities, the share of "no" among these is all that grades the doubt.
SAMPLES_OF_A_LIST = 3

_LISTED_QUESTION = re.compile(r"^(\d+)\. (.+)$", re.MULTILINE)
_VERDICT = re.compile(r"\b(\d{1,3})\W{1,8}(yes|no|true|false)\b", re.IGNORECASE)


def _distinct_questions(claims: Sequence[Claim]) -> list[str]:
    """In alphabetical order, so that those which start alike are read together."""
    return sorted({claim.question for claim in claims if claim.question})


def _single_prompt(question: str) -> str:
    return SINGLE_OPENING + question[0].lower() + question[1:]


def _samples_of_a_list(capabilities: Capabilities) -> int:
    return 1 if Capability.TOKEN_PROBABILITIES in capabilities else SAMPLES_OF_A_LIST


def _calls(settings: Settings, capabilities: Capabilities, answer: str | None) -> int:
    """An answer that is yet to be written is taken to hold a new question in every third token."""
    questions = settings.max_tokens // 3
    if answer is not None:
        questions = len(_distinct_questions(format_of(settings.format_options).claims_in(answer)))
    if Capability.CONTINUATIONS in capabilities:
        return questions
    return math.ceil(questions / QUESTIONS_IN_A_LIST) * _samples_of_a_list(capabilities)


@probe("claim-questions", calls=CallsByAnswer(_calls), needs=[ANSWER], asks="{role}", answers=False)
def claim_questions(subject: Subject, *, role: str = VISION) -> list[Request]:
    """A question to answer with yes or no for each claim. The model is not shown the text under test."""
    questions = _distinct_questions(subject.claims())
    if Capability.CONTINUATIONS in subject.capabilities:
        return [subject.request(_single_prompt(each), choices=(YES, NO), temperature=0) for each in questions]
    samples, requests = _samples_of_a_list(subject.capabilities), []
    for start in range(0, len(questions), QUESTIONS_IN_A_LIST):
        lines = [f"{number}. {each}" for number, each in enumerate(questions[start : start + QUESTIONS_IN_A_LIST], 1)]
        requests.append(
            subject.request(
                "\n".join([LIST_OPENING, *lines]),
                samples=samples,
                temperature=0 if samples == 1 else None,
                max_tokens=subject.settings.max_tokens + TOKENS_FOR_A_VERDICT * len(lines),
            )
        )
    return requests


set_usual("claim-questions", lambda _, capabilities: Usual(calls_a_prompt=_samples_of_a_list(capabilities)))


def _chances_of_no(draws: Draws) -> dict[str, float | str]:
    """By each question's own prompt, its probability or the reason why there is none."""
    chances: dict[str, float | str] = {}
    size = len(draws.samples) // max(1, len(draws.prompts))
    for place, prompt in enumerate(draws.prompts):
        replies = draws.samples[place * size : (place + 1) * size]
        problem = next((each.problem for each in replies if each.problem), "its reply has no yes or no for some claim")
        if not prompt.startswith(LIST_OPENING):
            chances[prompt] = (replies[0].probabilities or {}).get(NO, problem)
            continue
        verdicts = defaultdict(list)
        for reply in replies:
            for number, chance in dict(_verdicts_in(reply)).items():
                verdicts[number].append(chance)
        for written, question in _LISTED_QUESTION.findall(prompt):
            given = verdicts[int(written)]
            chances[_single_prompt(question)] = fmean(given) if is_enough(len(given), size) else problem
    return chances


def _verdicts_in(reply: Sample) -> Iterator[tuple[int, float]]:
    """The number of each question that a reply answers, and the probability of "no" that it stands for."""
    has_probabilities = reply.tokens and reply.logprobs
    ends = list(accumulate(map(len, reply.tokens or ())))
    for found in _VERDICT.finditer("".join(reply.tokens or ()) if has_probabilities else reply.text):
        sureness = 1.0
        if has_probabilities and reply.logprobs:
            # What is left of a low probability may be other spellings of the same verdict, so it never turns it over.
            sureness = max(0.5, math.exp(reply.logprobs[bisect_right(ends, found.start(2))]))
        yield int(found[1]), sureness if found[2].lower() in ("no", "false") else 1 - sureness


@blend_part("claim-doubt", needs=["claim-questions:role={role}"], formats=FORMATS)
def claim_doubt(evidence: Evidence, *, role: str = VISION) -> float:
    """The probability that one model answers against the claim."""
    assert evidence.claim is not None
    if not evidence.claim.question:
        raise Unchecked("a part of the text is not in English, and was not checked")
    chances = evidence.read_once(f"claim-questions:role={role}", _chances_of_no)
    if (chance := chances.get(_single_prompt(evidence.claim.question))) is None:
        raise Unchecked(f"the {role} model was not asked about every claim; run the item afresh")
    if isinstance(chance, str):
        raise NoScore(f"the {role} model gave no verdict: {chance}")
    return 1 - chance if evidence.claim.denies else chance


def _parts(settings: Settings) -> list[str]:
    """A model checks its own text only if there is no witness, since it tends to make the same mistake again."""
    roles = [VISION, *settings.witnesses] if settings.answers_given else settings.witnesses or [VISION]
    return [f"claim-doubt:role={role}" for role in roles]


@blend("claim-check", parts=_parts, range="0 to 1", formats=FORMATS)
def claim_check(evidence: Evidence, *, parts: Sequence[str]) -> float:
    """The probability that models which look at the image answer against a claim."""
    return fmean(ESTIMATORS.resolve(name)(evidence) for name in parts)
