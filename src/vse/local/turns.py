"""Let many threads use one model. Whichever gets its turn takes along the requests of those that wait."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from vse.models.contract import Reply, Request
from vse.records.errors import InputError
from vse.system.tasks import SECONDS_BETWEEN_CHECKS, Cancelled, cancelled_when, current_cancellation, raise_if_cancelled

Answer = Callable[[Sequence[Request]], list[Reply]]


@dataclass(eq=False)
class _Caller:
    requests: Sequence[Request]
    is_cancelled: Callable[[], bool] = field(default_factory=current_cancellation)
    replies: list[Reply] | None = None
    goes_alone: bool = False


class SharedTurns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[_Caller] = deque()
        self._is_busy = False

    def take(self, requests: Sequence[Request], answer: Answer, batch_size: int) -> list[Reply]:
        me = _Caller(requests)
        with self._changed:
            self._waiting.append(me)
        try:
            while group := self._await_turn(me, batch_size):
                self._serve(group, answer)
        finally:
            with self._changed:
                self._waiting.remove(me)
                self._changed.notify_all()
        assert me.replies is not None
        return me.replies

    def _await_turn(self, me: _Caller, batch_size: int) -> list[_Caller]:
        """The callers to serve, this one first. Empty once it has its replies."""
        with self._changed:
            while me.replies is None:
                raise_if_cancelled()
                unserved = [each for each in self._waiting if each.replies is None]
                if not self._is_busy and unserved[0] is me:
                    self._is_busy = True
                    return _first_batch(unserved, batch_size)
                self._changed.wait(SECONDS_BETWEEN_CHECKS)
        return []

    def _serve(self, group: list[_Caller], answer: Answer) -> None:
        try:
            with cancelled_when(lambda: all(member.is_cancelled() for member in group)):
                replies = iter(answer([request for member in group for request in member.requests]))
            for member in group:
                member.replies = list(islice(replies, len(member.requests)))
        except (InputError, Cancelled):
            if len(group) == 1:
                raise
            for member in group:  # So that the error goes to the one whose request it is about.
                member.goes_alone = True
        finally:
            with self._changed:
                self._is_busy = False
                self._changed.notify_all()


def _first_batch(callers: list[_Caller], batch_size: int) -> list[_Caller]:
    group, size = callers[:1], len(callers[0].requests)
    for caller in callers[1:]:
        if size >= batch_size or caller.goes_alone or group[0].goes_alone:
            break
        group.append(caller)
        size += len(caller.requests)
    return group
