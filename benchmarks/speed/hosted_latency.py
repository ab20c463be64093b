"""Against a loopback server that takes 200 ms a request: a whole question beside a single request."""

import multiprocessing
import time
from http.server import BaseHTTPRequestHandler

import numpy as np
from sklearn.datasets import load_sample_image

import vse
from benchmarks.common import median_with_interval, save
from benchmarks.speed import RESULTS
from tests.support.server import MockServer
from vse.models.hosted.model import HostedModel

ROUNDS = 30
REPLY = b'{"choices": [{"message": {"content": "cat"}, "finish_reason": "stop"}]}'


class SlowHandler(BaseHTTPRequestHandler):
    """Does not parse the request: the server shares our cores, and a real one would not."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.2)
        self.send_response(200)
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    server = MockServer()
    server.RequestHandlerClass = SlowHandler
    process = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()

    prepared_at, prepare = [], HostedModel._prepare

    def noting_the_time(*arguments):
        prepared = prepare(*arguments)
        prepared_at.append(time.perf_counter())
        return prepared

    HostedModel._prepare = noting_the_time
    image = load_sample_image("china.jpg")
    contenders = {
        "single": vse.Assessor(method="avg-prob", **server.options),
        "question": vse.Assessor(**server.options),
    }
    times = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, assessor in contenders.items():
            started = time.perf_counter()
            assessor.ask(image, "What is it?")
            times[name].append((prepared_at[-1] - started, time.perf_counter() - prepared_at[-1]))
    process.terminate()
    single, question = (np.array(times[name][1:]) for name in contenders)
    results = {
        "rounds": ROUNDS,
        "single_request_seconds": median_with_interval(single[:, 1]),
        "question_seconds": median_with_interval(question[:, 1]),
        "preparing_views_seconds": median_with_interval(question[:, 0]),
        "ratio": median_with_interval(question[:, 1] / single[:, 1]),
    }
    save(RESULTS, "hosted_latency", results)


if __name__ == "__main__":
    main()
