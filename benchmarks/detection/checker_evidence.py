"""What the default checker said about given short answers. It is asked once, and then replayed."""

import gzip
import json
from pathlib import Path

from benchmarks.detection import RESULTS
from benchmarks.detection.claim_evidence import key_of
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Comparisons, Draws
from vse.records.results import Assessment

REPLIES, SPELLINGS = "witness:role=vision", "spellings:role=vision"
UNREAD = {"prompts": True, "usage": True, "samples": {"__all__": {"tokens", "entropies"}}}


class StoredReplies:
    def __init__(self, name: str, pool: ModelPool) -> None:
        self._file = RESULTS / "evidence" / f"checker-{name}.json.gz"
        self._stored = json.loads(gzip.decompress(self._file.read_bytes())) if self._file.exists() else {}
        self._driver = Driver(plan_from_options({}, answers_given=True), pool)

    def checked(self, image: Path | str, question: str, answer: str) -> Assessment:
        """The checker's own replies do not depend on the answer under test, so they are drawn once."""
        own = self._stored.setdefault(key_of(Path(image).stem + question), {})
        keys = {REPLIES: REPLIES, SPELLINGS: key_of(repr(self._driver.plan.answer_format.spellings(question, answer)))}
        evidence = {probe: Draws.model_validate(own[key]) for probe, key in keys.items() if key in own}
        comparisons = {name: Comparisons.model_validate(pairs) for name, pairs in own.get("comparisons", {}).items()}
        case = Case(question, [image], given_answer=answer, evidence=evidence, comparisons=comparisons)
        (case,), before = self._driver.process([case]), dict(own)
        assert case.result is not None, case.error
        for probe, key in keys.items():
            own[key] = case.evidence[probe].model_dump(mode="json", exclude_defaults=True, exclude=UNREAD)
        own["comparisons"] = {name: pairs.model_dump(mode="json") for name, pairs in case.comparisons.items()}
        if own != before:
            self._file.write_bytes(gzip.compress(json.dumps(self._stored).encode(), compresslevel=3, mtime=0))
        return case.result
