"""Stop work that nobody waits for any more. A thread cannot be killed, so long loops ask whether to go on."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")
SECONDS_BETWEEN_CHECKS = 0.05

_is_unwanted: ContextVar[Callable[[], bool]] = ContextVar("is_unwanted", default=lambda: False)


class Stopped(BaseException):
    """Like a cancellation it is no `Exception`, so that nothing takes it for a failed sample."""


@contextmanager
def stopping_when(is_unwanted: Callable[[], bool]) -> Iterator[None]:
    token = _is_unwanted.set(is_unwanted)
    try:
        yield
    finally:
        _is_unwanted.reset(token)


def present_condition() -> Callable[[], bool]:
    """For another thread that works on this one's behalf."""
    return _is_unwanted.get()


def stop_if_unwanted() -> None:
    if _is_unwanted.get()():
        raise Stopped


def until_unwanted(steps: Iterable[Result]) -> Iterator[Result]:
    for step in steps:
        stop_if_unwanted()
        yield step


def result_of(future: Future[Result]) -> Result:
    """Wait for it. It is cancelled if the wait ends in any other way, Ctrl-C included."""
    try:
        while not wait([future], SECONDS_BETWEEN_CHECKS).done:
            stop_if_unwanted()
        return future.result()
    finally:
        future.cancel()


@contextmanager
def holding(lock: Any) -> Iterator[None]:
    """A lock or a semaphore."""
    while not lock.acquire(timeout=SECONDS_BETWEEN_CHECKS):
        stop_if_unwanted()
    try:
        stop_if_unwanted()
        yield
    finally:
        lock.release()
