"""The routes that OpenAI's clients call."""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Request, Response

from vse.pipeline.plan import Plans
from vse.server.chat_request import ChatRequest
from vse.server.descriptions import taking
from vse.server.dialects import ChatCompletions, Dialect, Responses
from vse.server.local_chat import LocalChat
from vse.server.proxy import Proxy
from vse.server.reports import CHAT, Report, Reports
from vse.server.responses_request import ResponsesRequest

UNSCORED_PATHS = ("embeddings", "completions", "moderations")
"""They pass too. Routes to files or fine-tuning do not, since callers would use them with the server's key."""
PASSING_PATHS = [f"/v1/{path}" for path in (ChatCompletions.path, Responses.path, *UNSCORED_PATHS)]


def hosted_routes(proxy: Proxy, model: str) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/chat/completions", openapi_extra=taking(ChatRequest))
    async def chat_completions(request: Request) -> Response:
        """The model's own chat completion with one more field, uncertainty, which holds an Assessment."""
        return await proxy.chat(request, ChatCompletions())

    @router.post("/v1/responses", openapi_extra=taking(ResponsesRequest))
    async def responses(request: Request) -> Response:
        """The model's own response with one more field, uncertainty, which holds an Assessment."""
        return await proxy.chat(request, Responses())

    for path in UNSCORED_PATHS:
        router.add_route(f"/v1/{path}", partial(proxy.pass_on, path=path), ["POST"], path, include_in_schema=False)
    _add_model_routes(router, model, proxy)
    return router


def local_routes(plans: Plans, chat: LocalChat, reports: Reports) -> APIRouter:
    router = APIRouter()

    async def reply(request: Request, dialect: Dialect, as_chat: Callable[[], ChatRequest]) -> Response:
        def work(report: Report) -> Response:
            _ = plans.for_asking  # Refuses the request if the server's options suit only given answers.
            return chat.reply(dialect, as_chat(), report)

        return await chat.judge.worker.reply(request, reports.start(CHAT, request.headers), work)

    @router.post("/v1/chat/completions")
    async def chat_completions(request: Request, body: ChatRequest) -> Response:
        """An ordinary chat completion with one more field, uncertainty, which holds an Assessment."""
        return await reply(request, ChatCompletions(), lambda: body)

    @router.post("/v1/responses")
    async def responses(request: Request, body: ResponsesRequest) -> Response:
        """An ordinary response with one more field, uncertainty, which holds an Assessment."""
        return await reply(request, Responses(), body.as_chat)

    _add_model_routes(router, plans.first.settings.model, None)
    return router


def _add_model_routes(router: APIRouter, model: str, proxy: Proxy | None) -> None:
    own = {"object": "list", "data": [{"id": model, "object": "model", "created": int(time.time()), "owned_by": "vse"}]}

    @router.get("/v1/models")
    async def models(request: Request) -> dict[str, Any]:
        """The models that a hosted model's service lists, or else the server's one model."""
        return (proxy and await proxy.listed_models(request)) or own

    @router.get("/v1/models/{id:path}")
    async def one_model(
        request: Request, id: Annotated[str, Path(description="The model's name, as /v1/models lists it.")]
    ) -> dict[str, Any]:
        """One of them, by its name."""
        for listed in (*(await models(request))["data"], *own["data"]):
            if isinstance(listed, dict) and listed.get("id") == id:
                return listed
        raise HTTPException(404, f"There is no such model. This server's own is {model!r}")
