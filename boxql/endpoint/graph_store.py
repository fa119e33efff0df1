"""The SPARQL 1.1 Graph Store HTTP Protocol."""

import io
import re
import uuid
from pathlib import PurePath
from urllib.parse import quote, unquote_to_bytes, urlsplit

from flask import request
from werkzeug.formparser import FormDataParser
from werkzeug.urls import uri_to_iri

from boxql import limits
from boxql.endpoint.backend import Backend
from boxql.endpoint.negotiation import DATASETS, GRAPHS, negotiate, not_acceptable
from boxql.endpoint.protocol import decode_parameters, read_body
from boxql.endpoint.replies import Refusal, Reply, notice_headers
from boxql.endpoint.results import result_reply, wants_gzip
from boxql.endpoint.workers.jobs import Document, Drop, Dump, Upload
from boxql.errors import InvalidInput
from boxql.store.loading import iri
from boxql.store.source import is_generic, rdf_format

# Escaped, these characters mean something else than they do as they are (RFC 3986, 2.2).
RESERVED = "/!$&'()*+,:;=@"
ESCAPED = re.compile(f"({'|'.join(quote(character, safe='') for character in RESERVED)})", re.IGNORECASE)


def read_graph(backend: Backend, direct: bool) -> Reply:
    graph = _target(direct)
    offers = DATASETS if graph is None else GRAPHS
    media_type = negotiate(request.headers.get("Accept", ""), offers)
    if media_type is None:
        raise not_acceptable(offers)
    messages = backend.readers.run(Dump(graph, media_type, head_only=request.method == "HEAD"))
    return result_reply(next(messages), messages, wants_gzip(request.environ))


def write_graph(backend: Backend, direct: bool) -> Reply:
    graph = _target(direct)
    # Unknown parameters are ignored, so a misspelt `graph` would otherwise wipe the whole store.
    if graph is None and request.method != "POST":
        raise InvalidInput(f"{request.method} needs ?graph=IRI or ?default. To empty the store, send DROP ALL.")
    if graph is not None and request.method == "DELETE":
        backend.writes.apply(Drop(graph))
        return Reply(204, [])
    documents = _documents()
    location = []
    if graph is None and not all(document.syntax in DATASETS for document in documents):
        graph = f"{request.base_url.rstrip('/')}/{uuid.uuid4().hex}"
        location = [("Location", graph)]
    written = backend.writes.apply(Upload(graph, documents, replace=request.method == "PUT"))
    return Reply(201 if written.created else 204, location + notice_headers(written.notices))


def _target(direct: bool) -> str | None:
    """The graph that the URL names: by its own path, by `graph` or by `default`. None is the whole store."""
    parameters = decode_parameters(request.query_string)
    named = [iri(name, "The graph").value for name in parameters.get("graph", ())]
    named += ["default"] * ("default" in parameters)
    named += [_own_url()] if direct else []
    if len(named) > 1:
        raise InvalidInput("The URL names more than one graph. Use one of ?graph=IRI, ?default, or a path of its own.")
    return named[0] if named else None


def _own_url() -> str:
    """WSGI decodes the path. Where the server also passes it on as it was sent, `a%2Fb` stays apart from `a/b`."""
    environ = request.environ
    path = (environ.get("SCRIPT_NAME", "") + environ["PATH_INFO"]).encode("latin-1")
    sent = urlsplit(environ.get("RAW_URI") or environ.get("REQUEST_URI") or "").path
    parts = ESCAPED.split(sent if unquote_to_bytes(sent.encode("latin-1")) == path else quote(path, RESERVED))
    # The other escapes are only spellings.
    parts[::2] = (
        uri_to_iri("/_" + quote(unquote_to_bytes(part.encode("latin-1")), RESERVED))[2:] for part in parts[::2]
    )
    parts[1::2] = map(str.upper, parts[1::2])
    return uri_to_iri(request.host_url.rstrip("/")) + "".join(parts)


def _documents() -> tuple[Document, ...]:
    body = read_body(request.environ, limits.UPLOAD_BYTES, may_write=lambda _: True)
    if request.mimetype != "multipart/form-data":
        return (_document(request.mimetype, body),)
    try:
        _, _, files = FormDataParser(silent=False).parse(
            io.BytesIO(body), request.mimetype, len(body), request.mimetype_params
        )
    except ValueError as error:
        raise InvalidInput(f"The multipart body is malformed: {error}.") from None
    if not files:
        raise InvalidInput("The multipart body holds no file.")
    documents = []
    for _, file in files.items(multi=True):
        # Browsers and curl call a file of a type that they do not know application/octet-stream.
        extension = PurePath(file.filename or "").suffix[1:]
        documents.append(_document(extension if rdf_format(extension) else file.mimetype, file.read()))
    return tuple(documents)


def _document(name: str, content: bytes) -> Document:
    """`name` is a media type, or an extension."""
    if (syntax := rdf_format(name)) is None:
        known = ", ".join(dict.fromkeys(GRAPHS.values()))
        raise Refusal(415, f"The Content-Type {name!r} is not an RDF syntax. Use one of {known}.")
    return Document(syntax.media_type, content, is_generic(name))
