import pytest

from tests.support.plugins import only_built_in_methods


@pytest.fixture(autouse=True)
def forget_plugins():
    with only_built_in_methods():
        yield
