"""The routes that programs call."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Path, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import ConfigDict, Field

from vse.pipeline.case import Case
from vse.pipeline.given import format_of_answer, given_case
from vse.pipeline.plan import Plan, Plans
from vse.records.limits import MAX_SAMPLES
from vse.records.results import Assessment
from vse.server.body import Body
from vse.server.chat_reply import chat_reply
from vse.server.chat_request import ChatRequest
from vse.server.conversation import Conversation, Turn
from vse.server.gallery import ShownPage, ShownSample, gallery, shown_pages
from vse.server.outcome import Outcome
from vse.server.responses_reply import responses_reply
from vse.server.responses_request import ResponsesRequest
from vse.server.worker import Job, Worker
from vse.views.units import for_scripts


class ScoreRequest(Body):
    """Answers to score."""

    model_config = ConfigDict(extra="forbid")

    question: str
    """What was asked."""
    samples: Annotated[list[Any], Field(max_length=MAX_SAMPLES)]
    """Texts; objects with text and optionally logprobs and entropies; or JSON answers, to score by field."""
    answer: Any = None
    """The answer under test, in the same form."""


class AskForm(Body):
    """A question about an image."""

    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile]
    """An image or a PDF. Repeat the field for more."""
    question: str
    """The question about it."""
    gallery: bool = False
    """Add each sample with its view, and a copy of each page."""
    claims: bool = False
    """The answer is long text: check each claim."""


class CheckForm(AskForm):
    """An answer to check against an image."""

    answer: str
    """The answer to check. A JSON object is checked field by field."""


class AskReply(Assessment):
    """An Assessment, with pictures if they were asked for."""

    gallery: list[ShownSample] | None = None
    """If it was asked for: each sample with its view."""
    pages: list[ShownPage] | None = None
    """With the gallery: a copy of each image or page."""
    view: dict[str, Any] | None = None
    """With the gallery: the verdict and the units as HTML, for the server's own page."""


def api_routes(plans: Plans, chat_plan: Plan, worker: Worker, *, refuse_abstentions: bool = False) -> APIRouter:
    router, plan = APIRouter(), plans.first
    model = {"id": plan.settings.model, "object": "model", "created": int(time.time()), "owned_by": "vse"}

    def chat_job(body: ChatRequest, write: Callable[[ChatRequest, Outcome], Response]) -> Job:
        asking = plans.for_asking  # Refuses the request if the server's options suit only given answers.
        notices = body.check_other_fields()
        conversation = body.conversation(under_policy=asking.policy is not None)

        def reply(case: Case, result: Assessment) -> Response:
            result.warnings += notices
            return write(
                body, Outcome.of(case, result, plan.settings.model, body.forced, may_refuse=refuse_abstentions)
            )

        return Job(
            chat_plan.varied(**body.settings(asking.settings.flat()["schema"])),
            conversation.open,
            reply,
            conversation.pixels,
        )

    def ask_job(turn: Turn, form: AskForm) -> Job:
        conversation, asking = Conversation([turn]), _by_claim(plans.for_asking, form.claims)
        return Job(asking, conversation.open, partial(_as_json, asking, form.gallery), conversation.pixels)

    def check_job(turn: Turn, form: CheckForm) -> Job:
        conversation = Conversation([turn])
        checking = _by_claim(plans.for_checking, form.claims)
        if own_format := format_of_answer(form.answer, checking.settings):
            checking = plans.for_checking_like(own_format)
        reply = partial(_as_json, checking, form.gallery)
        return Job(checking, lambda: replace(conversation.open(), given_answer=form.answer), reply, conversation.pixels)

    def score_job(body: ScoreRequest) -> Job:
        case = given_case(body.question, body.samples, body.answer, plan.settings)
        scoring = plans.for_scoring(case)
        return Job(scoring, lambda: case, partial(_as_json, scoring, False), given=True)

    @router.post("/v1/chat/completions")
    async def chat_completions(request: Request, body: ChatRequest) -> Response:
        """An ordinary chat completion with one more field, uncertainty, which holds an Assessment."""
        return await worker.reply(request, lambda: chat_job(body, chat_reply))

    @router.post("/v1/responses")
    async def responses(request: Request, body: ResponsesRequest) -> Response:
        """An ordinary response with one more field, uncertainty, which holds an Assessment."""
        return await worker.reply(request, lambda: chat_job(body.as_chat(), responses_reply))

    @router.get("/v1/models")
    async def models() -> dict[str, Any]:
        """The one model that answers."""
        return {"object": "list", "data": [model]}

    @router.get("/v1/models/{id:path}")
    async def one_model(
        id: Annotated[str, Path(description="The model's name, as /v1/models lists it.")],
    ) -> dict[str, Any]:
        """That model, by its name."""
        if id != model["id"]:
            raise HTTPException(404, f"This server's one model is {model['id']!r}")
        return model

    @router.post("/ask", response_model=AskReply)
    async def ask(request: Request, form: Annotated[AskForm, Form(media_type="multipart/form-data")]) -> Response:
        """Ask about an uploaded image or PDF, as vse ask does."""
        return await worker.reply(request, partial(ask_job, await _turn_of(form), form))

    @router.post("/check", response_model=AskReply)
    async def check(request: Request, form: Annotated[CheckForm, Form(media_type="multipart/form-data")]) -> Response:
        """Check an answer from anywhere against an uploaded image or PDF, as vse check does."""
        return await worker.reply(request, partial(check_job, await _turn_of(form), form))

    @router.post("/score", response_model=Assessment)
    async def score(request: Request, body: ScoreRequest) -> Response:
        """Score answers that you already have, as vse score does."""
        return await worker.reply(request, partial(score_job, body))

    return router


async def _turn_of(form: AskForm) -> Turn:
    return Turn("user", [*[await each.read() for each in form.image], form.question])


def _by_claim(plan: Plan, is_wanted: bool) -> Plan:
    """The server's other methods are for its own format."""
    return plan.varied(claims=True, methods=[]) if is_wanted and "claims" not in plan.settings.format_options else plan


def _as_json(plan: Plan, with_gallery: bool, case: Case, result: Assessment) -> Response:
    if with_gallery:
        samples = gallery(plan.settings, plan.methods, case, result)
        view = for_scripts(result.answer, result.verdict, result.reasons, result.parts.values())
        result = AskReply(**dict(result), gallery=samples, pages=shown_pages(case), view=view)
    return JSONResponse(result.model_dump(mode="json"))
