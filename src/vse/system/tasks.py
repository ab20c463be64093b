"""Cancel work that nobody waits for, and pass work between blocking code and event loops."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

Result = TypeVar("Result")
SECONDS_BETWEEN_CHECKS = 0.05

_is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)


class Cancelled(BaseException):
    """Like a cancellation it is no `Exception`, so that nothing takes it for a failed sample."""


@contextmanager
def cancelled_when(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    token = _is_cancelled.set(is_cancelled)
    try:
        yield
    finally:
        _is_cancelled.reset(token)


def current_cancellation() -> Callable[[], bool]:
    """For another thread that works on this one's behalf."""
    return _is_cancelled.get()


def raise_if_cancelled() -> None:
    if _is_cancelled.get()():
        raise Cancelled


def until_cancelled(steps: Iterable[Result]) -> Iterator[Result]:
    for step in steps:
        raise_if_cancelled()
        yield step


def result_of(future: Future[Result]) -> Result:
    """Wait for it. It is cancelled if the wait ends in any other way, Ctrl-C included."""
    try:
        while not wait([future], SECONDS_BETWEEN_CHECKS).done:
            raise_if_cancelled()
        return future.result()
    finally:
        future.cancel()


@contextmanager
def holding(lock: Any) -> Iterator[None]:
    """A lock or a semaphore."""
    while not lock.acquire(timeout=SECONDS_BETWEEN_CHECKS):
        raise_if_cancelled()
    try:
        raise_if_cancelled()
        yield
    finally:
        lock.release()


_callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_starting = threading.Lock()


async def in_thread(work: Callable[[], Result], threads: Executor) -> Result:
    """Await blocking work. Cancelling the task stops the work at its next check, and its requests at once."""
    loop, is_over = asyncio.get_running_loop(), threading.Event()

    def run() -> Result:
        _callers_loop.set(loop)
        with cancelled_when(is_over.is_set):
            return work()

    try:
        return await loop.run_in_executor(threads, copy_context().run, run)
    finally:
        is_over.set()


async def all_or_none(coroutines: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Run them together. The first error cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in coroutines]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


def on_own_loop(coroutine: Coroutine[Any, Any, Result]) -> Result:
    """Block until it has run on the package's one loop. That works inside a notebook's running loop too."""
    return result_of(asyncio.run_coroutine_threadsafe(coroutine, _own_loop()))


def callers_loop() -> asyncio.AbstractEventLoop | None:
    """The loop that awaits this thread's work, if one does."""
    return _callers_loop.get()


async def on_loop(awaitable: Awaitable[Result], loop: asyncio.AbstractEventLoop | None) -> Result:
    """For what a user's async function returns, whose connections may belong to the user's own loop."""

    async def awaited() -> Result:
        return await awaitable

    return await (awaitable if loop is None else asyncio.wrap_future(asyncio.run_coroutine_threadsafe(awaited(), loop)))


def _own_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())  # A forked process has no thread but the one that forked.


@cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="vse-requests", daemon=True).start()
    return loop
