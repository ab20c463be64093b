"""Between blocking code and event loops, in both directions."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Executor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

from vse.core.stopping import result_of, stopping_when

Result = TypeVar("Result")

_callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
_starting = threading.Lock()


async def in_thread(work: Callable[[], Result], threads: Executor) -> Result:
    """Await blocking work. Cancelling the task stops the work at its next check, and its requests at once."""
    loop, is_over = asyncio.get_running_loop(), threading.Event()

    def run() -> Result:
        _callers_loop.set(loop)
        with stopping_when(is_over.is_set):
            return work()

    try:
        return await loop.run_in_executor(threads, copy_context().run, run)
    finally:
        is_over.set()


async def all_or_none(coroutines: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Run them together. The first error cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in coroutines]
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
