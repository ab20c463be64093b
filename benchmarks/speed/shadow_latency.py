"""The time to the first token with and without `vse serve --shadow`, against a loopback mock that takes a second.

20 clients each stream answers about a 640 x 427 photograph, one after another.
The default method asks for 9 samples an answer, so scoring them all overfills the queue. Scoring a tenth does not.
"""

import asyncio
import json
import multiprocessing
import socket
import time
from importlib import resources

import numpy as np

from benchmarks.common import save
from benchmarks.speed import RESULTS
from tests.server.service import chunk
from tests.server.serving import in_process, picture, user

CLIENTS, TURNS, MODEL_SECONDS = 20, 6, 1
PHOTOGRAPH = picture(resources.files("sklearn.datasets.images").joinpath("flower.jpg").read_bytes())
BODY = json.dumps({"model": "mock", "stream": True, "messages": [user(PHOTOGRAPH, "What is it?")]}).encode()
STREAM = "".join(f"data: {json.dumps(part)}\n\n" for part in (chunk({"content": "cat"}), chunk({}, "stop")))
SAMPLES = json.dumps({"choices": [{"message": {"content": "cat"}, "finish_reason": "stop"}] * 3})
# By name: the server's flags, and the seconds over which the clients' starts are spread.
TRIALS = {
    "a_tenth": (["--sample-rate", 0.1], MODEL_SECONDS),
    "queue_full": (["--max-queue", 16], MODEL_SECONDS),
    "queue_full_clients_in_step": (["--max-queue", 16], 0),
}


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Does not parse the request: the mock shares our cores, and a real model would not."""
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            length = int(head.partition(b"content-length:")[2].partition(b"\r")[0] or 0)
            await reader.readexactly(length)
            await asyncio.sleep(MODEL_SECONDS if length else 0)
            kind, text = ("text/event-stream", STREAM) if length == len(BODY) else ("application/json", SAMPLES)
            writer.write(
                f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
            )
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def run_mock(listener: socket.socket) -> None:
    async def serve() -> None:
        await (await asyncio.start_server(answer, sock=listener, limit=2**22)).serve_forever()

    asyncio.run(serve())


async def first_token_seconds(port: int, wait: float) -> list[float]:
    head = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    await asyncio.sleep(wait)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    seconds = []
    for _ in range(TURNS):
        started = time.perf_counter()
        writer.write(f"{head}Content-Length: {len(BODY)}\r\n\r\n".encode() + BODY)
        replied = await reader.readuntil(b"\r\n\r\n")
        assert replied.startswith(b"HTTP/1.1 200"), replied
        await reader.readuntil(b'"cat"')
        seconds.append(time.perf_counter() - started)
        await reader.readuntil(b"\r\n0\r\n\r\n" if b"chunked" in replied else b'"stop"}]}\n\n')
    writer.close()
    return seconds


def measure(port: int, spread: float) -> np.ndarray:
    async def all_clients() -> list[list[float]]:
        return await asyncio.gather(*(first_token_seconds(port, spread * at / CLIENTS) for at in range(CLIENTS)))

    return np.array(asyncio.run(all_clients()))


def growth(shadowed: np.ndarray, direct: np.ndarray, percentile: int) -> dict[str, object]:
    """In per cent, with an interval from resampling the clients."""
    drawn = np.random.default_rng(0).integers(CLIENTS, size=(2, 2000, CLIENTS))
    above, below = (
        np.percentile(side[at], percentile, axis=(1, 2)) for side, at in zip((shadowed, direct), drawn, strict=True)
    )
    measured = np.percentile(shadowed, percentile) / np.percentile(direct, percentile)
    return {
        "percent": round(100 * (measured - 1), 1),
        "ci": np.percentile(100 * (above / below - 1), [2.5, 97.5]).round(1).tolist(),
    }


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    multiprocessing.get_context("fork").Process(target=run_mock, args=(listener,), daemon=True).start()
    port = listener.getsockname()[1]
    direct = {spread: measure(port, spread) for spread in {spread for _, spread in TRIALS.values()}}
    results = {"clients": CLIENTS, "requests": CLIENTS * TURNS}
    hosted = ["--base-url", f"http://127.0.0.1:{port}/v1", "--model", "mock", "--distance", "exact", "--shadow"]
    for name, (flags, spread) in TRIALS.items():
        with in_process(*hosted, *flags) as (served, _):
            shadowed = measure(served.port, spread)
            results[name] = {
                "direct_median_seconds": round(np.median(direct[spread]), 4),
                "median_grows_by": growth(shadowed, direct[spread], 50),
                "p95_grows_by": growth(shadowed, direct[spread], 95),
                "scored": int(served.metric("vse_results_total", outcome="scored")),
                "still_queued": int(served.metric("vse_shadow_waiting")),
                "dropped": int(served.metric("vse_shadow_dropped_total")),
            }
    save(RESULTS, "shadow_latency", results)


if __name__ == "__main__":
    main()
