"""A real llama.cpp server with the default model, as `.ci/llama-cpp` sets it up."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.server.serving import until

HOME = Path(__file__).resolve().parents[2] / ".venv" / "llama.cpp"
MODEL = "smolvlm-500m.gguf"
# conda-forge's build uses no AVX, so only float32 through its BLAS library is bearable.
# Two threads stall on a busy machine.
SPEED_FLAGS = ["--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--threads", "1", "--no-warmup"]
SPEED_VARIABLES = {"MTMD_BACKEND_DEVICE": "BLAS", "MKL_NUM_THREADS": "1"}


@contextmanager
def llama_server():
    """Yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    files = ["--model", HOME / MODEL, "--mmproj", HOME / f"mmproj-{MODEL}"]
    command = [HOME / "env/bin/llama-server", *files, "--host", "127.0.0.1", "--port", str(port), "--parallel", "1"]

    def is_ready():
        assert process.poll() is None, "llama-server has ended"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).status_code == 200

    with subprocess.Popen(
        [*command, "--ctx-size", "4096", *SPEED_FLAGS],
        env=os.environ | SPEED_VARIABLES,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            until(is_ready)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()
