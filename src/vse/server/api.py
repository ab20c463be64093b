"""The routes of our own, which do what vse ask, vse check and vse score do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import JSONResponse
from pydantic import ConfigDict, Field

from vse.pipeline.case import Case
from vse.pipeline.given import format_of_answer, given_case, named_others, question_or_any
from vse.pipeline.plan import Plan, Plans
from vse.records.limits import MAX_SAMPLES
from vse.records.results import Assessment
from vse.runs.chat_context import ChatContext
from vse.runs.recording import Original
from vse.server.body import Body
from vse.server.conversation import Conversation, Turn
from vse.server.gallery import ShownPage, ShownSample, gallery, shown_pages
from vse.server.outcome import score_headers
from vse.server.reports import Report, Reports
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


class UploadForm(Body):
    """What every upload takes."""

    model_config = ConfigDict(extra="forbid")

    image: list[UploadFile]
    """An image or a PDF. Repeat the field for more."""
    gallery: bool = False
    """Add each sample with its view, and a copy of each page."""
    claims: bool = False
    """The answer is long text: check each claim."""


class AskForm(UploadForm):
    """A question about an image."""

    question: str
    """The question about it."""


class CheckForm(UploadForm):
    """An answer to check against an image."""

    answer: str
    """The answer to check. JSON is checked field by field."""
    question: str | None = None
    """What was asked. JSON needs no question."""
    others: list[str] = []
    """Another system's answer, as a witness. Repeat the field for more."""


class AskReply(Assessment):
    """An Assessment, with pictures if they were asked for."""

    gallery: list[ShownSample] | None = None
    """If it was asked for: each sample with its view."""
    pages: list[ShownPage] | None = None
    """With the gallery: a copy of each image or page."""
    view: dict[str, Any] | None = None
    """With the gallery: the verdict and the units as HTML, for the server's own page."""


def api_routes(plans: Plans, worker: Worker, reports: Reports) -> APIRouter:
    router = APIRouter()

    def ask_job(images: list[bytes], form: AskForm) -> Job:
        return _job_about(images, form.question, _by_claim(plans.for_asking, form.claims))

    def check_job(images: list[bytes], form: CheckForm) -> Job:
        others = named_others(form.others)
        plan = _by_claim(plans.for_checking_like({}, list(others)), form.claims)
        if own_format := format_of_answer(form.answer, plan.settings):
            plan = plans.for_checking_like(own_format, list(others))
        job = _job_about(images, question_or_any(form.question, plan), plan)
        return replace(job, open=lambda: replace(job.open(), given_answer=form.answer, others=others))

    def score_job(body: ScoreRequest) -> Job:
        case = given_case(body.question, body.samples, body.answer, plans.first.settings)
        return Job(plans.for_scoring(case), lambda: case, gather=None)

    async def reply(request: Request, make_job: Callable[[], Job], *, with_gallery: bool = False) -> Response:
        def work(report: Report) -> Response:
            with worker.assessed(job := make_job()) as (case, result):
                report.finish(result)
                return _as_json(job.plan, with_gallery, case, result)

        return await worker.reply(request, reports.start(request.scope["path"].strip("/"), request.headers), work)

    @router.post("/ask", response_model=AskReply)
    async def ask(request: Request, form: Annotated[AskForm, Form(media_type="multipart/form-data")]) -> Response:
        """Ask about an uploaded image or PDF, as vse ask does."""
        return await reply(request, partial(ask_job, await _images_of(form), form), with_gallery=form.gallery)

    @router.post("/check", response_model=AskReply)
    async def check(request: Request, form: Annotated[CheckForm, Form(media_type="multipart/form-data")]) -> Response:
        """Check an answer from anywhere against an uploaded image or PDF, as vse check does."""
        return await reply(request, partial(check_job, await _images_of(form), form), with_gallery=form.gallery)

    @router.post("/score", response_model=Assessment)
    async def score(request: Request, body: ScoreRequest) -> Response:
        """Score answers that you already have, as vse score does."""
        return await reply(request, partial(score_job, body))

    return router


async def _images_of(form: UploadForm) -> list[bytes]:
    return [await upload.read() for upload in form.image]


def _job_about(images: list[bytes], question: str, plan: Plan) -> Job:
    conversation = Conversation([Turn("user", [*images, question])], question)
    context = ChatContext.split_from(plan.settings.instruction)[1]
    return Job(plan, conversation.open, conversation.pixels, original=Original(plan.settings, images, context))


def _by_claim(plan: Plan, is_wanted: bool) -> Plan:
    """The server's other methods are for its own format."""
    return plan.varied(claims=True, methods=[]) if is_wanted and "claims" not in plan.settings.format_options else plan


def _as_json(plan: Plan, with_gallery: bool, case: Case, result: Assessment) -> Response:
    if with_gallery:
        samples = gallery(plan.settings, plan.methods, case, result)
        view = for_scripts(result.answer, result.verdict, result.reasons, result.parts.values())
        result = AskReply(**dict(result), gallery=samples, pages=shown_pages(case), view=view)
    return JSONResponse(result.model_dump(mode="json"), headers=score_headers(result))
