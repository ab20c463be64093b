"""Fit the line of each kind of claim on the tuning captions, or measure claim-check on captions and on charts."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, SHARED, auroc_with_interval, read_rows, save, verdict_figures
from benchmarks.detection import RESULTS
from benchmarks.detection.claim_evidence import StoredChecker
from vse.answers.long_text.finder import claims_in
from vse.models.pool import ModelPool
from vse.records.results import Assessment
from vse.records.units import UNCHECKED_SCORE
from vse.sources.claim_lines import ClaimLines, line_for
from vse.sources.claims import odds_against, shows_a_chart

LINES_FILE = ROOT / "src" / "vse" / "sources" / "claim_lines.json"
MOST_DOUBTED_CAPTIONS = 0.13
PULL_OF_THE_USUAL_LINE = 200  # In claims. A rare kind's own quantile would be noise.
POOL = ModelPool()


def rows_of(name: str, split: str) -> list[dict[str, Any]]:
    folder = SHARED / "data" / name
    rows = [
        row | {"image": folder / row["image"]} for row in read_rows(folder / "items.jsonl") if row["split"] == split
    ]
    return sorted(rows, key=lambda row: row["image"])


def fit() -> ClaimLines:
    """Each kind gets the same share of false alarms: the largest at which few true captions are doubted."""
    checker, captions, by_kind = StoredChecker("pairs-tune", POOL), [], defaultdict(list)
    for row in rows_of("caption_pairs", "tune"):
        chances, claims = checker.chances(row["image"], [row["true"]]), claims_in(row["true"])
        if shows_a_chart(chances):
            continue
        for_length = line_for("", len(claims), is_small=False) - line_for("", 1, is_small=False)
        captions.append(
            [
                (claim.kind, odds_against(claim, row["true"], chances) - for_length)
                for claim in claims
                if claim.question and claim.kind != "figure"
            ]
        )
        for kind, odds in captions[-1]:
            by_kind[kind].append(odds)
    for level in np.arange(0.85, 1, 0.001):
        usual = np.quantile(np.concatenate(list(by_kind.values())), level)
        lines = {
            kind: np.average([np.quantile(odds, level), usual], weights=[len(odds), PULL_OF_THE_USUAL_LINE])
            for kind, odds in sorted(by_kind.items())
        }
        if np.mean([any(odds >= lines[kind] for kind, odds in claims) for claims in captions]) <= MOST_DOUBTED_CAPTIONS:
            break
    return ClaimLines(usual=round(usual, 2), by_kind={kind: round(line, 2) for kind, line in lines.items()})


def score_of(result: Assessment) -> float:
    return UNCHECKED_SCORE if result.uncertainty is None else result.uncertainty


def on_pairs(split: str) -> dict[str, Any]:
    captions = [(row, side) for row in rows_of("caption_pairs", split) for side in ("true", "false")]
    results = StoredChecker(f"pairs-{split}", POOL).checked((row["image"], row[side]) for row, side in captions)
    scored = [
        (row["change"], (score_of(result), side == "false", Path(row["image"]).stem))
        for (row, side), result in zip(captions, results, strict=True)
    ]
    return verdict_figures(*zip(*(figures for _, figures in scored), strict=True)) | {
        change: auroc_with_interval(*zip(*(figures for own, figures in scored if own == change), strict=True))
        for change in sorted({change for change, _ in scored})
    }


def on_charts(split: str) -> dict[str, Any]:
    """Each sentence is checked on its own."""
    sentences = [
        (row["image"], text, bool(errors))
        for row in rows_of("charts", split)
        for text, errors in zip(row["sentences"], row["errors"], strict=True)
    ]
    results = StoredChecker(f"charts-{split}", POOL).checked((image, text) for image, text, _ in sentences)
    images, _, wrong = zip(*sentences, strict=True)
    return verdict_figures(list(map(score_of, results)), wrong, [image.stem for image in images])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["fit", "pairs", "charts"])
    parser.add_argument("--split", choices=["tune", "test"], default="test")
    arguments = parser.parse_args()
    if arguments.job == "fit":
        LINES_FILE.write_text(fit().model_dump_json(indent=1) + "\n", encoding="utf-8")
        print(LINES_FILE.read_text(encoding="utf-8"))
    else:
        measure = on_pairs if arguments.job == "pairs" else on_charts
        save(RESULTS, f"claims_{arguments.job}_{arguments.split}", measure(arguments.split))


if __name__ == "__main__":
    main()
