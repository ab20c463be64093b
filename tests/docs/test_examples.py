import runpy
import shutil
from pathlib import Path

import pytest

from tests.support.fakes import TableModel
from vse.models import pool
from vse.models.function import FunctionModel
from vse.models.specs import FunctionSpec


def model(image, prompt, temperature):
    if "How many" in prompt:
        return str(sum(image.tobytes()) % 50 + 10)
    return "no" if "cat" in prompt else "bottles"


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("guard_application", "Is there a cat? no\nHow many bottles are there? I am not sure"),
        ("label_folder", "0.00  bottles   six.jpg"),
        ("compare_methods", "2 right, 4 wrong\nvse            AUROC 0.75"),
    ],
)
def test_the_examples_run(name, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples", ignore=lambda *_: ["runs"])
    )
    monkeypatch.setattr(
        pool, "load_model", lambda *_: FunctionModel(FunctionSpec(name="stand-in", function=model, max_side=64))
    )
    monkeypatch.setattr(pool, "load_distance_model", lambda *_: TableModel())
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(f"{name}.py")
    assert printed in capsys.readouterr().out
