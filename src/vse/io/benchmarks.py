"""The paper's five benchmarks by name: where each is on the hub, and what its own download is called."""

from collections.abc import Iterator
from dataclasses import dataclass

from vse.io import layouts
from vse.io.class_labels import with_class_names
from vse.io.tables import Row
from vse.records.errors import InputError, import_extra, one_line


@dataclass(frozen=True)
class Benchmark:
    layout: layouts.Layout
    hub_id: str
    split: str
    """The one that the paper used."""
    original_file: str
    """A glob pattern."""
    part: str | None = None


BENCHMARKS = {
    "aokvqa": Benchmark(layouts.AOKVQA, "HuggingFaceM4/A-OKVQA", "validation", "aokvqa_v1p0_val.json"),
    "okvqa": Benchmark(layouts.OKVQA, "lmms-lab-encoder/OK-VQA", "val2014", "OpenEnded_mscoco_val2014_questions.json"),
    "mmvet": Benchmark(layouts.MMVET, "lmms-lab-encoder/MMVet", "test", "mm-vet.json"),
    "vilp": Benchmark(layouts.VILP, "ViLP/ViLP", "train", "ViLP.parquet"),
    "vilp-easy": Benchmark(layouts.VILP, "ViLP/ViLP", "train", "ViLP.parquet", "easy"),
    "vilp-adversarial": Benchmark(layouts.VILP, "ViLP/ViLP", "train", "ViLP.parquet", "adversarial"),
    "vlms-are-biased": Benchmark(layouts.BIASED, "anvo25/vlms-are-biased", "original", "*_metadata.json"),
}


def find_benchmark(name: str) -> Benchmark | None:
    def letters(text: str) -> str:
        return text.lower().replace("-", "").replace("_", "")

    return next((benchmark for known, benchmark in BENCHMARKS.items() if letters(known) == letters(name)), None)


def hub_rows(hub_id: str, split: str, config: str | None = None) -> Iterator[Row]:
    datasets = import_extra("datasets", "hub")
    try:
        table = datasets.load_dataset(hub_id, config, split=split)
    except Exception as error:  # The library has a dozen kinds, with no common base.
        advice = "For a copy on disk, name its folder; for a benchmark, with --source."
        raise InputError(f"Cannot load {hub_id}, split {split}: {one_line(error, 200)} {advice}") from error
    # As Arrow, images stay the bytes that were stored; decoding them here would lose their tags.
    rows = (cells for batch in table.with_format("arrow").iter(batch_size=64) for cells in batch.to_pylist())
    features = table.features.to_dict()
    for number, cells in enumerate(rows, 1):
        yield Row(f"{hub_id}, row {number}", with_class_names(cells, features))
