"""The routes by which a curator records verdicts, and takes them home."""

from flask import Blueprint, Response, request

from boxql import limits
from boxql.answer.patch import Patch, patch
from boxql.endpoint.access import Access
from boxql.endpoint.backend import Backend
from boxql.endpoint.protocol import read_body
from boxql.endpoint.replies import notice_headers
from boxql.endpoint.workers.jobs import Judge, Read
from boxql.store.verdicts import ACCEPTED, REJECTED

GRAPHS = {"accept": ACCEPTED.value, "reject": REJECTED.value, "withdraw": None}


def review(backend: Backend, access: Access) -> Blueprint:
    blueprint = Blueprint("review", __name__)

    @blueprint.post("/verdicts/<any(accept, reject, withdraw):verdict>")
    def judge(verdict: str) -> Response:
        access.admit_write(request.environ)
        facts = read_body(request.environ, limits.REQUEST_BYTES, may_write=lambda _: True)
        backend.writes.apply(Judge(GRAPHS[verdict], facts))
        return Response(status=204)

    @blueprint.get("/patch")
    def get_patch() -> Response:
        made: Patch = next(backend.readers.run(Read(patch)))
        return Response(made.text, headers=notice_headers(made.notices), mimetype="application/sparql-update")

    return blueprint
