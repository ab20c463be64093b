"""Where a scenario plays: a folder of inputs as the working directory, and the scripted model on loopback."""

import contextlib
import io
import json
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from tests.released.harness.inputs import write_inputs
from tests.released.harness.scripted_model import ScriptedModel
from tests.support.server import MockServer
from vse.cli import execute

RELEASED = Path(__file__).resolve().parents[1]
SAMPLES = RELEASED / "samples"
# Stands for the sandbox's folder in samples and recordings.
NEUTRAL_FOLDER = "/data/released"
UNSET = ("OPENAI_API_KEY", "VSE_HELPER_API_KEY", "VSE_API_KEY", "FORCE_COLOR", "TTY_COMPATIBLE")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def as_text(self):
        return {"status": self.status, "terminal": terminal_lines(self.out), "stderr": self.err.splitlines()}

    def as_json(self):
        return {"status": self.status, "json": self.rows, "stderr": self.err.splitlines()}


class Sandbox:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.model = server.respond = ScriptedModel()
        self.options = server.options
        self.helper_options = {"helper_base_url": server.url, "helper_model": "mock-helper"}

    def run(self, command):
        """Run `vse COMMAND`. MODEL and HELPER stand for the scripted model's flags, URL for its address."""
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = execute(self.arguments(command))
        return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())

    def arguments(self, command):
        helper = ["--helper-base-url", self.server.url, "--helper-model", "mock-helper"]
        short_forms = {"MODEL": self.server.flags, "HELPER": helper, "URL": [self.server.url]}
        return [each for word in shlex.split(command) for each in short_forms.get(word, [word])]

    def take_requests(self):
        """Those that have come since the last time."""
        taken, self.server.bodies = self.server.bodies, []
        return taken

    def unpack(self, name):
        """Copy a stored sample here, with its paths pointing at this folder's pictures."""
        copy_replacing(SAMPLES / name, self.folder / name, NEUTRAL_FOLDER, str(self.folder))
        return name


@contextlib.contextmanager
def sandbox_in(folder):
    folder = Path(folder).resolve()
    write_inputs(folder)
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    environment |= {"VSE_CACHE": str(folder / "cache"), "COLUMNS": "400"}  # Wide, so that no line of help wraps.
    with MockServer() as server, contextlib.chdir(folder), mock.patch.dict(os.environ, environment, clear=True):
        yield Sandbox(folder, server)


def copy_replacing(source, target, old, new):
    """Copy a file or a folder, without its lock files and figures."""
    if source.is_dir():
        for path in source.iterdir():
            if path.is_dir() or path.suffix in (".json", ".jsonl", ".csv"):
                copy_replacing(path, target / path.name, old, new)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(source.read_bytes().replace(old.encode(), new.encode()))


def terminal_lines(text):
    """Without colours and blank lines, and with two spaces between the cells of a table, however wide they are."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", text)
    return [re.sub(r" {2,}", "  ", line.strip()) for line in plain.splitlines() if line.strip()]
