"""WSGI middleware that every request passes. It answers queries itself, since Flask costs more than a cache hit."""

from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from boxql.endpoint.access import PREFLIGHT, Access
from boxql.endpoint.dispatch import Dispatch
from boxql.endpoint.metrics import Metrics
from boxql.endpoint.protocol import read_operation
from boxql.endpoint.replies import STATUS_LINES, Headers, Refusal, Reply, refuse

QUERY_PATHS = frozenset({"/sparql", "/approx/sparql", "/explain", "/workbench/sparql"})
# Where Flask's routes find the update that was read here.
OPERATION = "boxql.operation"
FORKED = "The application was made before a fork. Give uWSGI --lazy-apps, or leave out gunicorn's --preload."
NO_SNIFFING = ("X-Content-Type-Options", "nosniff")


class Front:
    def __init__(self, flask: WSGIApplication, access: Access, dispatch: Dispatch, metrics: Metrics) -> None:
        self._flask, self._access, self._dispatch, self._metrics = flask, access, dispatch, metrics

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        cors: Headers = []

        def start(status: str, headers: Headers, exc_info: Any = None) -> Any:
            self._metrics.responses(status[:3]).inc()
            return start_response(status, [*headers, *cors, NO_SNIFFING], exc_info)

        try:
            if self._dispatch.backend.is_forked:
                raise Refusal(500, FORKED)
            cors = self._access.admit(environ)
            reply = self._answer(environ)
        except Exception as error:
            reply = refuse(error)
        if reply is None:
            return self._flask(environ, start)
        status, headers, body = reply
        if isinstance(body, bytes) and body:
            headers = [*headers, ("Content-Length", str(len(body)))]
        start(STATUS_LINES[status], headers)
        if environ["REQUEST_METHOD"] == "HEAD":
            return []
        return [body] if isinstance(body, bytes) else body

    def _answer(self, environ: WSGIEnvironment) -> Reply | None:
        """The reply, or None if it is for Flask to give."""
        if environ["REQUEST_METHOD"] == "OPTIONS":
            return PREFLIGHT if "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in environ else None
        if (path := environ.get("PATH_INFO", "").removesuffix("/")) not in QUERY_PATHS:
            return None
        environ["PATH_INFO"] = path
        operation = environ[OPERATION] = read_operation(environ, self._access.may_write)
        return self._dispatch.answer(environ, operation.query) if operation and operation.kind == "query" else None
