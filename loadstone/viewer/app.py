"""The routes."""

import io
import re

from flask import Flask, Response, redirect, render_template, request, send_file
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as Answer

from loadstone.dataset.display import notebook
from loadstone.dataset.display.cells import type_name
from loadstone.errors import LoadstoneError, NotFoundError, UsageError, counted
from loadstone.viewer import guards
from loadstone.viewer.address import Address
from loadstone.viewer.jobs import explained
from loadstone.viewer.pages import Pages, Problem
from loadstone.viewer.query import TESTS, has_order

YEAR_SECONDS = 365 * 24 * 3600


def create_app(pages: Pages) -> Flask:
    app = Flask(__name__)
    app.before_request(guards.refuse_strangers)
    app.after_request(guards.restrict)
    app.register_error_handler(Exception, lambda error: _explanation(app, error))
    _prepare_templates(app, pages)

    @app.get("/")
    def front() -> str:
        return render_template("front.html", page=pages.front(request.args.get("q", "")))

    @app.get("/datasets/<path:key>")
    def dataset(key: str) -> str:
        return render_template("dataset.html", page=pages.dataset(key, request.args))

    @app.post("/datasets/<path:key>")
    def load(key: str) -> Answer:
        return redirect(str(pages.load(key, request.args)), 303)

    @app.get("/media/<fingerprint>/<place>")
    def media(fingerprint: str, place: str) -> Response:
        data, media_type = pages.tables.gallery.file(fingerprint, place)
        return send_file(io.BytesIO(data), media_type, max_age=YEAR_SECONDS)

    @app.get("/cells.css")
    def cell_style() -> Response:
        return Response(notebook.style(), mimetype="text/css")

    return app


def _prepare_templates(app: Flask, pages: Pages) -> None:
    templates = app.jinja_env
    templates.undefined, templates.trim_blocks, templates.lstrip_blocks = StrictUndefined, True, True
    # A path that is not UTF-8 has lone surrogates, which no response can hold.
    templates.finalize = lambda value: value.encode(errors="replace").decode() if type(value) is str else value
    templates.filters.update(counted=counted, type_name=type_name, grouped="{:,}".format)
    templates.tests.update(ordered=has_order, web_address=lambda text: re.fullmatch(r"https?://\S+", text))
    templates.globals.update(Address=Address, TESTS=TESTS, given=pages.given, cache=pages.cache)
    for name in templates.list_templates():  # Compiled now, and not while the first page waits.
        templates.get_template(name)


def _explanation(app: Flask, error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        status, problem = error.code or 500, Problem(error.name.capitalize(), "The viewer has no such page.")
    elif isinstance(error, LoadstoneError):
        status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, UsageError) else 422
        problem = Problem.of(error, "Not found" if status == 404 else "This cannot be shown")
    else:
        app.logger.error("Cannot serve %r", request.full_path, exc_info=error)
        status, problem = 500, Problem("Something went wrong", explained(error))
    return render_template("problem.html", problem=problem), status
