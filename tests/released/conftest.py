import pytest

from tests.released.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path, server, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Sandbox(tmp_path, server, cli)
