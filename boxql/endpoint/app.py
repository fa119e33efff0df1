"""The Flask application: its routes, behind the middleware that checks access and answers queries."""

import atexit
import codecs

from flask import Flask, Response, jsonify, redirect, request
from flask.typing import ResponseReturnValue
from prometheus_client import CONTENT_TYPE_LATEST
from werkzeug.exceptions import HTTPException

from boxql.endpoint.access import Access
from boxql.endpoint.backend import Backend
from boxql.endpoint.description import service_description
from boxql.endpoint.dispatch import Dispatch
from boxql.endpoint.front import OPERATION, Front
from boxql.endpoint.graph_store import read_graph, write_graph
from boxql.endpoint.metrics import Metrics
from boxql.endpoint.negotiation import GRAPHS, content_type, negotiate, not_acceptable
from boxql.endpoint.replies import TEXT, Refusal, Reply, notice_headers, refuse
from boxql.endpoint.review import review
from boxql.endpoint.settings import Settings
from boxql.endpoint.workbench.routes import workbench
from boxql.errors import InvalidInput, NoModel
from boxql.sources.refresh import Sources

HTML = "text/html"


def create_app(settings: Settings, sources: Sources | None = None) -> Flask:
    """For a WSGI server with one process. `app.extensions["boxql"].close()` ends its workers early."""
    for name in ("idna", "utf-8-sig"):  # A request cannot import them once connections have taken all open files.
        codecs.lookup(name)
    backend = Backend(settings, sources)
    atexit.register(backend.close)
    app = Flask(__name__, static_folder=None)
    app.extensions["boxql"] = backend
    access, metrics = Access(backend.settings), Metrics(backend)
    app.wsgi_app = Front(app.wsgi_app, access, Dispatch(backend, metrics), metrics)  # type: ignore[method-assign]
    app.register_blueprint(workbench(backend))
    app.register_blueprint(review(backend, access))

    @app.get("/sparql")
    @app.get("/approx/sparql")
    def describe() -> ResponseReturnValue:
        media_type = negotiate(request.headers.get("Accept", ""), {**GRAPHS, HTML: HTML})
        if media_type == HTML:
            return redirect(f"{request.script_root}/", 303)
        if media_type is None:
            raise not_acceptable(GRAPHS)
        updates = backend.settings.writable and request.path == "/sparql"
        body = service_description(request.base_url, backend.settings, updates, media_type)
        return Response(body, content_type=content_type(media_type), headers={"Vary": "Accept"})

    @app.post("/sparql")
    def update() -> Response:
        access.admit_write(request.environ)
        written = backend.writes.apply(request.environ[OPERATION].query)
        return _response(Reply(204, notice_headers(written.notices)))

    @app.post("/approx/sparql")
    @app.route("/explain", methods=["GET", "POST"])
    def query_missing() -> Response:
        raise InvalidInput(f"{request.path} takes a query, and nothing else. Updates go to /sparql.")

    @app.route("/store", methods=["GET", "PUT", "POST", "DELETE"], strict_slashes=False)
    @app.route("/store/<path:name>", methods=["GET", "PUT", "POST", "DELETE"], merge_slashes=False)
    def graph_store(name: str | None = None) -> Response:
        if request.method in ("GET", "HEAD"):
            response = _response(read_graph(backend, direct=name is not None))
            if request.method == "HEAD":  # The graph was not written out, so its length is unknown.
                response.automatically_set_content_length = False
                del response.headers["Content-Length"]
            return response
        access.admit_write(request.environ)
        return _response(write_graph(backend, direct=name is not None))

    @app.get("/status")
    def status() -> Response:
        return jsonify(backend.status())

    @app.get("/health")
    def health() -> Response:
        return _response(Reply(200, [TEXT], b"ok\n"))

    @app.get("/metrics")
    def prometheus() -> Response:
        return Response(metrics.text(), content_type=CONTENT_TYPE_LATEST)

    @app.errorhandler(Exception)
    def explain_error(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
            error = Refusal(error.code or 500, f"{error.name}: {request.method} {request.path}", *headers)
        return _response(refuse(backend.scheduler.explain(error) if isinstance(error, NoModel) else error))

    return app


def _response(reply: Reply) -> Response:
    response = Response(reply.body, reply.status, reply.headers)
    if not any(name == "Content-Type" for name, _ in reply.headers):
        del response.headers["Content-Type"]
    return response
