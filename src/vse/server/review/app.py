"""The routes that the review's page calls. They are behind the same guards as `vse serve`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from fastapi import BackgroundTasks, FastAPI, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from vse.records.errors import InputError
from vse.records.json_values import parse_json
from vse.records.labels import Mark
from vse.records.limits import MAX_ANSWER_CHARACTERS
from vse.server.access import Access
from vse.server.errors import handle_errors
from vse.server.gate import Gate, Limits
from vse.server.review.desk import Desk, Session, Turn

HERE = Path(__file__).parent
LIMITS = Limits(queue=64, body_mib=1)
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Text = Annotated[str, Field(max_length=MAX_ANSWER_CHARACTERS)]


class FromPage(BaseModel):
    model_config = ConfigDict(extra="forbid")

    session: Annotated[str, Field(min_length=8, max_length=64)]
    """Names one open page."""
    item: Text | None = None


class Action(FromPage):
    do: Mark | Literal["next", "undo", "clear", "open", "leave", "bring back"]
    by: Text = ""
    key: Text = ""
    """That of the answer which the page shows."""
    unit: Text = ""
    typed: Text | dict[Text, Text] | None = None
    """A correction as it was typed, or each cell of a row."""
    offer: Text | None = None
    """Or one that the page offered, as JSON."""

    @property
    def correction(self) -> JsonValue:
        try:
            return (
                parse_json(self.offer) if self.offer else {**self.typed} if isinstance(self.typed, dict) else self.typed
            )
        except ValueError:
            raise InputError("The offer is not JSON.") from None


def make_app(desk: Desk, access: Access, on_finish: Callable[[], None]) -> FastAPI:
    """`on_finish` is called once a page has been told that an audit is over."""
    no_telemetry = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, telemetry=no_telemetry)  # type: ignore[arg-type]

    @app.get("/")
    def front() -> HTMLResponse:
        """It is open to all, so it holds nothing of the run."""
        return HTMLResponse((HERE / "review.html").read_text(encoding="utf-8"), headers=HEADERS)

    @app.post("/act")
    def act(action: Action, afterwards: BackgroundTasks) -> Response:
        with desk.session(action.session) as session:
            turn = _carry_out(desk, session, action)
        shown = desk.shown(session, turn, action.key)
        if shown["is_finished"]:
            afterwards.add_task(on_finish)
        return JSONResponse(shown, headers=HEADERS)

    @app.post("/hold")
    def hold(page: FromPage) -> dict[str, bool]:
        with desk.session(page.session) as session:
            return {"is_held": desk.renew(session, page.item)}

    @app.get("/page")
    def page_image(item: str, index: int) -> Response:
        return Response(desk.page(item, index), media_type="image/jpeg", headers=HEADERS)

    app.mount("/static/shared", StaticFiles(packages=[("vse.views", "assets")]))
    app.mount("/static", StaticFiles(directory=HERE / "static"))
    handle_errors(app)
    app.add_middleware(Gate, access, LIMITS, lambda: 1)
    return app


def _carry_out(desk: Desk, session: Session, action: Action) -> Turn:
    where = action.item or "", action.unit
    match action.do:
        case "next":
            return desk.go_on(session)
        case "undo":
            return desk.undo(session)
        case "clear":
            return desk.clear(session, where)
        case "open":
            return desk.open_item(session, where[0])
        case "leave":
            return desk.leave_item(session)
        case "bring back":
            return desk.bring_back_skipped(session)
        case mark:
            return desk.mark(session, where, action.key, mark, action.correction, action.by.strip())
