"""A folder with the inputs that the samples were made from, as the working directory."""

import shlex
import shutil
from pathlib import Path

from tests.released import SAMPLES
from tests.released.inputs import write_inputs

# Stands, in the samples, for the folder that they were made in.
NEUTRAL_FOLDER = b"/data/released"


class Sandbox:
    def __init__(self, folder: Path, server, cli):
        self.folder, self.server, self._cli = folder, server, cli
        write_inputs(folder)

    def unpack(self, version):
        """Copy a format's samples here, with their paths pointing at this folder's pictures."""
        shutil.copytree(SAMPLES / version, self.folder, dirs_exist_ok=True)
        for path in self.folder.rglob("*.json*"):
            path.write_bytes(path.read_bytes().replace(NEUTRAL_FOLDER, bytes(self.folder)))

    def run(self, command):
        """Run `vse COMMAND`. MODEL, HELPER and WITNESS stand for the server's flags, and URL for its address."""
        url = self.server.url
        short_forms = {
            "MODEL": self.server.flags,
            "HELPER": ["--helper-base-url", url, "--helper-model", "mock-helper"],
            "WITNESS": ["--witness", f"other@{url}"],
            "URL": [url],
        }
        return self._cli(*(argument for word in shlex.split(command) for argument in short_forms.get(word, [word])))
