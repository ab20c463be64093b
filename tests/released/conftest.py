import pytest

from tests.released.harness.sandbox import sandbox_in


@pytest.fixture
def sandbox(tmp_path):
    with sandbox_in(tmp_path) as ready:
        yield ready
