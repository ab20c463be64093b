"""What the models said about each question of the comparison: ids and outputs, with no image, question or reference."""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import SHARED
from benchmarks.detection import RESULTS
from vse.evaluation.grades import RULES
from vse.io.load import load_data
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.evidence import Comparisons, Draws, Item, Record
from vse.sources.drawings import PICTURE_KIND

CORE = "vse,vse-plus,se,avg-entropy,max-entropy,avg-prob,max-prob,sequence-prob"


class Stored(Record):
    id: str
    evidence: dict[str, Draws]
    comparisons: dict[str, Comparisons]

    def as_case(self, item: Item) -> Case:
        return Case(item.question, item.images, evidence=dict(self.evidence), comparisons=dict(self.comparisons))

    def covers(self, probes: Iterable[str]) -> bool:
        """The paraphrases are not stored, only the answers to them. Nor is that a photograph is one."""
        return set(probes) - {"paraphrases", PICTURE_KIND} <= self.evidence.keys()


@dataclass(frozen=True)
class Subset:
    title: str
    folder: str
    grading: str
    methods: str
    rows: slice
    options: tuple[tuple[str, object], ...] = ()
    split: str | None = None

    def items(self) -> list[Item]:
        """Those that the rule can grade: it cannot judge MM-Vet's long references."""
        items = load_data(SHARED / "data" / self.folder / "items.jsonl").items[self.rows]
        items = [item for item in items if self.split in (None, item.extra.get("split"))]
        return [item for item in items if RULES[self.grading].score("", item.references) is not None]

    def driver(self, methods: str | None = None) -> Driver:
        options = {"method": "vse-plus", "methods": methods or self.methods, **dict(self.options)}
        return Driver(plan_from_options(options))


EVERY_ROW = slice(None)
SUBSETS = {
    "aokvqa": Subset("A-OKVQA", "aokvqa", "aokvqa", "all", slice(200, None)),
    "okvqa": Subset("OK-VQA", "okvqa", "vqa", "all", EVERY_ROW),
    "vqav2": Subset("VQAv2", "vqav2", "vqa", CORE, EVERY_ROW),
    "tuning": Subset("A-OKVQA, tuning set", "aokvqa", "aokvqa", CORE, slice(200)),
    "biased": Subset("VLMs are biased", "vlms_are_biased", "braces", "all", EVERY_ROW, (("instruction", ""),)),
    "mmvet": Subset("MM-Vet", "mmvet", "mmvet", "all", EVERY_ROW),
    "aokvqa-256m": Subset("A-OKVQA, 256M", "aokvqa", "aokvqa", CORE, slice(200, None), (("model", "smolvlm-256m"),)),
}


ADVQA = Subset("AdVQA", "advqa", "vqa", "avg-entropy", EVERY_ROW, split="test")


def photograph(item: Item) -> str:
    """The subsets name one COCO photograph differently, but all end its name with its number."""
    return Path(item.images[0]).stem.removeprefix("COCO_val2014_")


def tuning_photographs() -> set[str]:
    """Questions about these are for tuning, in whichever subset they are."""
    return set(map(photograph, SUBSETS["tuning"].items()))


def _path(name: str) -> Path:
    return RESULTS / "evidence" / f"{name}.jsonl.gz"


def read_stored(name: str) -> dict[str, Stored]:
    lines = gzip.decompress(_path(name).read_bytes()).splitlines() if _path(name).exists() else []
    return {each.id: each for each in map(Stored.model_validate_json, lines)}


def write_stored(name: str, stored: dict[str, Stored]) -> None:
    # Prompts hold the questions, and paraphrases nearly do.
    private = {"evidence": {"__all__": {"prompts"}, "paraphrases": True}}
    lines = [each.model_dump_json(exclude_defaults=True, exclude=private) + "\n" for each in stored.values()]
    _path(name).parent.mkdir(exist_ok=True)
    draft = _path(name).with_suffix(".draft")
    draft.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    draft.replace(_path(name))
