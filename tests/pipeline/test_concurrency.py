import asyncio
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import vse
from tests.server.serving import until
from tests.support import tiny
from tests.support.server import DRIP, prompt_in
from vse.local.model import LocalModel

QUESTIONS = [f"q{number}" for number in range(6)]
QUICK = {"views": 2, "distance": "exact", "method": "vse", "instruction": ""}


class Overlap:
    """Echoes each prompt, once `wanted` calls are in it together. It notes how many ever were."""

    def __init__(self, wanted):
        self._together, self._inside, self.most = threading.Barrier(wanted, timeout=60), [], 0

    def __call__(self, prompt):
        self._inside.append(prompt)
        self.most = max(self.most, len(self._inside))
        self._together.wait()
        time.sleep(0.002)
        self._inside.pop()
        return prompt


def gathered(assessor, photo):
    async def ask_all():
        return await asyncio.gather(*(assessor.ask_async(photo, each) for each in QUESTIONS))

    with ThreadPoolExecutor(1) as thread:  # A browser test may have left a loop running in the main one.
        return thread.submit(asyncio.run, ask_all()).result()


def in_threads(photo, **options):
    with ThreadPoolExecutor(len(QUESTIONS)) as threads:
        return list(threads.map(lambda question: vse.ask(photo, question, **options), QUESTIONS))


@pytest.mark.parametrize("by_tasks", [True, False])
def test_calls_overlap_under_one_limit_and_each_gets_its_own_result(server, photo, by_tasks):
    overlap, options = (
        Overlap(6),
        server.vse_options | QUICK | {"concurrency": 6},
    )  # One question makes only three calls.
    server.respond = lambda body: overlap(prompt_in(body))
    results = gathered(vse.Assessor(**options), photo) if by_tasks else in_threads(photo, **options)
    assert ([each.samples for each in results], overlap.most) == ([[each] * 2 for each in QUESTIONS], 6)


@pytest.mark.parametrize("concurrency", [None, 6])
def test_a_plain_function_overlaps_only_when_concurrency_is_given(photo, concurrency):
    overlap = Overlap(concurrency or 1)
    results = in_threads(photo, model=lambda _, prompt, __: overlap(prompt), concurrency=concurrency, **QUICK)
    assert ([each.answer for each in results], overlap.most) == (QUESTIONS, concurrency or 1)


def test_an_async_function_runs_on_its_callers_loop_and_ask_works_inside_one(photo):
    loops = set()

    async def model(image, prompt, temperature):
        loops.add(asyncio.get_running_loop())
        return {"text": "cat", "logprobs": [math.log(0.5)]}

    async def notebook():
        assessor = vse.Assessor(model, methods="max-prob", **QUICK)
        results = [await assessor.ask_async(photo, "What?"), await assessor.check_async(photo, "What?", "dog")]
        assert loops == {asyncio.get_running_loop()}
        return [*results, assessor.ask(photo, "What?")]

    asked, checked, blocking = ThreadPoolExecutor(1).submit(asyncio.run, notebook()).result()
    assert asked.scores == blocking.scores == pytest.approx({"vse": 0, "max-prob": math.log(2)}, abs=1e-5)
    assert checked.answer_support == 0


def test_cancelling_a_task_stops_its_requests(server, photo):
    server.respond = lambda _: DRIP
    assessor = vse.Assessor(concurrency=2, **server.vse_options)

    async def cancel():
        task = asyncio.create_task(assessor.ask_async(photo, "What?"))
        await asyncio.to_thread(until, lambda: len(server.bodies) == 2)
        task.cancel()
        await asyncio.to_thread(until, lambda: len(server.hung_up) == 2)

    ThreadPoolExecutor(1).submit(asyncio.run, cancel()).result()
    server.respond = lambda _: "cat"
    assert assessor.ask(photo, "Next?").usage.requests == 11
    assert len(server.bodies) == 2 + 11


def test_tasks_share_batches_on_a_local_model_and_get_what_they_would_alone(tmp_path, photo, monkeypatch):
    assessor = vse.Assessor(tiny.save(tiny.idefics3, tmp_path), method="avg-prob", instruction="", max_tokens=4)
    alone, sizes, reply = [assessor.ask(photo, each) for each in QUESTIONS], [], LocalModel._reply

    def noting(model, requests):
        until(lambda: sizes or len(model._turns._waiting) == len(QUESTIONS))
        sizes.append(len(requests))
        return reply(model, requests)

    monkeypatch.setattr(LocalModel, "_reply", noting)
    together = gathered(assessor, photo)
    assert (sum(sizes), len(sizes) <= 2) == (len(QUESTIONS), True)
    assert [each.uncertainty for each in together] == pytest.approx([each.uncertainty for each in alone], abs=1e-3)


def test_a_result_shows_itself_with_its_picture_and_its_text_stays_text(photo):
    result = vse.ask(photo, "<b>What?", model=lambda *_: '{"<i>": "<script>"}', schema={}, **QUICK)
    html = result._repr_html_()
    assert all(each in html for each in ("data:image/jpeg", "&lt;b&gt;What?", "&lt;i&gt;", "&lt;script&gt;"))
    assert "<script>" not in html
    assert vse.Assessment.model_validate_json(result.model_dump_json()) == result
