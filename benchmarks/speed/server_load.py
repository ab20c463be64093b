"""50 clients at once for a minute against `vse serve`, in front of a loopback mock that takes 200 ms a request.

The server has one core to itself. The clients and the mock, which in real use are on other machines, share the rest.
Linux only.
"""

import itertools
import multiprocessing
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import resources

import httpx2
import numpy as np
import psutil

from benchmarks.common import median_with_interval, save
from benchmarks.speed import RESULTS
from tests.server.serving import in_process, picture, user
from tests.support.server import MockServer, prompt_in

CLIENTS, SECONDS, WINDOWS = 50, 60, 6
PAUSE_AFTER_429 = 0.25  # Far less than Retry-After asks for, to keep the pressure on.
PHOTOGRAPH = picture(resources.files("sklearn.datasets.images").joinpath("flower.jpg").read_bytes())


def run_mock(mock: MockServer) -> None:
    def echo(body: dict) -> str:
        mock.bodies.clear()
        time.sleep(0.2)
        return prompt_in(body)

    mock.respond = echo
    mock.serve_forever()


def client(http: httpx2.Client, number: int, end: float) -> Counter:
    outcomes = Counter()
    for turn in itertools.takewhile(lambda _: time.time() < end, itertools.count()):
        question = f"client {number} question {turn}"
        try:
            response = http.post("/v1/chat/completions", json={"messages": [user(PHOTOGRAPH, question)]})
        except httpx2.HTTPError:
            outcomes["other"] += 1
            continue
        if response.status_code == 200:
            reply = response.json()
            said = {reply["choices"][0]["message"]["content"], *reply["uncertainty"]["samples"]}
            outcomes["own_result" if said == {question} else "anothers_result"] += 1
        elif response.status_code == 429 and "Retry-After" in response.headers:
            outcomes["429"] += 1
            time.sleep(PAUSE_AFTER_429)
        else:
            outcomes["other"] += 1
    return outcomes


def watch(url: str, pid: int, end: float) -> list[tuple[float, float]]:
    """Milliseconds for /health and the server's MiB, from a process that the clients' threads do not hold up."""
    readings, server = [], psutil.Process(pid)
    with httpx2.Client(base_url=url, trust_env=False) as http:
        while time.time() < end:
            started = time.perf_counter()
            http.get("/health").raise_for_status()
            readings.append((1000 * (time.perf_counter() - started), server.memory_info().rss / 2**20))
            time.sleep(0.05)
    return readings


def main() -> None:
    servers_core, *other_cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, other_cores)
    mock, forking = MockServer(), multiprocessing.get_context("fork")
    forking.Process(target=run_mock, args=(mock,), daemon=True).start()
    os.sched_setaffinity(0, [servers_core])  # For the server to inherit.
    with in_process(*mock.flags) as (served, process), ProcessPoolExecutor(1, forking) as watcher:
        os.sched_setaffinity(0, other_cores)
        end = time.time() + SECONDS
        watching = watcher.submit(watch, served.url, process.pid, end)
        with ThreadPoolExecutor(CLIENTS) as clients:
            outcomes = sum(clients.map(lambda number: client(served.http, number, end), range(CLIENTS)), Counter())
        health, memory = np.array(watching.result()).T
    results = {
        "clients": CLIENTS,
        "server_cores": 1,
        "seconds": SECONDS,
        "outcomes": {name: outcomes[name] for name in ("own_result", "429", "anothers_result", "other")},
        "health_checks": len(health),
        "health_ms": median_with_interval(health)
        | {"p99": np.percentile(health, 99).round(1), "max": health.max().round(1)},
        "median_mib_by_sixth": [round(np.median(part)) for part in np.array_split(memory, WINDOWS)],
        "peak_mib_by_sixth": [round(part.max()) for part in np.array_split(memory, WINDOWS)],
    }
    save(RESULTS, "server_load", results)


if __name__ == "__main__":
    main()
