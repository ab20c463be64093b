"""Other systems' answers to the same question as a source, for short answers, choices and descriptions."""

from collections.abc import Iterator
from statistics import fmean

from vse.answers.base.units import Claim
from vse.meaning.conclusions import stems_in
from vse.meaning.short_forms import COLOURS
from vse.meaning.wording import canonical, numbers_in
from vse.records.evidence import OTHERS, Draws
from vse.records.units import Finding
from vse.sources.agreement import are_terse, credits_of, gist_in, what_was_said, why_no_contradiction
from vse.sources.base.estimators import DISTANCE, opinion, source
from vse.sources.base.evidence import Answer, Evidence, Unchecked, quoted

# They more often say one thing in two ways. Chosen on the tuning items.
DOUBT_BETWEEN_WORDY_ANSWERS = 0.75


def _texts_by_name(draws: Draws) -> dict[str, str]:
    return {name: sample.text for (name, *_), sample in zip(draws.topics, draws.samples, strict=True) if sample.valid}


@opinion("other-answers", needs=[OTHERS, DISTANCE])
def other_answers(evidence: Evidence) -> Finding:
    """The share of the other systems whose answers do not back this one."""
    if not (replies := _texts_by_name(evidence.draws_of(OTHERS))):
        raise Unchecked("no other system's answer could be read")
    sentences: list[str] = []
    doubts, is_sure = [], False
    for (name, reply), credit in zip(replies.items(), credits_of(evidence, list(replies.values())), strict=True):
        unclear = None if credit == 1 else why_no_contradiction(evidence, reply)
        said = what_was_said(evidence, name, reply, shows_the_answer=not sentences)
        sentences += [f"{said} too." if credit == 1 else f"{said}.", *filter(None, [unclear])]
        gists = gist_in(evidence, reply), gist_in(evidence, evidence.answer.text)
        is_plain = are_terse(*gists) or all(numbers_in(canonical(gist)) for gist in gists)
        doubts.append(1 - credit if unclear or credit == 1 else 1 if is_plain else DOUBT_BETWEEN_WORDY_ANSWERS)
        is_sure |= credit < 1 and unclear is None
    return Finding(doubt=fmean(doubts), is_sure=is_sure, text=" ".join(sentences))


@source("other-descriptions", needs=[OTHERS], formats=["claims"], weighs_as="opinion", default=False, listed=False)
def other_descriptions(answer: Answer) -> Iterator[Finding]:
    """Whether other systems' descriptions make the same claim, or one that rules it out."""
    theirs = {
        name: _by_topic(answer.answer_format.claims_in(text))
        for name, text in _texts_by_name(answer.draws(OTHERS)).items()
    }
    for unit, part in answer.parts.items():
        if part.claim is None or not part.claim.question:
            continue
        topic, detail = _topic_and_detail(part.claim)
        doubts, sentences = [], []
        for name, claims in theirs.items():
            if said := claims.get(topic):
                doubts.append(float(detail not in said))
                shown = quoted(said.get(detail, next(iter(said.values()))).text.rstrip("."))
                sentences.append(f"{name} says {shown}{' too' if detail in said else ''}.")
        if doubts:
            yield Finding(units=[unit], doubt=fmean(doubts), text=" ".join(sentences))
        else:
            yield Finding(units=[unit], text="No other description speaks of this. A model that sees the image could.")


Words = frozenset[str]


def _by_topic(claims: list[Claim]) -> dict[Words, dict[Words, Claim]]:
    grouped: dict[Words, dict[Words, Claim]] = {}
    for claim in claims:
        topic, detail = _topic_and_detail(claim)
        grouped.setdefault(topic, {})[detail] = claim
    return grouped


def _topic_and_detail(claim: Claim) -> tuple[Words, Words]:
    """What a claim is about, and the part in which a rival would differ: a count, a colour or a denial."""
    words = canonical(claim.question).replace("grey", "gray").split()
    varying = {word for word in words if (word.isdecimal() if claim.kind == "count" else word in COLOURS)}
    varying = varying if claim.kind in ("count", "attribute") and not claim.denies else set()
    topic = stems_in(" ".join(word for word in words if word not in varying)) - {"any"}
    order = [] if claim.kind not in ("relation", "action") else [" ".join(words[2:])]  # Who does what to whom.
    return frozenset([*topic, *order, *([claim.kind] if varying else [])]), frozenset(varying or [str(claim.denies)])
