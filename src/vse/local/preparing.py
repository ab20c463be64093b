"""Make the next prompts, with their views, on other threads while the model works on the present ones."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import torch

from vse.local.prompts import Prompt, PromptBuilder
from vse.models.contract import Request

MOST_THREADS = 8


def spare_threads(device: Any) -> int:
    """Those that the model does not keep busy. On a CPU, taking one of its own would stall all the others."""
    busy = torch.get_num_threads() if device.type == "cpu" else 1
    return max(0, min(MOST_THREADS, (os.cpu_count() or 1) - busy))


class Preparer:
    def __init__(self, builder: PromptBuilder, threads: int) -> None:
        self._builder = builder
        self._threads = ThreadPoolExecutor(threads, "vse-prompts") if threads else None
        self._of_thread = threading.local()

    def prompts(self, requests: Iterable[Request], ahead: int) -> Iterator[Callable[[], Prompt]]:
        """For each request, a function that returns its prompt or raises what the processor raised."""
        if self._threads is None:
            yield from (partial(self._builder.build, request) for request in requests)
            return
        started: deque[Future[Prompt]] = deque()
        try:
            for request in requests:
                started.append(self._threads.submit(self._build, request))
                if len(started) > ahead:
                    yield started.popleft().result
            while started:
                yield started.popleft().result
        finally:
            for each in started:
                each.cancel()

    def _build(self, request: Request) -> Prompt:
        if not hasattr(self._of_thread, "builder"):
            self._of_thread.builder = self._builder.copy()
        prompt: Prompt = self._of_thread.builder.build(request)
        return prompt
