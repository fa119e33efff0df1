"""A server that stands in for web servers, and for the stores that cannot be installed, with their ways of failing."""

import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from pyoxigraph import QueryResultsFormat, RdfFormat, Store


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    query: str | None

    @property
    def wants_rows(self):
        """Whether it asks for the data, not for a count or a sample."""
        return bool(self.query) and self.query.startswith("SELECT ?s ?p ?o")


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    broken: bool = False  # The connection is closed before the last chunk.


class StandIn(ThreadingHTTPServer):
    """Serves `documents` by path, and `store` at /sparql. `fault(request, reply)` may give another reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/sparql"
        self.store, self.documents, self.requests = Store(), {}, []
        self.union, self.row_limit, self.shuffles = False, None, False
        self.fault = lambda request, reply: None
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has seen enough hangs up."""

    def load(self, trig):
        self.store.load(trig, RdfFormat.TRIG)

    def update(self, text):
        self.store.update(text)

    def reply_to(self, request):
        self.requests.append(request)
        if request.path != "/sparql":
            reply = self.documents.get(request.path, Reply(status=404))
            if request.headers.get("If-None-Match", "none") == reply.headers.get("ETag"):
                reply = Reply(status=304)
        elif request.query:
            reply = self._answer(request.query)
        else:
            reply = Reply(b"No query", 400)
        return self.fault(request, reply) or reply

    def _answer(self, query):
        if self.shuffles and "OFFSET" in query and "ORDER BY" not in query:
            query = query.replace(" LIMIT", " ORDER BY RAND() LIMIT")
        solutions = self.store.query(query, use_default_graph_as_union=self.union)
        results = json.loads(solutions.serialize(format=QueryResultsFormat.JSON))
        rows = results["results"]["bindings"] = results["results"]["bindings"][: self.row_limit]
        # As in Jena, each reply numbers its blank nodes anew.
        labels = Counter()
        for term in (term for row in rows for term in row.values() if term["type"] == "bnode"):
            term["value"] = f"b{labels.setdefault(term['value'], len(labels))}"
        return Reply(json.dumps(results).encode(), headers={"Content-Type": "application/sparql-results+json"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        address = urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        (query,) = parse_qs(form or address.query).get("query", [None])
        reply = self.server.reply_to(Request(self.command, address.path, dict(self.headers), query))
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        if reply.status == 304:
            return self.end_headers()
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        chunk = b"%x\r\n%s\r\n" % (len(reply.body), reply.body) if reply.body else b""
        self.close_connection = reply.broken
        return self.wfile.write(chunk + b"0\r\n\r\n" * (not reply.broken))

    do_POST = do_GET

    def log_message(self, *_):
        pass
