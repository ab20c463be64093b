import numpy as np
import pytest
from PIL import Image

from tests.support import tiny
from tests.support.fakes import write_rows
from tests.support.server import prompt_in


@pytest.fixture
def table(tmp_path):
    """Makes grey images, whose top left pixel holds their number. The reference of odd ones is 'cat'."""

    def make(count):
        rows = []
        for number in range(count):
            image = Image.new("RGB", (32, 32), (128, 128, 128))
            image.putpixel((0, 0), (number, 0, 0))
            image.save(tmp_path / f"{number}.png")
            truth = "cat" if number % 2 else "zebra"
            rows.append({"id": f"q{number}", "image": f"{number}.png", "question": f"Pet {number}?", "answer": truth})
        return write_rows(tmp_path / "table.jsonl", rows)

    return make


@pytest.fixture
def fragile():
    """Says 'cat', but on even items, where that is wrong, noise in the left half makes it say something new."""

    def model(image, prompt, temperature):
        model.calls += 1
        left = np.asarray(image)[1:, :16]
        is_even = int(prompt.split()[1].rstrip("?")) % 2 == 0
        return f"d{model.calls * 'o'}g" if is_even and temperature > 0.5 and left.std() > 5 else "cat"

    model.calls = 0
    return model


@pytest.fixture
def helper(server):
    """Options for a helper model whose paraphrase names its own temperature."""
    server.respond = lambda body: f"Wording {body['temperature']:g} of {prompt_in(body).removeprefix('Reword: ')}"
    return {"helper_base_url": server.url, "helper_model": "mock"}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return tiny.save(tiny.idefics3, tmp_path_factory.mktemp("checkpoint"))
