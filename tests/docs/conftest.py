import shutil
from types import SimpleNamespace

import pytest

from tests.docs.pages import ROOT
from tests.docs.stand_ins import LocalStandIn, hosted_model
from tests.support.fakes import TableModel
from tests.support.plugins import only_built_in_methods
from vse.models import pool
from vse.pipeline import assessor
from vse.pipeline.plan import plan_from_options

# What git ignores there: the output of someone who has followed the manual.
OUTPUT = shutil.ignore_patterns("runs", "studies", "drawn", "__pycache__")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Work in a copy of examples/."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=OUTPUT))


@pytest.fixture
def new_process(server, monkeypatch):
    """Put stand-ins in place of the big models.

    It returns a context in which only the built-in methods are defined, as in a process that has just started.
    """
    load_model = pool.load_model

    def load_stand_in(spec):
        if spec.kind != "local":
            return load_model(spec)
        if spec.sees_images:
            return LocalStandIn(spec)
        mock = load_model(plan_from_options(server.options).models["vision"])
        return SimpleNamespace(card=mock.card, capabilities=mock.capabilities, parallel_requests=4, reply=mock.reply)

    server.respond = hosted_model
    monkeypatch.setattr(pool, "load_model", load_stand_in)
    monkeypatch.setattr(pool, "load_distance_model", lambda *_: TableModel())
    # vse.ask keeps its models between calls.
    monkeypatch.setattr(assessor._SharingAssessor, "_shared_models", pool.ModelPool())
    return only_built_in_methods
