"""Someone who follows a page of the manual, and types each example in turn."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.server.serving import PATIENCE, in_thread, until
from vse.cli import execute

ADDRESS = re.compile(r"""https?://[^/\s"']+""")
ADDRESS_OF_VSE_SERVE = "http://127.0.0.1:8000"
SHELL_OPERATORS = {"|", "||", "&", "&&", ";", "<", ">", ">>"}


class Reader(ExitStack):
    """A page's Python blocks share their variables, and its `vse serve` runs until the next, or the page ends.

    No written address is ever contacted. That of `vse serve` becomes the one that it really took, and any other
    becomes that of a mock model.
    """

    def __init__(self, page, mock_url, new_process):
        super().__init__()
        self._page, self._new_process = page, new_process
        self._mock_address = mock_url.removesuffix("/v1")
        self._variables = {"__name__": "__main__"}
        self._patch = self.enter_context(pytest.MonkeyPatch.context())
        self._patch.setenv("no_proxy", "127.0.0.1")
        self.enter_context(new_process())
        self._serving, self._served = self.enter_context(ExitStack()), None

    def follow(self, block):
        if block.language == "python":
            # The blank lines make a traceback name the right line of the page.
            code = "\n" * (block.line - 1) + self._redirected(block.code)
            exec(compile(code, str(self._page), "exec"), self._variables)
        else:
            for command in block.commands:
                self._type(self._redirected(command))
        if self._served:  # A person takes longer over the next step than --shadow does.
            until(lambda: self._served.metric("vse_shadow_waiting") == 0)

    def _redirected(self, text):
        def real_address(written):
            if written[0] != ADDRESS_OF_VSE_SERVE:
                return self._mock_address
            assert self._served, f"The page uses {written[0]} before it runs `vse serve`."
            return self._served.url

        return ADDRESS.sub(real_address, text)

    def _type(self, command):
        print("$", command)
        words = shlex.split(command, comments=True)
        assert not SHELL_OPERATORS & set(words), f"Write one plain command on each line: {command}"
        assert not {"--host", "--port", "--ray-address"} & set(words), f"A test may not use this address: {command}"
        match words:
            case ["vse", "serve", *flags]:
                self._serving.close()
                self._served = self._serving.enter_context(in_thread(self._patch, *flags))
            case ["vse", *arguments] if "--ray" in arguments:
                # Ray's workers would have no stand-ins, so the page must resume a finished run. tests/runs starts Ray.
                self._spawn(sys.executable, "-m", "vse", *arguments)
            case ["vse", *arguments]:
                with self._new_process():
                    assert execute(arguments) == 0, command
            case ["python", script, *arguments] if script.endswith(".py"):
                with self._new_process(), pytest.MonkeyPatch.context() as patch:
                    patch.setattr(sys, "argv", [script, *arguments])
                    runpy.run_path(script, run_name="__main__")
            case ["curl", *arguments]:
                assert ADDRESS.search(command), f"Write the address with http://, so that it is redirected: {command}"
                self._spawn("curl", "--silent", "--show-error", "--fail", *arguments)
            case ["cd", "examples"]:
                pass  # The reader starts there.
            case _:
                pytest.fail(f"No test can run `{command}`. Put <!-- not run: REASON --> above its block.")

    def _spawn(self, *words):
        subprocess.run(words, check=True, timeout=PATIENCE, env=os.environ | {"HF_HUB_OFFLINE": "1"})
