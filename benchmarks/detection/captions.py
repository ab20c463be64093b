"""How well claim-check finds the invented objects in descriptions, by mention. It gathers only what is not stored yet.

A mention takes the score of the `object` claim that covers it, or else 0.
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import transformers

from benchmarks.common import auroc_with_interval, read_rows, save, share
from benchmarks.detection import RESULTS
from benchmarks.detection.claim_evidence import StoredChecker
from benchmarks.detection.mentions import CAPTIONS, mentions_in
from vse.answers.long_text.words import sentences_in
from vse.config.groups import VISION
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.units import DOUBTED_FROM, UNCHECKED_SCORE
from vse.sources.claims import NO, YES

Row = dict[str, Any]
# Ten views of longer descriptions would take hours on a CPU.
OWN_OPTIONS = {"instruction": "", "max_tokens": 128, "views": 5, "methods": "avg-entropy"}
JUDGING = 'Does this sentence describe the image correctly? "{}" Answer yes or no.'
POOL = ModelPool()


def described(row: Row) -> Row:
    """The default model's own description, with what other scores make of it."""
    plan = plan_from_options(OWN_OPTIONS)
    (case,) = Driver(plan, POOL).process([Case(row["question"], [CAPTIONS / row["image"]])])
    assert case.result is not None
    answer, model = case.result.answer or "", POOL.model(VISION, plan.models[VISION])
    case.open_images()
    subject, sentences = case.subject(plan.settings), [(each[0].start, each[-1].end) for each in sentences_in(answer)]
    judging = [subject.request(JUDGING.format(answer[start:end]), choices=(YES, NO)) for start, end in sentences]
    verdicts = [reply.samples[0].probabilities[NO] for reply in model.reply(judging)]
    (read,) = model.reply([subject.request(continuations=[answer])])[0].samples
    # SmolVLM writes a space before its reply.
    spans = transformers.AutoTokenizer.from_pretrained(model.card.name)(
        " " + answer, add_special_tokens=False, return_offsets_mapping=True
    )["offset_mapping"]
    return {
        "answer": answer,
        "of the whole": case.result.scores,
        "sentences": [[*span, verdict] for span, verdict in zip(sentences, verdicts, strict=True)],
        "tokens": [[start - 1, end - 1, each] for (start, end), each in zip(spans, read.entropies[:-1], strict=True)],
    }


def own_descriptions(rows: list[Row]) -> Iterator[Row]:
    store = RESULTS / "evidence" / "captions-own.jsonl.gz"
    lines = gzip.decompress(store.read_bytes()).decode().splitlines() if store.exists() else []
    stored = {each["id"]: each for each in map(json.loads, lines)}
    for row in rows:
        if row["id"] not in stored:
            stored[row["id"]] = {"id": row["id"], **described(row)}
            store.write_bytes(gzip.compress("\n".join(map(json.dumps, stored.values())).encode(), mtime=0))
        yield row | stored[row["id"]]


def gathered(source: str) -> list[Row]:
    """The rows of the test split, each with its checked claims."""
    table = CAPTIONS / ("items.jsonl" if source == "own" else "by_large_models.jsonl")
    rows = sorted((row for row in read_rows(table) if row["split"] == "test"), key=lambda row: row["image"])
    rows = list(own_descriptions(rows)) if source == "own" else rows
    results = StoredChecker(f"captions-{source}", POOL).checked(
        (CAPTIONS / row["image"], row["answer"]) for row in rows
    )
    return [row | {"claims": result.claims or []} for row, result in zip(rows, results, strict=True)]


def scored_mentions(row: Row) -> Iterator[Row]:
    for mention in mentions_in(row["answer"], row["objects"]):
        claim = mention.covering(row["claims"])
        scores = {"claim-check": (claim.uncertainty or UNCHECKED_SCORE) if claim else 0}
        if "tokens" in row:
            own = [each for start, end, each in row["tokens"] if start < mention.end and mention.start < end]
            verdict = next(each for start, end, each in row["sentences"] if start <= mention.start < end)
            scores |= {"entropy of the mention's tokens": fmean(own), "judging the sentence": verdict}
            scores |= {f"{name} of the description": each for name, each in row["of the whole"].items()}
        yield {"image": row["image"], "invented": mention.is_invented, "covered": claim is not None, "scores": scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["large-models", "own"])
    source = parser.parse_args().source
    rows = gathered(source)
    mentions = [each for row in rows for each in scored_mentions(row)]
    invented, images = [each["invented"] for each in mentions], [each["image"] for each in mentions]
    results: Row = {"descriptions": len(rows), "covered": round(fmean(each["covered"] for each in mentions), 3)}
    for name in mentions[0]["scores"]:
        results[name] = auroc_with_interval([each["scores"][name] for each in mentions], invented, images)
    covered = [(each["scores"]["claim-check"], each["invented"], each["image"]) for each in mentions if each["covered"]]
    results["claim-check, on covered mentions"] = auroc_with_interval(*zip(*covered, strict=True))
    for name, is_invented in (("invented", True), ("others", False)):
        own = [(each["scores"]["claim-check"], each["image"]) for each in mentions if each["invented"] == is_invented]
        results[f"doubted, of the {name}"] = share([score >= DOUBTED_FROM for score, _ in own], [key for _, key in own])
        texts = [row for row in rows if any(each["invented"] for each in scored_mentions(row)) == is_invented]
        results[f"descriptions doubted, {'with' if is_invented else 'without'} an invented object"] = share(
            [any(claim.verdict == "doubted" for claim in row["claims"]) for row in texts],
            [row["image"] for row in texts],
        )
    save(RESULTS, f"captions_{source.replace('-', '_')}", results)


if __name__ == "__main__":
    main()
