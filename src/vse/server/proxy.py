"""Stand between an application and its hosted model. Requests and replies pass as written, with our result added."""

import json
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, nullcontext
from functools import partial

from fastapi import Request, Response

from vse.records.errors import InputError
from vse.records.results import Assessment
from vse.server.chat_jobs import ANY_MODEL
from vse.server.dialects import RESULT_KEY, Dialect, ResultMarker
from vse.server.errors import NOT_AN_OBJECT
from vse.server.events import STREAM_TYPE, Event, EventSplitter, Json, events_in, object_in
from vse.server.exchange import Exchange
from vse.server.gate import Places
from vse.server.judge import Judge
from vse.server.mode import NOT_SAMPLED, Mode
from vse.server.outcome import Outcome, score_headers
from vse.server.relay import Relay, Writer
from vse.server.reports import CHAT, Report, Reports
from vse.server.screening import Screened
from vse.server.upstream import Upstream, UpstreamReply
from vse.system.tasks import in_thread

UNCHECKED = {"X-VSE-Verdict": "unchecked"}
ScoreLater = Callable[[Exchange, Report], None]


class Proxy:
    def __init__(
        self,
        upstream: Upstream,
        judge: Judge,
        mode: Mode,
        places: Places,
        reports: Reports,
        score_later: ScoreLater | None,
    ) -> None:
        """`score_later` is given under --shadow."""
        self._upstream, self._judge, self._places, self._reports = upstream, judge, places, reports
        self._mode, self._score_later, self._model = mode, score_later, judge.jobs.plan.settings.model
        self._screeners = ThreadPoolExecutor(2 * (os.cpu_count() or 1), "vse-screening")

    async def chat(self, request: Request, dialect: Dialect) -> Response:
        screened = await self._screened(request)
        options, model = screened.body.get("stream_options"), screened.body.get("model")
        exchange = Exchange(
            dialect,
            await request.body(),
            screened.has_images,
            screened.obstacle or (None if self._mode.picks() else NOT_SAMPLED),
            streams_usage=isinstance(options, dict) and bool(options.get("include_usage")),
        )
        report = self._reports.start(CHAT, request.headers, model)
        return Relay(partial(self._exchange, request, exchange, report, names_no_model=model in ANY_MODEL))

    async def pass_on(self, request: Request, path: str) -> Response:
        """For a route whose replies are never scored, such as that of embeddings."""
        await self._screened(request)

        async def write(writer: Writer) -> None:
            async with self._upstream.reply_to(request, path, await request.body()) as reply:
                if not reply.is_success:
                    await writer.whole(reply.status, reply.headers, {}, await reply.whole())
                    return
                await writer.start(reply.status, reply.headers, {})
                async for piece in reply.pieces():
                    await writer.write(piece)

        return Relay(write)

    async def listed_models(self, request: Request) -> Json | None:
        """The service's own list, if it gives one."""
        async with self._upstream.reply_to(request, "models", None) as reply:
            listing = object_in(await reply.whole()) if reply.is_success else None
        return listing if listing and isinstance(listing.get("data"), list) else None

    async def _screened(self, request: Request) -> Screened:
        if "json" not in request.headers.get("content-type", "json").lower():
            raise InputError(NOT_AN_OBJECT)
        screened = Screened(await request.body())
        if screened.attachments:
            await in_thread(screened.check, self._screeners)
        return screened

    async def _exchange(
        self, request: Request, exchange: Exchange, report: Report, writer: Writer, *, names_no_model: bool
    ) -> None:
        waits_for_score = exchange.obstacle is None and not self._mode.is_shadow
        with report.noting_errors(), self._places.taken() if waits_for_score else nullcontext():
            async with self._reply_to(request, exchange, names_no_model=names_no_model) as reply:
                exchange.is_stream = reply.content_type.startswith(STREAM_TYPE)
                may_withhold = self._mode.refuses and exchange.has_images
                if not reply.is_success:
                    report.fail(str(reply.status))
                    await writer.whole(reply.status, reply.headers, {}, await reply.whole())
                elif self._mode.is_shadow:
                    await self._pass_then_score(exchange, reply, report, writer)
                elif exchange.is_stream and not may_withhold and (self._mode.streams_early or not waits_for_score):
                    await self._stream_while_scoring(exchange, reply, report, writer)
                else:
                    await self._score_then_pass(exchange, reply, report, writer)

    @asynccontextmanager
    async def _reply_to(
        self, request: Request, exchange: Exchange, *, names_no_model: bool
    ) -> AsyncIterator[UpstreamReply]:
        """A request for "any" model gets the server's own, if the service insists on a name that it knows."""
        async with self._upstream.reply_to(request, exchange.dialect.path, exchange.asked) as reply:
            if not (names_no_model and reply.status in (400, 404, 422) and b"model" in (await reply.whole()).lower()):
                yield reply
                return
        named = json.dumps(json.loads(exchange.asked) | {"model": self._model}).encode()
        async with self._upstream.reply_to(request, exchange.dialect.path, named) as reply:
            yield reply

    async def _pass_then_score(self, exchange: Exchange, reply: UpstreamReply, report: Report, writer: Writer) -> None:
        await writer.start(reply.status, reply.headers, UNCHECKED)
        try:
            async for piece in reply.pieces():
                exchange.keep(piece)
                await writer.write(piece)
        finally:  # A client may hang up as soon as it has read a stream's last event.
            report.note_reply(lambda: exchange.reply)
            if exchange.obstacle is not None:
                report.finish(self._judge.unchecked(exchange.obstacle, is_about_an_image=False))
            else:
                assert self._score_later is not None
                self._score_later(exchange, report)

    async def _score_then_pass(self, exchange: Exchange, reply: UpstreamReply, report: Report, writer: Writer) -> None:
        exchange.keep(content := await reply.whole())
        result = await self._result_of(exchange, report)
        headers, added = reply.headers, result.model_dump(mode="json")
        if self._mode.refuses and result.abstain and exchange.reply.has_content:
            refusal = exchange.dialect.write(self._withheld(exchange, result))
            headers = [pair for pair in headers if pair[0] != b"content-type"]
            headers.append((b"content-type", refusal.headers["content-type"].encode()))
            content = bytes(refusal.body)
        elif exchange.is_stream:
            content = ResultMarker(exchange.dialect, added).marked(events_in(content))
        elif (payload := object_in(content)) is not None:
            content = json.dumps(payload | {RESULT_KEY: added}).encode()
        await writer.whole(reply.status, headers, score_headers(result), content)

    async def _stream_while_scoring(
        self, exchange: Exchange, reply: UpstreamReply, report: Report, writer: Writer
    ) -> None:
        """The text goes out as it comes. If it is to be scored, the stream's last events wait for the result."""
        if exchange.obstacle is not None:
            result = self._judge.unchecked(exchange.obstacle, is_about_an_image=exchange.has_images)
            marker = ResultMarker(exchange.dialect, result.model_dump(mode="json"))
            await writer.start(reply.status, reply.headers, score_headers(result))
            try:
                async for events in _events_of(reply, exchange):
                    await writer.write(marker.marked(events))
            finally:
                report.note_reply(lambda: exchange.reply)
                report.finish(result)
            return
        held: list[Event] = []
        await writer.start(reply.status, reply.headers, {})
        async for events in _events_of(reply, exchange):
            for event in events:
                if held or exchange.dialect.is_ending(event):
                    held.append(event)
                else:
                    await writer.write(event.raw)
        added = (await self._result_of(exchange, report)).model_dump(mode="json")
        await writer.write(ResultMarker(exchange.dialect, added, has_opened=True).marked(held))

    async def _result_of(self, exchange: Exchange, report: Report) -> Assessment:
        report.note_reply(lambda: exchange.reply)
        if exchange.obstacle is not None:
            result = self._judge.unchecked(exchange.obstacle, is_about_an_image=exchange.has_images)
        else:
            result = await self._judge.worker.run(
                lambda: self._judge.result_of(partial(exchange.job, self._judge.jobs))
            )
        if result.answer is None:
            result.answer = exchange.reply.as_sample(exchange.reply.text).text or None
        report.finish(result)
        return result

    def _withheld(self, exchange: Exchange, result: Assessment) -> Outcome:
        """A reply made afresh, since token probabilities and reasoning would give the answer away too."""
        reply = exchange.reply
        return Outcome(
            result,
            reply.model or self._model,
            reply.usage,
            is_stream=exchange.is_stream,
            streams_usage=exchange.streams_usage,
            is_withheld=True,
            id=reply.id,
        )


async def _events_of(reply: UpstreamReply, exchange: Exchange) -> AsyncIterator[list[Event]]:
    splitter = EventSplitter()
    async for piece in reply.pieces(limited=True):
        exchange.keep(piece)
        yield splitter.feed(piece)
    yield splitter.rest()
