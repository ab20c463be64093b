import shutil
from contextlib import contextmanager

import pytest

from tests.docs.pages import ROOT
from tests.docs.stand_ins import hosted_model, vision_model
from tests.support.fakes import TableJudge
from vse.estimators import base as estimators
from vse.models import pool
from vse.models.function import FunctionModel
from vse.pipeline import assessor
from vse.probes import base as probes

# What git ignores there: the output of someone who has followed the manual.
OUTPUT = shutil.ignore_patterns("runs", "studies", "drawn", "__pycache__")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Work in a copy of examples/."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=OUTPUT))


@pytest.fixture
def new_process(server, monkeypatch):
    """Put stand-ins in place of the big models. This fixture is all that these tests know of the package's internals.

    It returns a context in which only the built-in methods are defined, as in a process that has just started.
    """
    load_model = pool._load_model

    def load_stand_in(speaker, name, settings):
        if speaker == "vision" and settings.base_url is None:
            model = FunctionModel(vision_model, settings.max_side or 128)
            # A policy is refused for another kind of model than the one that the settings name.
            model.card = model.card.model_copy(update={"name": name, "backend": "transformers", "device": "cpu"})
            return model
        return load_model(speaker, name, settings.model_copy(update={"helper_base_url": server.url}))

    server.respond = hosted_model
    monkeypatch.setattr(pool, "_load_model", load_stand_in)
    monkeypatch.setattr(pool, "load_judge", lambda _: TableJudge())
    monkeypatch.setattr(assessor, "_SHORT_CUT_MODELS", pool.ModelPool())  # vse.ask keeps its models between calls.

    @contextmanager
    def with_built_in_methods():
        with pytest.MonkeyPatch.context() as patch:
            for registry in (estimators.ESTIMATORS, probes.PROBES):
                built_in = {each.name: each for each in registry if each.function.__module__.startswith("vse.")}
                patch.setattr(registry, "_entries", built_in)
                patch.setattr(registry, "_variants", {})
            yield

    return with_built_in_methods
