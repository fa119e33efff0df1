"""The page, the search, and what else the page's scripts cannot learn from /sparql, /explain and /status."""

import secrets
from typing import Any

from flask import Blueprint, Response, jsonify, render_template, request

from boxql import limits
from boxql.endpoint.backend import Backend
from boxql.endpoint.protocol import read_body
from boxql.endpoint.workbench import lookups
from boxql.endpoint.workers.jobs import Ask, Read
from boxql.errors import InvalidInput
from boxql.store.name_index import Search
from boxql.store.names import local_name, with_common
from boxql.store.snapshot import newest

# Nothing loads from elsewhere, and no string can become markup. The nonce is for the editor's own style sheet, and
# Chromium writes a style attribute whenever a selection is typed over.
POLICY = (
    "default-src 'none'; script-src 'self'; require-trusted-types-for 'script'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'nonce-{nonce}'; style-src-attr 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Each match is looked up by name, so a page of them has to stay small.
MOST_MATCHES = 1000


def workbench(backend: Backend) -> Blueprint:
    blueprint = Blueprint("workbench", __name__, "static", "/workbench", template_folder="templates")

    def read(function: Any, *arguments: object) -> Response:
        return jsonify(next(backend.readers.run(Read(function, arguments))))

    @blueprint.get("/")
    def page() -> Response:
        backend.indexer.start()
        nonce = secrets.token_urlsafe()
        given = {
            "nonce": nonce,
            "prefixes": with_common(newest(backend.settings.data).prefixes),
            "timeout": backend.settings.timeout,
        }
        headers = {"Content-Security-Policy": POLICY.format(nonce=nonce), "Cache-Control": "no-cache"}
        return Response(render_template("workbench.html", given=given), headers=headers)

    @blueprint.get("/search")
    def search() -> Response:
        asked = _search(with_common(newest(backend.settings.data).prefixes))
        return jsonify(next(backend.indexer.run((asked, _language()))))

    @blueprint.post("/workbench/names")
    def names() -> Response:
        return read(lookups.names, _body().split("\n"), _language())

    @blueprint.post("/workbench/stop")
    def stop() -> Response:
        """Only the workbench's own queries can be stopped, and only by someone who knows their text."""
        text = _body()
        for pool in (backend.readers, backend.predictors):
            pool.stop(lambda job: isinstance(job, Ask) and job.query.trace and job.query.text == text)
        return Response(status=204)

    @blueprint.get("/workbench/facts")
    def facts() -> Response:
        return read(lookups.facts, request.args.get("entity", ""))

    return blueprint


def _body() -> str:
    return read_body(request.environ, limits.REQUEST_BYTES, may_write=lambda _: False).decode(errors="replace")


def _search(prefixes: dict[str, str]) -> Search:
    """The words may also be an IRI, with or without its brackets, or a prefixed name."""
    words, namespace = request.args.get("q", "").strip(), request.args.get("namespace", "")
    prefix, colon, local = words.partition(":")
    if colon and prefix in prefixes and not local.startswith("//"):
        namespace, words = prefixes[prefix], local
    elif words.startswith("<") or (colon and local.startswith("//")):
        address = words.removeprefix("<").removesuffix(">")
        words = local_name(address) if address[-1:] not in "/#:" else ""
        namespace = address.removesuffix(words)
    elif prefix == "":
        words = local
    top, offset = _number("top", 30, MOST_MATCHES), _number("offset", 0, 10**9)
    return Search(words, namespace, namespace + words, request.args.get("prefer") == "predicates", top, offset)


def _number(name: str, default: int, most: int) -> int:
    number = request.args.get(name, -1, int) if name in request.args else default
    if not 0 <= number <= most:
        raise InvalidInput(f"{name} must be a whole number from 0 to {most:,}.")
    return number


def _language() -> str:
    return (request.accept_languages.best or "en").lower().partition("-")[0]
