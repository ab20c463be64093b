import copy

import pytest

from vse.methods.base.estimators import ESTIMATORS
from vse.methods.base.probes import PROBES


@pytest.fixture(autouse=True)
def forget_plugins(monkeypatch):
    for registry in (PROBES, ESTIMATORS):
        for name, value in vars(registry).items():
            monkeypatch.setattr(registry, name, copy.copy(value))
