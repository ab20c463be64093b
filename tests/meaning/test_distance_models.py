from itertools import permutations

import pytest

import vse
from tests.support.fakes import read_rows
from tests.support.machine import pretend_machine
from tests.support.tiny import stub_nli
from vse.config.groups import MachineSettings, ScoringSettings

WORDS = ["the", "old", "grey", "harbour", "wall", "stands", "beside", "quiet", "boats", "while", "gulls", "circle"]
LONG = " ".join(WORDS * 50)


@pytest.mark.parametrize("labels", list(permutations(["ENTAILMENT", "neutral", "Contradiction"]))[::2])
def test_neutral_both_ways_is_two_meanings_in_any_label_order(tmp_path, labels):
    assessor = vse.Assessor(distance_model=stub_nli(tmp_path, labels), methods="se")
    assert assessor.score("What?", ["cat", "dog"]).scores == pytest.approx({"vse": 0.5 * 0.8, "se": 0.693147})
    assert assessor.score("What?", ["cat", "cat"]).uncertainty == 0


def test_a_model_with_unnamed_labels_is_refused(tmp_path):
    with pytest.raises(vse.ModelError, match="not an NLI model"):
        vse.score("What?", ["cat", "dog"], distance_model=stub_nli(tmp_path, ["LABEL_0", "LABEL_1", "LABEL_2"]))


@pytest.fixture(scope="module")
def nli(download):
    download("cross-encoder/nli-deberta-v3-small")
    return vse.Assessor()


@pytest.mark.real_model
class TestRealModels:
    def test_the_papers_worked_examples(self, nli, shared):
        for row in read_rows(shared / "cases" / "paper_examples.jsonl"):
            assert nli.score(row["question"], row["samples"]).uncertainty == pytest.approx(row["paper_vse"], abs=0.06)

    @pytest.mark.parametrize(
        ("question", "texts", "meanings"),
        [
            ("What animal is this?", ["a cat", "Cat.", "It is a cat"], 1),
            ("Is it raining?", ["yes", "Yes, it is raining."], 1),
            ("What is she sitting on?", ["sofa", "couch", "floor"], 2),
            ("Who is on the poster?", ["Eva Green", "Eva Mendes"], 2),
        ],
    )
    def test_meanings(self, nli, question, texts, meanings):
        result = nli.score(question, texts)
        assert len(result.meanings) == meanings
        assert (result.uncertainty == 0) == (meanings == 1)

    @pytest.mark.parametrize(
        ("question", "texts"),
        [
            ("What is there?", [f"{LONG} and the door is {end}" for end in ("open", "closed")]),
            (f"{LONG}. Is the door open?", ["yes", "no"]),
        ],
        ids=["long answers", "long question"],
    )
    def test_the_deciding_words_stay_in_the_window(self, nli, question, texts):
        result = nli.score(question, texts)
        assert len(result.meanings) == 2
        assert [notice.code for notice in result.warnings] == ["comparison-truncated"]

    @pytest.mark.parametrize("instructions", [[], ["avx512_f"]], ids=["torch", "oneDNN"])
    def test_verdicts_on_answers_of_mixed_lengths_equal_those_of_transformers(
        self, download, monkeypatch, instructions
    ):
        from transformers import pipeline

        from vse.meaning.contract import DEFAULT_MODELS
        from vse.meaning.nli import LABELS
        from vse.models.pool import load_distance_model

        download(DEFAULT_MODELS["nli"])
        pretend_machine(monkeypatch, instructions)
        pairs = [("a boat", "a ship"), (" ".join(WORDS * 14), " ".join(WORDS * 15)), ("a wall", " ".join(WORDS))]
        pairs += list(permutations(["grey", "old and grey", "gulls"], 2))
        ours = (
            load_distance_model(ScoringSettings(nli_template="{answer}"), MachineSettings())
            .compare("", pairs)
            .relations
        )
        classify = pipeline("text-classification", DEFAULT_MODELS["nli"], top_k=None, device="cpu")
        for (first, second), relation in zip(pairs, ours, strict=True):
            theirs = {each["label"]: each["score"] for each in classify({"text": first, "text_pair": second})}
            assert relation == pytest.approx([theirs[label] for label in LABELS], abs=1e-5)

    def test_cosine_matches_the_figures_that_the_models_authors_publish(self, download):
        from vse.models.pool import load_distance_model

        download("sentence-transformers/all-MiniLM-L6-v2")
        lovely, sunny, drove = "The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."
        verdicts = load_distance_model(ScoringSettings(distance="cosine"), MachineSettings()).compare(
            "", [(lovely, sunny), (lovely, drove)]
        )
        assert verdicts.relations[:, 0] == pytest.approx([0.6660, 0.1046], abs=1e-3)

    def test_bertscore_matches_its_authors_package(self, download):
        from vse.models.pool import load_distance_model

        download("FacebookAI/roberta-base")
        pairs = [("a man rides a horse", "a person on a horse"), ("red bus", "large blue truck")]
        verdicts = load_distance_model(ScoringSettings(distance="bertscore"), MachineSettings()).compare("", pairs)
        # bert-score 0.3.13, model_type="roberta-base", lang="en", rescale_with_baseline=True
        assert verdicts.relations[:, 0] == pytest.approx([0.7169, 0.4191], abs=1e-3)
