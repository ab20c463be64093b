"""The default checker's chance of "no" to each question about an image. It is asked once, and then replayed."""

import gzip
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path

from benchmarks.detection import RESULTS
from vse.answers.long_text.finder import claims_in
from vse.config.groups import VISION
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Draws, Sample
from vse.records.results import Assessment
from vse.sources.base.probes import PROBES
from vse.sources.claims import CHART_QUESTION, NO, YES, shows_a_chart, single_questions, single_request


def key_of(text: str) -> str:
    """The questions repeat the data's captions, so only a digest of each is stored."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


class StoredChecker:
    def __init__(self, name: str, pool: ModelPool) -> None:
        self._file, self._pool = RESULTS / "evidence" / f"claims-{name}.json.gz", pool
        self._driver = Driver(plan_from_options({"claims": True}, answers_given=True), pool)

    @cached_property
    def _stored(self) -> dict[str, dict[str, float]]:
        return json.loads(gzip.decompress(self._file.read_bytes())) if self._file.exists() else {}

    def chances(self, image: Path, texts: Iterable[str]) -> dict[str, float]:
        """By question. The others are not asked about a chart, since they would not be read."""
        if shows_a_chart(first := self._ask(image, [CHART_QUESTION])):
            return first
        return self._ask(image, sorted({asked for text in texts for asked in single_questions(text, claims_in(text))}))

    def checked(self, texts: Iterable[tuple[Path, str]]) -> Iterator[Assessment]:
        """The result of `check` for each image and text. Those of one image should follow each other."""
        for image, pairs in groupby(texts, key=lambda pair: pair[0]):
            own = [text for _, text in pairs]
            chances = self.chances(image, own)
            samples = [Sample(text=NO, probabilities={NO: chance, YES: 1 - chance}) for chance in chances.values()]
            draws = Draws(samples=samples, topics=[[question] for question in chances])
            for text in own:
                evidence = {PROBES.resolve(f"claim-questions:role={VISION}").name: draws}
                (case,) = self._driver.process([Case("Describe it.", [image], given_answer=text, evidence=evidence)])
                assert case.result is not None, case.error
                yield case.result

    def _ask(self, image: Path, questions: list[str]) -> dict[str, float]:
        known, plan = self._stored.setdefault(image.stem, {}), self._driver.plan
        if missing := [question for question in questions if key_of(question) not in known]:
            case = Case("", [image])
            case.open_images()
            requests = [single_request(case.subject(plan.settings), question) for question in missing]
            for question, reply in zip(
                missing, self._pool.model(VISION, plan.models[VISION]).reply(requests), strict=True
            ):
                known[key_of(question)] = float(f"{reply.samples[0].probabilities[NO]:.6g}")
            self._file.write_bytes(gzip.compress(json.dumps(self._stored).encode(), mtime=0))
            print(len(self._stored), "images", flush=True)
        return {question: known[key_of(question)] for question in questions}
