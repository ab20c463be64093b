"""Keep Python's cycle collector out of work that builds many small objects and frees few."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Each collection walks all that was built so far, which would make a long document cost more for each row.

    Only the thread that paused it resumes it, so overlapping threads cannot keep it off for good.
    """
    was_on = gc.isenabled()
    if was_on:
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
