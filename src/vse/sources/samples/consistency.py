"""Consistency over reworded questions (Khan and Fu, 2024)."""

from vse.models.contract import Request
from vse.records.evidence import ANSWER
from vse.sources.base.estimators import DISTANCE, estimator
from vse.sources.base.evidence import Evidence
from vse.sources.base.probes import probe
from vse.sources.base.subject import Subject
from vse.sources.samples.rewording import USUAL_COUNT, reworded_prompts


@probe("reworded", calls=USUAL_COUNT, needs=["paraphrases"], answers=True)
def reworded(subject: Subject) -> list[Request]:
    """The greedy answer to each paraphrase, on the clean image."""
    return [subject.request(prompt, temperature=0) for prompt in reworded_prompts(subject).values()]


@estimator("consistency", needs=["reworded", ANSWER, DISTANCE], range="0 to 1")
def consistency(evidence: Evidence) -> float:
    """The share of reworded questions that get another answer (C&U)."""
    return 1 - float(evidence.same_meaning([evidence.answer.text], evidence.texts("reworded")).mean())
