"""The pages that people open. They load nothing from elsewhere."""

from pathlib import Path
from typing import Any

import jinja2
from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

HERE = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def add_pages(app: FastAPI) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True)

    def page(name: str, **values: Any) -> HTMLResponse:
        return HTMLResponse(templates.get_template(name).render(values), headers=HEADERS)

    @app.get("/", include_in_schema=False)
    def front() -> HTMLResponse:
        return page("front.html")

    # FastAPI's own page takes its scripts from a CDN.
    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return page("openapi.html", api=app.openapi())

    app.mount("/static/shared", StaticFiles(packages=[("vse.media", "assets")]))
    app.mount("/static", StaticFiles(directory=HERE / "static"))
