"""The text models in NumPy give what transformers gives."""

import numpy as np
import pytest

from vse.config.groups import MachineSettings
from vse.local.text_model import TorchTextModel
from vse.meaning.contract import DEFAULT_MODELS
from vse.meaning.numpy_text_model import NumpyTextModel

pytestmark = pytest.mark.real_model
# The long text reaches the offsets that DeBERTa puts into buckets.
TEXTS = ['The answer to "What?" is a cat.', "café № 5 [SEP] </s> ½ 那里  x\n y", "word " * 150 + "end"]
OTHERS = ['The answer to "What?" is a kitten.', "Café no 5", "word other " * 70]


def both(download, distance):
    download(name := DEFAULT_MODELS[distance])
    return NumpyTextModel(name), TorchTextModel(name, MachineSettings(), classifier=distance == "nli")


def test_entailment_is_the_same(download):
    ours, theirs = both(download, "nli")
    assert (ours.window, ours.labels) == (theirs.window, theirs.labels)
    assert list(map(ours.length, TEXTS)) == list(map(theirs.length, TEXTS))
    np.testing.assert_allclose(ours.classify(TEXTS, OTHERS), theirs.classify(TEXTS, OTHERS), atol=1e-5)


@pytest.mark.parametrize(("distance", "layer"), [("cosine", -1), ("bertscore", 10)])
def test_the_states_of_tokens_are_the_same(download, distance, layer):
    for ours, theirs in zip(*(model.token_states(TEXTS, layer) for model in both(download, distance)), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
