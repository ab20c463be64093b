"""Keep the methods that one test defines from reaching another."""

from contextlib import contextmanager

import pytest

from vse.sources.base.estimators import ESTIMATORS
from vse.sources.base.probes import PROBES


@contextmanager
def only_built_in_methods():
    """As in a process that has just started. What is defined inside is forgotten afterwards."""
    with pytest.MonkeyPatch.context() as patch:
        for registry in (ESTIMATORS, PROBES):
            built_in = {each.name: each for each in registry if each.function.__module__.startswith("vse.")}
            patch.setattr(registry, "_entries", built_in)
            patch.setattr(registry, "_variants", {})
        yield
