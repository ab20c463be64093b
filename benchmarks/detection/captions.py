"""How well claim-check finds the invented objects in descriptions, by mention. It gathers only what is not stored yet.

A mention takes the score of the `object` claim that covers it, or else 0.
"""

import argparse
import gzip
import json
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any

import transformers

from benchmarks.common import auroc_with_interval, read_rows, save
from benchmarks.detection import RESULTS
from benchmarks.detection.mentions import CAPTIONS, mentions_in
from vse.answers.long_text.words import sentences_in
from vse.config.groups import VISION
from vse.models.pool import ModelPool
from vse.pipeline.case import Case
from vse.pipeline.driver import Driver
from vse.pipeline.plan import plan_from_options
from vse.records.results import ClaimResult
from vse.records.units import DOUBTED_FROM
from vse.sources.claims import NO, YES

Row = dict[str, Any]
# Ten views of longer descriptions would take hours on a CPU.
OWN_OPTIONS = {"instruction": "", "max_tokens": 128, "views": 5, "methods": "avg-entropy"}
JUDGING = 'Does this sentence describe the image correctly? "{}" Answer yes or no.'
POOL = ModelPool()


def checked(row: Row) -> Row:
    driver = Driver(plan_from_options({"claims": True}, answers_given=True), POOL)
    (case,) = driver.process([Case(row["question"], [CAPTIONS / row["image"]], given_answer=row["answer"])])
    claims = case.result.claims if case.result else []
    return {
        "claims": [
            each.model_dump(exclude={"scores", "verdict", "reasons"}, exclude_none=True) for each in claims or ()
        ]
    }


def described(row: Row) -> Row:
    """The default model's own description, with its claims and what other scores make of it."""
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
    return checked(row | {"answer": answer}) | {
        "answer": answer,
        "of the whole": case.result.scores,
        "sentences": [[*span, verdict] for span, verdict in zip(sentences, verdicts, strict=True)],
        "tokens": [[start - 1, end - 1, each] for (start, end), each in zip(spans, read.entropies[:-1], strict=True)],
    }


SOURCES: dict[str, tuple[str, Callable[[Row], Row]]] = {
    "large-models": ("by_large_models.jsonl", checked),
    "own": ("items.jsonl", described),
}


def gathered(source: str) -> Iterator[Row]:
    """The rows of the test split, each with what the models said about it."""
    table, gather = SOURCES[source]
    store = RESULTS / "evidence" / f"captions-{source}.jsonl.gz"
    lines = gzip.decompress(store.read_bytes()).decode().splitlines() if store.exists() else []
    stored = {each["id"]: each for each in map(json.loads, lines)}
    rows = [row for row in read_rows(CAPTIONS / table) if row["split"] == "test"]
    for row in sorted(rows, key=lambda row: row["image"]):
        if row["id"] not in stored:
            stored[row["id"]] = {"id": row["id"], **gather(row)}
            store.write_bytes(gzip.compress("\n".join(map(json.dumps, stored.values())).encode(), mtime=0))
            print(len(stored), "of", len(rows), flush=True)
        found = row | stored[row["id"]]
        yield found | {"claims": [ClaimResult.model_construct(**each) for each in found["claims"]]}


def scored_mentions(row: Row) -> Iterator[Row]:
    for mention in mentions_in(row["answer"], row["objects"]):
        claim = mention.covering(row["claims"])
        scores = {"claim-check": claim.uncertainty if claim else 0}
        if "tokens" in row:
            own = [each for start, end, each in row["tokens"] if start < mention.end and mention.start < end]
            verdict = next(each for start, end, each in row["sentences"] if start <= mention.start < end)
            scores |= {"entropy of the mention's tokens": fmean(own), "judging the sentence": verdict}
            scores |= {f"{name} of the description": each for name, each in row["of the whole"].items()}
        yield {"image": row["image"], "invented": mention.is_invented, "covered": claim is not None, "scores": scores}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=list(SOURCES))
    source = parser.parse_args().source
    rows = list(gathered(source))
    mentions = [each for row in rows for each in scored_mentions(row)]
    invented, images = [each["invented"] for each in mentions], [each["image"] for each in mentions]
    results: Row = {"descriptions": len(rows), "covered": round(fmean(each["covered"] for each in mentions), 3)}
    for name in mentions[0]["scores"]:
        results[name] = auroc_with_interval([each["scores"][name] for each in mentions], invented, images)
    covered = [(each["scores"]["claim-check"], each["invented"], each["image"]) for each in mentions if each["covered"]]
    results["claim-check, on covered mentions"] = auroc_with_interval(*zip(*covered, strict=True))
    for name, is_invented in (("marked, of the invented", True), ("marked, of the others", False)):
        marked = [each["scores"]["claim-check"] >= DOUBTED_FROM for each in mentions if each["invented"] == is_invented]
        results[name] = round(fmean(marked), 3)
    results["descriptions with a marked claim"] = round(
        fmean(any(each.uncertainty >= DOUBTED_FROM for each in row["claims"]) for row in rows), 3
    )
    save(RESULTS, f"captions_{source.replace('-', '_')}", results)


if __name__ == "__main__":
    main()
