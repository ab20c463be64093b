"""umpire, eigenscore and vauq, against values worked by hand."""

import math

import pytest

import vse
from tests.support import tiny
from tests.support.fakes import TableModel, comparer_with, write_table
from tests.support.plugins import only_built_in_methods
from vse.records.arrays import pack_vector
from vse.records.evidence import Draws, Sample
from vse.sources.base.estimators import ESTIMATORS
from vse.sources.base.evidence import Evidence


def score(method, **samples):
    draws = {name.replace("_", "-"): Draws(samples=each) for name, each in samples.items()}
    return ESTIMATORS.resolve(method)(Evidence("What?", draws, comparer_with(TableModel())))


def states(layer, **vectors):
    return [Sample(text=text, hidden_states={layer: pack_vector(vector)}) for text, vector in vectors.items()]


CLEAN = [Sample(text="a", logprobs=[math.log(0.5)]), Sample(text="b", logprobs=[math.log(0.5)] * 2)]


def test_umpire():
    # As unit vectors the two have a cosine of 0.6, so the determinant is 1 - 0.36. 1 - p is 0.5 and 0.75.
    found = {"clean": CLEAN, "clean_states": states("last", a=[2, 0], b=[3, 4])}
    assert score("umpire", **found) == pytest.approx(math.log(0.64) / 4 + 0.625)
    assert score("umpire:alpha=2", **found) == pytest.approx(math.log(0.64) / 4 + 1.25)


def test_umpire_counts_a_repeated_sample_twice():
    # Two equal rows have the eigenvalues 2 and 0.
    found = score("umpire", clean=[CLEAN[0]] * 2, clean_states=states("last", a=[2, 0]))
    assert found == pytest.approx(math.log(2 * 1e-8) / 4 + 0.5)


def test_eigenscore():
    # Centred, the rows are (1, 0, -1) and (-1, 2, -1): squared lengths 2 and 6, and at right angles.
    found = score("eigenscore", clean=CLEAN, clean_states=states("middle", a=[3, 2, 1], b=[0, 3, 0]))
    assert found == pytest.approx((math.log(2.001) + math.log(6.001)) / 2)


def test_vauq():
    # 1 bit with the image, and 3 bits without it.
    blinded = [Sample(text="a", entropies=[0, math.log(4)]), Sample(text="a", entropies=[math.log(8)] * 2)]
    assert score("vauq", blinded=blinded) == pytest.approx(1 - 0.6 * (3 - 1))


def test_a_run_stores_the_states_and_a_plugin_reads_them_later(tmp_path):
    table, model = write_table(tmp_path / "data", 1), tiny.save(tiny.idefics3, tmp_path / "model")
    options = {"model": model, "views": 3, "max_tokens": 4, "instruction": "", "distance": "exact"}
    (item,) = vse.run(table, tmp_path / "run", method="umpire", methods="eigenscore,vauq", **options)
    assert None not in item.result.scores.values()
    assert (tmp_path / "run" / "records.jsonl").read_text().startswith('{"format_version":3')
    with only_built_in_methods():
        vse.estimator("width", needs=["clean-states"])(lambda evidence: evidence.hidden_states("clean-states").shape[1])
        (item,) = vse.run(table, tmp_path / "run", method="width", **options)
    assert item.result.uncertainty == tiny.TEXT["hidden_size"]


@pytest.mark.parametrize("method", ["umpire", "eigenscore", "vauq"])
def test_they_are_refused_for_a_server_and_left_out_of_all(cli, server, photo, method):
    assert cli("ask", photo, "What?", *server.flags, "--method", method).is_one_error("not available")
    assert server.bodies == []
    assert method not in vse.ask(photo, "What?", methods="all", helper_base_url=server.url, **server.options).scores
