"""The comparison lets additions pass, and nothing else."""

import pytest

from tests.released.harness.comparing import differences

RECORDED = {"score": 0.5, "abstain": False, "samples": ["a", "b"], "columns_include": ["id", "answer"]}
RECORDED["terminal"] = ["Answer  cat", "Support  50%"]


@pytest.mark.parametrize(
    "addition",
    [
        {"claims": []},
        {"score": 0.5 + 1e-9},
        {"columns_include": ["id", "claims", "answer"]},
        {"terminal": ["Answer  cat", "Witness  dog", "Support  new  50%"]},
    ],
)
def test_an_addition_passes(addition):
    assert not list(differences(RECORDED, RECORDED | addition))


@pytest.mark.parametrize(
    "change",
    [
        {"score": 0.5001},
        {"score": None},
        {"score": "0.5"},
        {"abstain": 0},
        {"samples": ["b", "a"]},
        {"samples": ["a", "b", "c"]},
        {"columns_include": ["id"]},
        {"columns_include": ["answer", "id"]},
        {"terminal": ["Answer  cats", "Support  50%"]},
        {"terminal": ["Answer  cat"]},
    ],
)
def test_a_change_fails(change):
    assert list(differences(RECORDED, RECORDED | change))


def test_a_removal_fails():
    assert list(differences({"result": {"p_wrong": None}}, {"result": {}})) == ["/result/p_wrong is gone"]
