"""The pages that people open. They load nothing from elsewhere."""

import threading
from pathlib import Path
from typing import Any

import jinja2
from fastapi import FastAPI, UploadFile
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from vse.answers.selection import format_of
from vse.media.documents import open_pages
from vse.media.previews import Preview, preview_of
from vse.pipeline.plan import Plan
from vse.records.evidence import ANY_QUESTION
from vse.views.units import legend_html

HERE = Path(__file__).parent
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


def add_pages(app: FastAPI, plan: Plan) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE / "templates"), autoescape=True)
    one_preview_at_a_time = threading.Lock()  # A small file can hold a vast image.

    def page(name: str, **values: Any) -> HTMLResponse:
        return HTMLResponse(templates.get_template(name).render(values), headers=HEADERS)

    @app.get("/", include_in_schema=False)
    def front() -> HTMLResponse:
        # The page is open to all, so a server with a key tells its question only to those who have that.
        return page(
            "front.html",
            method=plan.settings.method,
            checks_only=plan.settings.answers_given,
            part_kind=format_of(plan.settings.format_options).part_kind,
            has_format=bool(plan.settings.format_options),
            any_question=ANY_QUESTION,
            legend=legend_html(),
        )

    @app.get("/policy", include_in_schema=False)
    def policy() -> dict[str, Any]:
        return {"question": plan.policy.scope.question if plan.policy else None, **_what_it_takes(plan)}

    @app.post("/preview", include_in_schema=False)
    def preview(image: UploadFile) -> Preview:
        """The first page of a file that a browser cannot show, such as a PDF."""
        with one_preview_at_a_time:
            return preview_of(open_pages([image.file.read()])[0].glance())

    # FastAPI's own page takes its scripts from a CDN.
    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return page("openapi.html", api=app.openapi())

    app.mount("/static/shared", StaticFiles(packages=[("vse.views", "assets")]))
    app.mount("/static", StaticFiles(directory=HERE / "static"))


def _what_it_takes(plan: Plan) -> dict[str, Any]:
    """The fields or the choices that the server's format asks for, and the models that look at the image."""
    answer_format, settings = format_of(plan.settings.format_options), plan.settings
    fields = [value.name for value in answer_format.values_in("{}") if not value.is_in_answer]
    models = [settings.model, *(settings.roles[role] for role in settings.witnesses)]
    return {"fields": fields, "choices": list(answer_format.literals), "models": list(filter(None, models))}
