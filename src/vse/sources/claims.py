"""The source for claims: ask a model that sees the image one small question about each claim of a long answer.

A local model gives its probability of "no" for each question. Any other gets them as numbered lists, to save requests.
"""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from statistics import fmean

from vse.answers.base.units import Claim
from vse.answers.selection import format_of
from vse.config.groups import PAGE, VISION
from vse.config.settings import Settings
from vse.models.capabilities import Capabilities, Capability
from vse.models.contract import Request
from vse.records.evidence import ANSWER, Draws, PrintedPages, Sample, is_enough
from vse.records.units import Finding, verdict_for
from vse.sources.base.estimators import opinion
from vse.sources.base.evidence import Evidence, NoScore, Unchecked, quoted
from vse.sources.base.probes import CallsByAnswer, ExpectedCost, probe, reader
from vse.sources.base.subject import Subject
from vse.sources.charts import CHART_TEXT, against_the_chart, figures_of
from vse.sources.checkers import WHO_COULD_CHECK, is_small
from vse.sources.claim_lines import doubt_from, line_for, log_odds
from vse.sources.page.reader import PageReader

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
CHART_QUESTION = "Is there a chart or a graph?"
WEIGHT_OF_THE_SENTENCE = 0.5  # Chosen on the tuning captions.
LONGEST_SENTENCE = 400

_VERDICT = re.compile(r"\b(\d{1,3})\W{1,8}(yes|no|true|false)\b", re.IGNORECASE)


def _distinct_questions(claims: Sequence[Claim]) -> list[str]:
    """In alphabetical order, so that those which start alike are read together."""
    return sorted({claim.question for claim in claims if claim.question})


def _sentence_question(answer: str, claim: Claim) -> str | None:
    """One about the claim's whole sentence, which may be wrong in how its claims fit together."""
    words = " ".join(answer[slice(*claim.sentence)].split()).rstrip(".!")
    return (
        f"Is it true that {words[0].lower()}{words[1:]}?" if claim.question and len(words) <= LONGEST_SENTENCE else None
    )


def single_questions(answer: str, claims: Sequence[Claim]) -> list[str]:
    """For a model that gives the probability of "no", to which one more question costs little."""
    if not (questions := _distinct_questions(claims)):
        return []
    return sorted({*questions, *filter(None, (_sentence_question(answer, claim) for claim in claims)), CHART_QUESTION})


def single_request(subject: Subject, question: str) -> Request:
    return subject.request(_single_prompt(question), choices=(YES, NO), temperature=0, topics=[question])


def _single_prompt(question: str) -> str:
    return SINGLE_OPENING + question[0].lower() + question[1:]


def _samples_of_a_list(capabilities: Capabilities) -> int:
    return 1 if Capability.TOKEN_PROBABILITIES in capabilities else SAMPLES_OF_A_LIST


def _calls(settings: Settings, capabilities: Capabilities, answer: str | None) -> int:
    """An answer that is yet to be written is taken to hold a new question in every third token."""
    questions = settings.max_tokens // 3
    if answer is not None:
        claims = format_of(settings.format_options).claims_in(answer)
        is_one_by_one = Capability.CONTINUATIONS in capabilities
        questions = len(single_questions(answer, claims) if is_one_by_one else _distinct_questions(claims))
    if Capability.CONTINUATIONS in capabilities:
        return questions
    return math.ceil(questions / QUESTIONS_IN_A_LIST) * _samples_of_a_list(capabilities)


@probe(
    "claim-questions",
    calls=CallsByAnswer(_calls),
    needs=[ANSWER],
    asks="{role}",
    expected_cost=lambda _, capabilities: ExpectedCost(calls_per_prompt=_samples_of_a_list(capabilities)),
)
def claim_questions(subject: Subject, *, role: str = VISION) -> list[Request]:
    """A question to answer with yes or no for each claim. The model is not shown the text under test."""
    if Capability.CONTINUATIONS in subject.capabilities:
        asked = single_questions(subject.samples(ANSWER)[0].text, subject.claims())
        return [single_request(subject, question) for question in asked]
    questions = _distinct_questions(subject.claims())
    samples, requests = _samples_of_a_list(subject.capabilities), []
    for start in range(0, len(questions), QUESTIONS_IN_A_LIST):
        listed = questions[start : start + QUESTIONS_IN_A_LIST]
        lines = [f"{number}. {question}" for number, question in enumerate(listed, 1)]
        requests.append(
            subject.request(
                "\n".join([LIST_OPENING, *lines]),
                samples=samples,
                temperature=0 if samples == 1 else None,
                max_tokens=subject.settings.max_tokens + TOKENS_FOR_A_VERDICT * len(lines),
                topics=listed,
            )
        )
    return requests


def _chances_of_no(draws: Draws) -> dict[str, float | str]:
    """By question, the probability of "no", or the reason why there is none."""
    chances: dict[str, float | str] = {}
    for questions, replies in draws.by_request():
        problem = next(
            (reply.problem for reply in replies if reply.problem), "its reply has no yes or no for some claim"
        )
        if replies[0].probabilities:
            chances[questions[0]] = replies[0].probabilities[NO]
            continue
        verdicts = defaultdict(list)
        for reply in replies:
            for number, chance in dict(_verdicts_in(reply)).items():
                verdicts[number].append(chance)
        for number, question in enumerate(questions, 1):
            chances[question] = fmean(verdicts[number]) if is_enough(len(verdicts[number]), len(replies)) else problem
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


def odds_against(claim: Claim, answer: str, chances: Mapping[str, float | str]) -> float:
    """In log-odds, from the chances of "no" to the claim's question and, if it was asked, to its sentence's."""
    odds = log_odds(float(chances[claim.question])) * (-1 if claim.denies else 1)
    of_sentence = chances.get(_sentence_question(answer, claim) or "")
    return odds + (WEIGHT_OF_THE_SENTENCE * log_odds(of_sentence) if isinstance(of_sentence, float) else 0)


def shows_a_chart(chances: Mapping[str, float | str]) -> bool:
    return isinstance(chance := chances.get(CHART_QUESTION), float) and chance < 0.5


@reader(CHART_TEXT, returns=PrintedPages, needs=[ANSWER, "claim-questions:role={role}"], optional=True)
def chart_text(subject: Subject, *, role: str = VISION) -> PrintedPages:
    """What is printed in the image, if the checker takes it for a chart and the answer has figures to look for."""
    answer, chances = subject.samples(ANSWER)[0].text, _chances_of_no(subject.draws(f"claim-questions:role={role}"))
    if shows_a_chart(chances) and any(figures_of(claim, answer) for claim in subject.claims()):
        return subject.tool(PAGE, PageReader).read(subject.pictures)
    return PrintedPages()


def _about_a_chart(evidence: Evidence, claim: Claim, role: str) -> Finding | None:
    try:
        pages = evidence.observed(f"{CHART_TEXT}:role={role}", PrintedPages)
    except NoScore:  # The claim is then unchecked, like the others.
        return None
    return against_the_chart(figures_of(claim, evidence.answer.text), pages)


@opinion("claim-doubt", needs=["claim-questions:role={role}", f"{CHART_TEXT}:role={{role}}"], formats=FORMATS)
def claim_doubt(evidence: Evidence, *, role: str = VISION) -> Finding:
    """How surely one model answers against the claim."""
    claim, name = evidence.claim, evidence.model_name(role).replace("The ", "the ")
    assert claim is not None
    if not claim.question:
        raise Unchecked("a part of the text is not in English, and was not checked")
    chances = evidence.read_once(f"claim-questions:role={role}", _chances_of_no)
    if is_small(name) and shows_a_chart(chances):
        unread = Finding(text=f"This is a chart, and {name} is too small to read one. {WHO_COULD_CHECK}")
        return _about_a_chart(evidence, claim, role) or unread
    if is_small(name) and claim.kind == "figure":
        return Finding(text=f"This is a figure, and {name} is too small to check one. {WHO_COULD_CHECK}")
    if (chance := chances.get(claim.question)) is None:
        raise Unchecked(f"the {role} model was not asked about every claim; run the item afresh")
    if isinstance(chance, str):
        raise NoScore(f"the {role} model gave no verdict: {chance}")
    line = line_for(claim.kind, evidence.parts_in_all, is_small=is_small(name))
    doubt = doubt_from(odds_against(claim, evidence.answer.text, chances), line)
    if (verdict := verdict_for(doubt)) == "unchecked":
        return Finding(doubt=doubt, text=f"Asked {quoted(claim.question)}, {name} was not sure. {WHO_COULD_CHECK}")
    if (verdict == "doubted") != ((chance >= 0.5) != claim.denies):
        said = "no" if verdict == "doubted" else "yes"
        return Finding(doubt=doubt, text=f"Asked whether the sentence with this claim is true, {name} said {said}.")
    return Finding(doubt=doubt, text=f"Asked {quoted(claim.question)}, {name} said {'no' if chance >= 0.5 else 'yes'}.")
