"""Both ends of what the server and its scoring process say to each other."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from vse.config.settings import Settings
from vse.models.pool import ModelPool
from vse.pipeline.driver import Driver
from vse.pipeline.plan import Plan, make_plan
from vse.policy.policy import Policy
from vse.records.errors import InputError, VseError
from vse.records.results import Assessment
from vse.runs.recording import Entry
from vse.server.chat_jobs import ChatJobs
from vse.server.dialects import DIALECTS
from vse.server.exchange import Exchange
from vse.server.judge import Judge
from vse.server.scoring_process import Message, ScoringProcess, messages_in
from vse.server.worker import Keep, Worker

NICENESS = 5


class RemoteJudge:
    """The server's end."""

    def __init__(self, process: ScoringProcess, plan: Plan, keep: Keep | None) -> None:
        self._process, self._keep = process, keep
        policy = plan.policy and plan.policy.model_dump(mode="json")
        setup = {"settings": plan.settings.model_dump(mode="json"), "policy": policy, "records": keep is not None}
        process.set_up(Message(setup), self._record)

    def result_of(self, exchange: Exchange) -> Assessment:
        """Blocks. Raises `VseError` if the process dies."""
        head = {"path": exchange.dialect.path, "is_stream": exchange.is_stream}
        reply = self._process.ask(Message(head, [exchange.asked, bytes(exchange.replied)]))
        return Assessment.model_validate_json(reply.contents[0])

    def _record(self, notice: Message) -> None:
        entry, *images = notice.contents
        assert self._keep is not None
        self._keep(lambda: Entry.model_validate_json(entry), images)


def score_for_the_server(load_plugins: Callable[[], None]) -> NoReturn:
    """The scoring process's end. It leaves as soon as the server has gone."""
    replies, lock = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), threading.Lock()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A plug-in may print.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A service manager sends it to every process.
    logging.getLogger("vse").addHandler(logging.StreamHandler())
    if hasattr(os, "nice"):
        os.nice(NICENESS)

    def send(message: Message) -> None:
        with lock:
            message.write_to(replies)

    def score(judge: Judge, asked: Message) -> None:
        exchange = Exchange(DIALECTS[asked.head["path"]], asked.contents[0], is_stream=asked.head["is_stream"])
        exchange.keep(asked.contents[1])
        result = judge.result_of(partial(exchange.job, judge.jobs))
        send(Message({"number": asked.head["number"]}, [result.model_dump_json(exclude_computed_fields=True).encode()]))

    messages = messages_in(sys.stdin.buffer)
    for setup in messages:
        try:
            load_plugins()
            judge = _judge_for(setup, send)
        except VseError as error:
            send(
                Message(
                    {"number": setup.head["number"], "error": str(error), "is_input": isinstance(error, InputError)}
                )
            )
            break
        send(Message({"number": setup.head["number"]}))
        for asked in messages:  # The server limits how many are in hand.
            threading.Thread(target=score, args=(judge, asked), daemon=True).start()
    os._exit(0)  # A thread inside a model cannot be interrupted.


def _judge_for(setup: Message, send: Callable[[Message], None]) -> Judge:
    policy = setup.head["policy"] and Policy.model_validate(setup.head["policy"])
    plan, pool = make_plan(Settings.model_validate(setup.head["settings"]), {}, policy), ModelPool()
    Driver(plan, pool).load(replace(plan.whole, scores=plan.settings.distance_model is not None))

    def keep(make_entry: Callable[[], Entry], images: Sequence[bytes]) -> None:
        send(Message({}, [make_entry().model_dump_json(exclude_computed_fields=True).encode(), *images]))

    return Judge(ChatJobs(plan), Worker(pool, keep if setup.head["records"] else None, threads=1, hosted=False))
