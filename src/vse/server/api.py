"""The routes that programs call."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from vse.core.limits import MAX_SAMPLES
from vse.core.records import Assessment
from vse.pipeline.case import Case
from vse.pipeline.given import given_case, plan_for_answer
from vse.pipeline.plan import Plan
from vse.pipeline.plans import Plans
from vse.server.chat_reply import chat_reply
from vse.server.chat_request import Body, ChatRequest
from vse.server.conversation import Conversation, Turn
from vse.server.errors import CLIENT_GONE
from vse.server.gallery import ShownSample, gallery
from vse.server.worker import Job, Worker


class ScoreRequest(Body):
    model_config = ConfigDict(extra="forbid")

    question: str
    samples: Annotated[list[Any], Field(max_length=MAX_SAMPLES)]
    """Texts; objects with text and optionally logprobs and entropies; or JSON answers, to score by field."""
    answer: Any = None
    """The answer under test, in the same form."""


class AskForm(Body):
    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile]
    """An image file. Repeat the field for more."""
    question: str
    gallery: bool = False
    """Add each sample with its view."""
    claims: bool = False
    """Let the model answer at length, and check each claim."""


class CheckForm(Body):
    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile]
    """An image file. Repeat the field for more."""
    question: str
    """What was asked about it."""
    answer: str
    """The answer to check. A JSON object is checked field by field."""
    claims: bool = False
    """The answer is long text: check each claim."""


class AskReply(Assessment):
    gallery: list[ShownSample] | None = None


def api_routes(plans: Plans, chat_plan: Plan, worker: Worker) -> APIRouter:
    router, plan = APIRouter(), plans.first
    model = {"id": plan.settings.model, "object": "model", "created": int(time.time()), "owned_by": "vse"}

    def chat_job(body: ChatRequest) -> Job:
        asking = plans.for_asking  # Refuses the request if the server's options suit only given answers.
        notices = body.check_other_fields()
        conversation = body.conversation(under_policy=asking.policy is not None)

        def reply(case: Case, result: Assessment) -> Response:
            result.warnings += notices
            return chat_reply(body, plan.settings.model, case, result)

        return Job(chat_plan.varied(**body.settings(asking.settings.schema)), conversation.open, reply)

    def check_job(turn: Turn, form: CheckForm) -> Job:
        conversation = Conversation([turn])
        checking = plan_for_answer(_by_claim(plans.for_checking, form.claims), form.answer)
        return Job(checking, lambda: replace(conversation.open(), given_answer=form.answer), _as_json)

    @router.post("/v1/chat/completions")
    async def chat_completions(request: Request, body: ChatRequest) -> Response:
        """An ordinary chat completion with one more field, uncertainty, which holds an Assessment."""
        return await _reply_unless_gone(request, worker, await run_in_threadpool(chat_job, body))

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        """The one model that answers."""
        return {"object": "list", "data": [model]}

    @router.post("/ask", response_model=AskReply)
    async def ask(request: Request, form: Annotated[AskForm, Form(media_type="multipart/form-data")]) -> Response:
        """Ask about an uploaded image, as vse ask does."""
        turn = Turn("user", [*[await each.read() for each in form.image], form.question])
        conversation = await run_in_threadpool(Conversation, [turn])
        asking = _by_claim(plans.for_asking, form.claims)

        def reply(case: Case, result: Assessment) -> Response:
            shown = (
                {"gallery": [each.model_dump() for each in gallery(asking.settings, asking.methods, case, result)]}
                if form.gallery
                else {}
            )
            return JSONResponse(result.model_dump(mode="json") | shown)

        return await _reply_unless_gone(request, worker, Job(asking, conversation.open, reply))

    @router.post("/check", response_model=Assessment)
    async def check(request: Request, form: Annotated[CheckForm, Form(media_type="multipart/form-data")]) -> Response:
        """Check an answer from anywhere against an uploaded image, as vse check does."""
        turn = Turn("user", [*[await each.read() for each in form.image], form.question])
        return await _reply_unless_gone(request, worker, await run_in_threadpool(check_job, turn, form))

    @router.post("/score", response_model=Assessment)
    async def score(request: Request, body: ScoreRequest) -> Response:
        """Score answers that you already have, as vse score does."""
        case = await run_in_threadpool(given_case, body.question, body.samples, body.answer, plan.settings)
        job = Job(plans.for_samples, lambda: case, _as_json, given=True)
        return await _reply_unless_gone(request, worker, job)

    return router


def _by_claim(plan: Plan, is_wanted: bool) -> Plan:
    """The server's other methods are for its own format."""
    return plan.varied(claims=True, methods=[]) if is_wanted and "claims" not in plan.settings.format_options else plan


def _as_json(_: Case, result: Assessment) -> Response:
    return JSONResponse(result.model_dump(mode="json"))


async def _reply_unless_gone(request: Request, worker: Worker, job: Job) -> Response:
    worker.submit(job)
    # The body has been read, so the only message left to receive is that of a disconnection.
    outcome, gone = asyncio.wrap_future(job.outcome), asyncio.ensure_future(request.receive())
    try:
        either: list[asyncio.Future[Any]] = [outcome, gone]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return outcome.result() if outcome.done() else Response(status_code=CLIENT_GONE)
    finally:
        gone.cancel()
        if outcome.cancel():
            worker.drop(job)
