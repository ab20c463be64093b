"""Against a loopback mock that takes 200 ms a call: awaited questions, and a server beside a hung request."""

import asyncio
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

import vse
from benchmarks.common import median_with_interval, save
from benchmarks.speed import RESULTS
from tests.server.service import is_ours
from tests.server.serving import Served, in_process
from tests.support.server import DRIP, MockServer, prompt_in

SECONDS_A_CALL, CONCURRENCY, QUESTIONS, ROUNDS = 0.2, 16, 32, 5
CLIENTS, QUESTIONS_A_CLIENT = 2, 8
IMAGE = Image.new("RGB", (128, 128), "grey")


def run_mock(mock: MockServer) -> None:
    def respond(body: dict) -> object:
        mock.bodies.clear()
        if prompt_in(body) == "hang" and not is_ours(body):
            return DRIP
        time.sleep(SECONDS_A_CALL)
        return prompt_in(body)

    mock.respond = respond
    mock.serve_forever()


async def share_of_the_limit(assessor: vse.Assessor) -> float:
    questions, started = [f"question {number}" for number in range(QUESTIONS)], time.perf_counter()
    results = await asyncio.gather(*(assessor.ask_async(IMAGE, each) for each in questions))
    seconds = time.perf_counter() - started
    assert [{each.answer, *each.samples} for each in results] == [{each} for each in questions]
    return sum(each.usage.requests for each in results) * SECONDS_A_CALL / CONCURRENCY / seconds


def questions_a_second(served: Served) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(served.chat, ["other"] * CLIENTS * QUESTIONS_A_CLIENT))
    return CLIENTS * QUESTIONS_A_CLIENT / (time.perf_counter() - started)


def rate_beside_a_hung_request(served: Served) -> float:
    usual = questions_a_second(served)
    with served.start_chat("hang"):
        time.sleep(3 * SECONDS_A_CALL)
        rate = questions_a_second(served)
        assert served.metric("vse_requests_waiting") == 1
    return rate / usual


def main() -> None:
    mock = MockServer()
    multiprocessing.get_context("fork").Process(target=run_mock, args=(mock,), daemon=True).start()
    assessor = vse.Assessor(concurrency=CONCURRENCY, instruction="", **mock.options)
    assessor.ask(IMAGE, "warm")
    shares = [asyncio.run(share_of_the_limit(assessor)) for _ in range(ROUNDS)]
    with in_process(*mock.flags) as (served, _):
        served.chat("warm")
        rates = [rate_beside_a_hung_request(served) for _ in range(ROUNDS)]
    results = {"share_of_the_limit": median_with_interval(shares), "beside_a_hung_request": median_with_interval(rates)}
    save(RESULTS, "concurrent_calls", {"rounds": ROUNDS, **results})


if __name__ == "__main__":
    main()
