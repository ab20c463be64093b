"""Every error leaves in OpenAI's shape, so that its clients raise their usual exceptions."""

import json
import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from vse.records.errors import InputError, NoAnswerError, VseError, one_line

CLIENT_GONE = 499  # nginx's status for it. Only the metrics see it.
NOT_AN_OBJECT = "The body must be a JSON object, sent as application/json."
CODES = {
    400: "invalid_request",
    401: "invalid_api_key",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "upload_too_slow",
    413: "request_too_large",
    422: "no_answer",
    429: "queue_full",
    500: "internal_error",
    502: "model_error",
}

logger = logging.getLogger(__name__)


class Problem(BaseModel):
    """What went wrong."""

    message: str
    """One line, for a person."""
    type: str
    """server_error, rate_limit_error or invalid_request_error."""
    param: str | None
    """The field of the request that is at fault, if one is."""
    code: str | None
    """For programs, such as queue_full or model_error."""


class ErrorReply(BaseModel):
    """The body of every error, in OpenAI's shape."""

    error: Problem
    """What went wrong."""


class FieldError(InputError):
    """One field of a request cannot be used."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{one_line(field, 100)}: {reason.rstrip('.')}.")
        self.field = one_line(field, 100)


class UpstreamError(VseError):
    """A request that was passed on got no whole reply."""


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None, field: str | None = None
) -> Response:
    kind = "server_error" if status >= 500 else "rate_limit_error" if status == 429 else "invalid_request_error"
    reply = ErrorReply(error=Problem(message=message, type=kind, param=field, code=CODES.get(status)))
    # Unlike pydantic, json can write a message that quotes broken Unicode.
    return Response(json.dumps(reply.model_dump()), status, headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(VseError)
    async def ours(_: Request, error: VseError) -> Response:
        if isinstance(error, InputError):
            return error_response(400, str(error), field=error.field if isinstance(error, FieldError) else None)
        if isinstance(error, NoAnswerError):
            return error_response(422, str(error))
        logger.error("%s", error)
        # Our own requests were already retried on the way to the model.
        return error_response(
            502, str(error), None if isinstance(error, UpstreamError) else {"X-Should-Retry": "false"}
        )

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        # Of a union's branches, the one that got furthest says most.
        problem = max(error.errors(), key=lambda error: len(error["loc"]))
        place = [str(step) for step in problem["loc"][1:] if "[" not in str(step) and "-" not in str(step)]
        if problem["type"] == "json_invalid" or not place:
            return error_response(400, NOT_AN_OBJECT)
        return await ours(request, FieldError(".".join(place), one_line(problem["msg"]).removeprefix("Value error, ")))

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        advice = ". The routes are listed at /docs." if error.status_code in (404, 405) else ""
        return error_response(error.status_code, one_line(error.detail) + advice, error.headers)

    @app.exception_handler(Exception)
    async def unforeseen(_: Request, __: Exception) -> Response:
        return error_response(500, "The server failed on this request; its log says why.")
