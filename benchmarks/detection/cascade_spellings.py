"""What the witness makes of the spellings that the cascade asks about: from stored replies, or else by asking it."""

from dataclasses import dataclass

from benchmarks.detection.evidence import Stored, read_stored, write_stored
from benchmarks.detection.gather_witness import WITNESS
from vse.config import groups
from vse.models.contract import Request
from vse.models.pool import ModelPool
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Draws, Sample

FILE = PROBE = "more-spellings"
# A reply that the witness wrote has its probability too. Later ones win: those took the cascade's 8-bit encoder.
PROBES = ("witness", "spellings", "witness-in-doubt", "spellings-in-doubt", "tried-reply", "tried-spellings")


@dataclass
class Spellings:
    pool: ModelPool

    def __post_init__(self) -> None:
        self._more = read_stored(FILE)

    def of(self, subset: str, stored: Stored, request: Request) -> list[Sample]:
        key = f"{subset} {stored.id}"
        evidence = stored.evidence | (self._more[key].evidence if key in self._more else {})
        samples = (sample for name in (*PROBES, PROBE) if name in evidence for sample in evidence[name].samples)
        known = {sample.text: sample for sample in samples if sample.status == "ok"}
        if known.keys() >= set(request.continuations):
            return [known[text] for text in request.continuations]
        if key not in self._more or len(evidence[PROBE].samples) != len(request.continuations):
            spec = plan_from_options({"witness": WITNESS}).models[groups.WITNESS]
            (reply,) = self.pool.model(groups.WITNESS, spec).reply([request])
            self._more[key] = Stored(id=key, evidence={PROBE: Draws(samples=reply.samples)}, comparisons={})
            write_stored(FILE, self._more)
        return self._more[key].evidence[PROBE].samples
