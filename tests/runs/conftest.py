import pytest

import vse
from tests.support.fakes import substance, write_table


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "data", 12, per_image=2)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def unbroken(table, tmp_path, server):
    """What one undisturbed process makes of the table."""
    found = substance(vse.run(table, tmp_path / "unbroken", **server.vse_options))
    server.bodies.clear()
    return found
