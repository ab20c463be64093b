import json
import os
import platform
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from tests.support.machine import pretend_machine
from tests.support.server import MockServer
from vse.cli import execute

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("VSE_SHARED", Path(__file__).resolve().parents[2] / "shared"))
SLOW_FIXTURES = {"browser"}
SLOW_FILES = ("docs/test_examples.py", "test_cluster.py", "test_gpu_path.py", "test_new_format.py", "test_tuned.py")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark the slow tests, and leave out those for another platform, since a skip fails in CI."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or any(map(item.path.match, SLOW_FILES)):
            item.add_marker("slow")
        if "download" in item.fixturenames:
            item.add_marker("real_model")
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("x86_linux")])
        items[:] = [item for item in items if not item.get_closest_marker("x86_linux")]


@pytest.fixture(scope="session", autouse=True)
def bare_cpu():
    with pytest.MonkeyPatch.context() as monkeypatch:
        pretend_machine(monkeypatch)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # For the processes that tests start.
        yield


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VSE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    for name in ("OPENAI_API_KEY", "VSE_HELPER_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the benchmark subsets are not in {SHARED}; set VSE_SHARED")
    return SHARED


@pytest.fixture(scope="session")
def download():
    """Get a model by name as the product does, or skip. Gives the folder that holds its files."""
    import transformers

    @cache
    def fetch(name):
        # Not snapshot_download: it needs a list of the model's files, which some mirrors of the hub do not give.
        try:
            config = transformers.AutoConfig.from_pretrained(name)
            getattr(transformers, config.architectures[0]).from_pretrained(name)
            is_visual = hasattr(config, "vision_config")
            (transformers.AutoProcessor if is_visual else transformers.AutoTokenizer).from_pretrained(name)
        except OSError as error:
            pytest.skip(f"cannot download {name}: {error}")
        return Path(transformers.utils.cached_file(name, "config.json")).parent

    return fetch


@pytest.fixture
def photo(tmp_path):
    path = tmp_path / "photo.png"
    Image.new("RGB", (48, 32), (120, 130, 140)).save(path)
    return path


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line, parse_constant=pytest.fail) for line in self.out.splitlines()]

    def is_one_error(self, *words):
        assert self.status != 0
        assert self.err.startswith("Error: ")
        assert self.err.count("\n") == 1, self.err
        assert all(word in self.err for word in words), self.err
        return True


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        capsys.readouterr()
        status = execute([str(argument) for argument in arguments])
        return Printed(status, *capsys.readouterr())

    return call
