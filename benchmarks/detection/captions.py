"""How well claim-check finds the invented objects in descriptions, by mention. It gathers only what is not stored yet.

A mention takes the score of the `object` claim that covers it, or else 0.
"""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from benchmarks.common import auroc_with_interval, read_rows, save, share
from benchmarks.detection import RESULTS
from benchmarks.detection.claim_evidence import StoredChecker
from benchmarks.detection.mentions import CAPTIONS, mentions_in
from vse.models.pool import ModelPool
from vse.records.units import DOUBTED_FROM, UNCHECKED_SCORE

Row = dict[str, Any]


def gathered() -> list[Row]:
    """The large models' descriptions of the test split, each with its checked claims."""
    rows = [row for row in read_rows(CAPTIONS / "by_large_models.jsonl") if row["split"] == "test"]
    rows.sort(key=lambda row: row["image"])
    checker = StoredChecker("captions-large-models", ModelPool())
    results = checker.checked((CAPTIONS / row["image"], row["answer"]) for row in rows)
    return [row | {"claims": result.claims or []} for row, result in zip(rows, results, strict=True)]


def scored_mentions(row: Row) -> Iterator[Row]:
    for mention in mentions_in(row["answer"], row["objects"]):
        claim = mention.covering(row["claims"])
        score = (claim.uncertainty or UNCHECKED_SCORE) if claim else 0
        yield {"image": row["image"], "invented": mention.is_invented, "covered": claim is not None, "score": score}


def auroc_of(mentions: list[Row]) -> Row:
    return auroc_with_interval(*([each[key] for each in mentions] for key in ("score", "invented", "image")))


def main() -> None:
    rows = gathered()
    mentions = [each for row in rows for each in scored_mentions(row)]
    results: Row = {
        "descriptions": len(rows),
        "covered": round(fmean(each["covered"] for each in mentions), 3),
        "claim-check": auroc_of(mentions),
        "claim-check, on covered mentions": auroc_of([each for each in mentions if each["covered"]]),
    }
    for name, is_invented in (("invented", True), ("others", False)):
        own = [(each["score"], each["image"]) for each in mentions if each["invented"] == is_invented]
        results[f"doubted, of the {name}"] = share([score >= DOUBTED_FROM for score, _ in own], [key for _, key in own])
        texts = [row for row in rows if any(each["invented"] for each in scored_mentions(row)) == is_invented]
        results[f"descriptions doubted, {'with' if is_invented else 'without'} an invented object"] = share(
            [any(claim.verdict == "doubted" for claim in row["claims"]) for row in texts],
            [row["image"] for row in texts],
        )
    save(RESULTS, "captions_large_models", results)


if __name__ == "__main__":
    main()
