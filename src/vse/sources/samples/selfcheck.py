"""SelfCheckGPT (Manakul et al., 2023): how far other samples contradict the answer under test."""

from statistics import fmean

import numpy as np

from vse.config.groups import HELPER
from vse.meaning.wording import canonical
from vse.models.contract import Request
from vse.models.replies import YES_OR_NO, tokens_for_one_word, yes_or_no
from vse.records.evidence import ANSWER, Sample
from vse.sources.base.estimators import DISTANCE, Views, estimator
from vse.sources.base.evidence import Evidence, NoScore
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject


@estimator("selfcheck-nli", needs=["{views}", ANSWER, DISTANCE], range="0 to 1")
def selfcheck_nli(evidence: Evidence, *, views: Views = "clean") -> float:
    """The mean probability that a sample contradicts the answer."""
    entailment, _, contradiction = evidence.relations([evidence.answer.text], evidence.texts(views))[0].T
    tiny = 1e-9  # A pair that is wholly neutral counts as a half.
    return float(np.mean((contradiction + tiny) / (contradiction + entailment + 2 * tiny)))


@probe("support", calls="views", needs=[ANSWER, "clean"], asks=HELPER, answers=False, judges_whole_answers=True)
def support(subject: Subject) -> list[Request]:
    """Whether each clean sample supports the answer, in the helper's judgement."""
    answer = subject.samples(ANSWER)[0].text
    return [
        subject.request(
            f"Question: {subject.question}\nContext: The answer is {rival}.\n"
            f"Sentence: The answer is {canonical(answer)}.\nIs the sentence supported by the context?",
            system=YES_OR_NO,
            temperature=0,
            max_tokens=tokens_for_one_word(subject.settings),
        )
        for rival in _rivals(answer, subject.samples("clean"))
    ]


@estimator("selfcheck-prompt", needs=["clean", ANSWER, "support"], range="0 to 1")
def selfcheck_prompt(evidence: Evidence) -> float:
    """The share of samples that, says the helper model, do not support the answer."""
    answer, samples = evidence.answer.text, evidence.samples("clean")
    doubts = {canonical(answer): 0.0}
    for rival, reply in zip(_rivals(answer, samples), evidence.all_samples("support"), strict=True):
        if reply.valid:
            doubts[rival] = {True: 0.0, False: 1.0, None: 0.5}[yes_or_no(reply.text)]
    judged = [doubts[form] for sample in samples if (form := canonical(sample.text)) in doubts]
    # Only rivals are sent to the helper, so dropping its failures would always lower the score.
    if len(judged) < len(samples):
        raise NoScore(f"the helper model gave no verdict on {len(samples) - len(judged)} of {len(samples)} samples")
    return fmean(judged)


def _rivals(answer: str, samples: list[Sample]) -> list[str]:
    """The distinct valid samples that are not the answer itself: the only ones worth a model's judgement."""
    return sorted({canonical(sample.text) for sample in samples if sample.valid} - {canonical(answer)})
