"""How soon `vse serve` is ready in front of a hosted model, beside importing its web framework and its client.

Give it the Python of an environment with `pip install './slim[serve]'`. By default it hides torch from this one.
Linux only.
"""

import argparse
import re
import subprocess
import sys
import time

import psutil

from benchmarks.common import median_with_interval, ratio, save
from benchmarks.speed import RESULTS
from benchmarks.speed.memory import peak_bytes
from tests.server.serving import Served
from tests.support.server import MockServer

ROUNDS = 5
NOT_IN_SLIM = ("torch", "transformers", "scipy", "sklearn", "matplotlib", "pyarrow", "rapidocr", "imagecodecs")
HIDE = f"import sys; sys.modules.update(dict.fromkeys({NOT_IN_SLIM}))"
IMPORT = "import fastapi, uvicorn, openai; print(flush=True); input()"
SERVE = "from vse.cli import main; main()"


def cpu_seconds(process: subprocess.Popen) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:4])


def peak_mb(process: subprocess.Popen) -> float:
    return peak_bytes(process.pid) / 1e6


def importing(python: str) -> dict[str, float]:
    started, pipes = time.perf_counter(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([python, "-c", f"{HIDE}; {IMPORT}"], **pipes) as process:
        assert process.stdout.readline()
        measured = {"seconds": time.perf_counter() - started, "cpu": cpu_seconds(process)}
        process.kill()
    return measured


def serving(python: str, mock: MockServer) -> dict[str, float]:
    """With the default method and distance. Ready means that /health has answered."""
    command = [python, "-c", f"{HIDE}; {SERVE}", "serve", "--port", "0", "--base-url", mock.url, "--model", "mock"]
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (found := re.search(r"Serving .* at (\S+)", line := process.stderr.readline())):
                assert line, "vse serve has ended"
            served = Served(found[1])
            served.http.get("/health").raise_for_status()
            measured = {"seconds": time.perf_counter() - started, "cpu": cpu_seconds(process), "mb": peak_mb(process)}
            started = time.perf_counter()
            assert served.chat().uncertainty["verdict"] == "backed"
            return measured | {"first_seconds": time.perf_counter() - started, "first_mb": peak_mb(process)}
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable)
    python = parser.parse_args().python
    with MockServer() as mock:
        mock.respond = lambda _: "cat"
        _warming_up, *rounds = [(importing(python), serving(python, mock)) for _ in range(ROUNDS + 1)]
    imports, serves = ({name: [one[name] for one in side] for name in side[0]} for side in zip(*rounds, strict=True))
    results = {
        "rounds": ROUNDS,
        "install": "full, with torch hidden" if python == sys.executable else "slim",
        "import_seconds": median_with_interval(imports["seconds"]),
        "ready_seconds": median_with_interval(serves["seconds"]),
        "ready_over_import": ratio(serves["seconds"], imports["seconds"]),
        "ready_over_import_cpu": ratio(serves["cpu"], imports["cpu"]),
        "peak_mb_when_ready": round(max(serves["mb"])),
        "first_scored_request_seconds": median_with_interval(serves["first_seconds"]),
        "peak_mb_after_it": round(max(serves["first_mb"])),
    }
    save(RESULTS, "server_start", results)


if __name__ == "__main__":
    main()
