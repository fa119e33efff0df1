"""WSGI middleware that every request passes. It answers queries itself, since Flask costs more than a cache hit."""

from collections.abc import Callable, Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from boxql.endpoint.access import PREFLIGHT, Access
from boxql.endpoint.dispatch import Dispatch, Miss
from boxql.endpoint.metrics import Metrics
from boxql.endpoint.protocol import read_operation
from boxql.endpoint.replies import STATUS_LINES, Headers, Refusal, Reply, refuse, sized

QUERY_PATHS = frozenset({"/sparql", "/approx/sparql", "/explain", "/workbench/sparql"})
# Where Flask's routes find the update that was read here.
OPERATION = "boxql.operation"
# Where a thread finds what the event loop has done so far.
BEGUN = "boxql.begun"
FORKED = "The application was made before a fork. Give uWSGI --lazy-apps, or leave out gunicorn's --preload."
NO_SNIFFING = ("X-Content-Type-Options", "nosniff")

# What a request comes to without any waiting: its reply, a query that has to run, or None if it is for Flask.
Outcome = Reply | Miss | None


class Front:
    def __init__(self, flask: WSGIApplication, access: Access, dispatch: Dispatch, metrics: Metrics) -> None:
        self._flask, self._access, self._dispatch, self._metrics = flask, access, dispatch, metrics

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if self._dispatch.backend.is_forked:
            environ[BEGUN] = [], refuse(Refusal(500, FORKED))
        cors, outcome = environ.pop(BEGUN, None) or self._begin(environ)

        def start(status: str, headers: Headers, exc_info: Any = None) -> Any:
            return start_response(status, self._stamped(int(status[:3]), headers, cors), exc_info)

        if outcome is None:
            return self._flask(environ, start)
        status, headers, body = self._reply(environ, outcome)
        start(STATUS_LINES[status], headers)
        return [body] if isinstance(body, bytes) else body

    def hurry(self, environ: WSGIEnvironment, respond: Callable[[Reply | None], None]) -> None:
        """Answers on the event loop if it can. After it has responded with None, the WSGI call does the rest."""
        cors, outcome = self._begin(environ)

        def go_on(is_at_hand: bool) -> None:
            if is_at_hand and outcome:
                status, headers, body = self._reply(environ, outcome)
                respond(Reply(status, self._stamped(status, headers, cors), body))
            else:
                environ[BEGUN] = cors, outcome
                respond(None)

        if isinstance(outcome, Miss):
            self._dispatch.hurry(outcome, go_on)
        else:
            go_on(True)

    def _begin(self, environ: WSGIEnvironment) -> tuple[Headers, Outcome]:
        """The first part is the CORS headers."""
        cors: Headers = []
        try:
            cors = self._access.admit(environ)
            return cors, self._look_up(environ)
        except Exception as error:
            return cors, refuse(error)

    def _look_up(self, environ: WSGIEnvironment) -> Outcome:
        if environ["REQUEST_METHOD"] == "OPTIONS":
            return PREFLIGHT if "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in environ else None
        if (path := environ.get("PATH_INFO", "").removesuffix("/")) not in QUERY_PATHS:
            return None
        environ["PATH_INFO"] = path
        operation = environ[OPERATION] = read_operation(environ, self._access.may_write)
        return self._dispatch.look_up(environ, operation.query) if operation and operation.kind == "query" else None

    def _reply(self, environ: WSGIEnvironment, outcome: Reply | Miss) -> Reply:
        try:
            reply = self._dispatch.answer(outcome) if isinstance(outcome, Miss) else outcome
        except Exception as error:
            reply = refuse(error)
        return sized(reply, environ["REQUEST_METHOD"])

    def _stamped(self, status: int, headers: Headers, cors: Headers) -> Headers:
        """Counts the response, and adds the headers that each one has."""
        self._metrics.responses(status).inc()
        return [*headers, *cors, NO_SNIFFING]
