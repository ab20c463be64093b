"""The pages that people open. They load nothing from elsewhere."""

from pathlib import Path
from typing import Any

import jinja2
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from vse.pipeline.plan import Plan

HERE = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def add_pages(app: FastAPI, plan: Plan) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True)

    def page(name: str, **values: Any) -> HTMLResponse:
        return HTMLResponse(templates.get_template(name).render(values), headers=HEADERS)

    @app.get("/", include_in_schema=False)
    def front() -> HTMLResponse:
        # The page is open to all, so a server with a key tells its question only to those who have that.
        return page("front.html", method=plan.settings.method, checks_only=plan.settings.answers_given)

    @app.get("/policy", include_in_schema=False)
    def policy() -> dict[str, str | None]:
        return {"question": plan.policy.scope.question if plan.policy else None}

    # FastAPI's own page takes its scripts from a CDN.
    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return page("openapi.html", api=app.openapi())

    app.mount("/static/shared", StaticFiles(packages=[("vse.views", "assets")]))
    app.mount("/static", StaticFiles(directory=HERE / "static"))
