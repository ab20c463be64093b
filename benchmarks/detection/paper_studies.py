"""The paper's studies on the default model. It resumes, and a larger size adds only the items that are new."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

import vse
from benchmarks.common import ROOT, SHARED, save
from benchmarks.detection import RESULTS
from benchmarks.detection.recorded import ROWS
from vse.config.settings import Settings
from vse.io.load import load_data
from vse.records.evidence import Draws, Sample
from vse.store import resuming
from vse.store.folder import RunFolder
from vse.store.formats import FORMAT_VERSION, ItemRecord, Manifest
from vse.store.lines import as_line

AOKVQA, BIASED = (SHARED / "data" / name / "items.jsonl" for name in ("aokvqa", "vlms_are_biased"))
IMAGES = ROOT / "docs" / "images"
SIZES = {
    "nli": (50, "recorded questions that the NLI model scores"),
    "lens": (50, "recorded questions for visual-entropy"),
    "biased": (0, "VLMs-are-biased questions for visual-entropy"),
    "purity": (12, "questions for purity"),
    "locality": (10, "questions for locality"),
    "regions": (32, "questions for regions"),
    "sweep": (30, "questions for the sweeps that need new samples"),
    "size": (8, "paraphrases, and as many views, in purity and locality"),
    "views": (3, "views in the studies that need new samples"),
}
SHORT_SWEEP = {
    "view_counts": "2,3",
    "sigmas": "20,100,500",
    "perturbations": "noise,blur,affine,colour,mask=0.1,mask=0.4,feature-noise=0.02,feature-noise=0.1",
    "distance": "cosine",
}
# Not the heat maps: they show the photographs, which may not be copied.
SHOWN = {
    "ablation": ["ablation"],
    "wording-cosine": ["wording"],
    "sweep-views": ["sweep-views"],
    "sweep-distance": ["sweep-distance"],
    "visual-entropy": ["visual-entropy"],
    "purity": ["purity", "purity-occupancy"],
    "locality": ["locality"],
    "regions": ["regions"],
    "sweep": ["sweep-sigma", "sweep-perturbation"],
}


def plans(sizes: argparse.Namespace) -> dict[str, tuple[str, Path, str, dict[str, Any]]]:
    """By name: the study, its data, the folder whose evidence it shares, and its options."""
    recorded, every = sizes.folder / "recorded", len(ROWS)
    counts = {"vary": "views", "temperatures": "1", "view_counts": "2,3,5,10"}
    sweep = {"vary": "views,sigma,perturbation", "views": sizes.views, **({} if sizes.whole_sweep else SHORT_SWEEP)}
    biased = {"instruction": "", "grading": "braces"}
    return {
        "ablation-exact": ("ablation", recorded, "stored", {"limit": every, "distance": "exact"}),
        "sweep-views": ("sweep", recorded, "stored", {"limit": every, "distance": "exact", **counts}),
        "wording-cosine": ("wording", recorded, "stored", {"limit": every, "distance": "cosine"}),
        "ablation": ("ablation", recorded, "stored", {"limit": sizes.nli}),
        "wording": ("wording", recorded, "stored", {"limit": sizes.nli}),
        "sweep-distance": ("sweep", recorded, "stored", {"limit": sizes.nli, "vary": "distance"}),
        "visual-entropy": ("visual-entropy", recorded, "stored", {"limit": sizes.lens}),
        "visual-entropy-biased": ("visual-entropy", BIASED, "biased", {"limit": sizes.biased, **biased}),
        "purity": ("purity", AOKVQA, "reworded", {"limit": sizes.purity, "size": sizes.size}),
        "locality": ("locality", AOKVQA, "reworded", {"limit": sizes.locality, "size": sizes.size}),
        "regions": ("regions", AOKVQA, f"views-{sizes.views}", {"limit": sizes.regions, "views": sizes.views}),
        "sweep": ("sweep", AOKVQA, f"views-{sizes.views}", {"limit": sizes.sweep, **sweep}),
    }


def write_recorded_run(folder: RunFolder) -> None:
    """The recorded answers as a run: the greedy one, ten clean samples, and the first sample of each noisy view."""
    settings, items = Settings(max_tokens=12), load_data(AOKVQA).items[: len(ROWS)]
    lines = []
    for item, row in zip(items, ROWS, strict=True):
        assert item.id == row["id"]
        replies = {"answer": [row["greedy"]], "clean": row["clean"][:10]}
        replies["perturbed"] = [view[0] for view in row["pixel_noise"]]
        record = ItemRecord(
            format_version=FORMAT_VERSION,
            id=item.id,
            revision=1,
            question_digest=resuming.question_digest(item),
            image_digest=resuming.image_digest(item),
            image_stamp=resuming.image_stamp(item),
            probes=list(replies),
            evidence={name: Draws(samples=list(map(_sample, each))) for name, each in replies.items()},
        )
        lines.append(as_line(record))
    stored = settings.stored()
    folder.write_items(items, ())
    (folder.path / "records.jsonl").write_bytes(b"".join(lines))
    folder.write_manifest(Manifest(format_version=FORMAT_VERSION, data="aokvqa", grading="match", settings=stored))


def _sample(reply: dict[str, Any]) -> Sample:
    return Sample(text=reply["text"], status="ok" if reply["text"].strip() else "empty")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="By default, all.")
    parser.add_argument("--folder", type=Path, default=user_cache_path("vse-benchmarks") / "paper-studies")
    parser.add_argument("--whole-sweep", action="store_true", help="The paper's ranges, in place of a value or two.")
    for name, (default, meaning) in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"The number of {meaning} ({default}).")
    sizes = parser.parse_args()
    planned = plans(sizes)
    if unknown := set(sizes.names) - planned.keys():
        parser.error(f"unknown {', '.join(sorted(unknown))}; choose from {', '.join(planned)}")
    if any(options["limit"] > len(ROWS) for *_, options in planned.values()):
        parser.error(f"the questions after the first {len(ROWS)} are held out")
    if not (recorded := RunFolder(sizes.folder / "recorded")).exists():
        write_recorded_run(recorded)
    path = RESULTS / "paper_studies.json"
    for name in sizes.names or planned:
        study, data, shared, options = planned[name]
        if options["limit"] == 0:
            continue
        found = vse.analyze(study, data, sizes.folder / shared, **options)
        kept = found.model_dump(include={"study", "data", "finding", "warnings", "failed", "table"})
        # Read only now, since another process may be running other studies.
        results = json.loads(path.read_text(encoding="utf-8"))["studies"] if path.exists() else {}
        results[name] = {"options": options, "items": len(found.items), **kept}
        IMAGES.mkdir(exist_ok=True)
        for figure in SHOWN.get(name, ()):
            if f"{figure}.png" in found.figures:
                shutil.copy(sizes.folder / shared / f"{figure}.png", IMAGES / f"study-{figure}.png")
        save(
            RESULTS,
            "paper_studies",
            {"format_version": 1, "studies": {key: results[key] for key in planned if key in results}},
        )


if __name__ == "__main__":
    main()
