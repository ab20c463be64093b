"""Which NLI model, sentence and rule? Mistakes on 48 model-labelled pairs, and the paper's three worked examples."""

import csv
from functools import partial
from itertools import product

from benchmarks.common import SHARED, read_rows, save
from benchmarks.detection import HERE, RESULTS
from vse.config.settings import Settings
from vse.local.text_model import TextModel
from vse.meaning.clusters import dispersion
from vse.meaning.comparer import Comparer
from vse.meaning.nli import NliModel

SIZES = ("xsmall", "small", "base")
TEMPLATES = (
    "{answer}",
    "{question} {answer}",
    "Question: {question} Answer: {answer}.",
    'The answer to "{question}" is {answer}.',
)
RULES = ("mean", "max", "min")


def main() -> None:
    with (HERE / "answer_pairs.tsv").open(encoding="utf-8") as file:
        pairs = list(csv.DictReader(file, delimiter="\t"))
    examples = read_rows(SHARED / "cases" / "paper_examples.jsonl")
    rows = []
    for size in SIZES:
        model = TextModel.load(f"cross-encoder/nli-deberta-v3-{size}", Settings(), classifier=True)
        caches = {}
        for template, rule in product(TEMPLATES, RULES):

            def group(question: str, texts: list[str], template=template, rule=rule, model=model, caches=caches):
                key = (template, question, *texts)
                judge = partial(NliModel, model, template)
                comparer = Comparer(question, Settings(nli_rule=rule), judge, caches.get(key))
                clusters = comparer.clusters(texts)
                caches[key] = comparer.cache()
                return len(clusters), dispersion(clusters, comparer.distances(texts))

            outcomes = [(pair["same"], group(pair["question"], [pair["first"], pair["second"]])[0]) for pair in pairs]
            gaps = [abs(group(each["question"], each["samples"])[1] - each["paper_vse"]) for each in examples]
            rows.append(
                {
                    "size": size,
                    "template": template,
                    "rule": rule,
                    "wrongly_split": outcomes.count(("1", 2)),
                    "wrongly_merged": outcomes.count(("0", 1)),
                    "largest_gap_to_paper": round(max(gaps), 3),
                }
            )
    save(RESULTS, "nli_wording", {"pairs": len(pairs), "rows": rows})


if __name__ == "__main__":
    main()
