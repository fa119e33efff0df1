"""The routes by which a curator gets the lists and their evidence, records verdicts, and takes them home."""

from flask import Blueprint, Response, jsonify, request

from boxql import limits
from boxql.answer.lists.listing import BOUNDS, FILTERS, TOP, Listing
from boxql.answer.patch import Patch, patch
from boxql.endpoint.access import Access
from boxql.endpoint.backend import Backend
from boxql.endpoint.negotiation import SOLUTIONS, negotiate, not_acceptable
from boxql.endpoint.protocol import decode_parameters, read_body
from boxql.endpoint.replies import notice_headers
from boxql.endpoint.results import result_reply, wants_gzip
from boxql.endpoint.workers.jobs import AskList, Judge, Read, Weigh
from boxql.errors import InvalidInput
from boxql.model.card import serving_model
from boxql.store.verdicts import ACCEPTED, REJECTED

GRAPHS = {"accept": ACCEPTED.value, "reject": REJECTED.value, "withdraw": None}


def review(backend: Backend, access: Access) -> Blueprint:
    blueprint = Blueprint("review", __name__)

    @blueprint.get("/<any(suggest, audit):name>")
    def get_list(name: str) -> Response:
        parameters, known = decode_parameters(request.query_string), ("top", "offset", BOUNDS[name][0], *FILTERS)
        listing = _listing(name, parameters)
        if not (media_type := negotiate(request.headers.get("Accept", ""), SOLUTIONS)):
            raise not_acceptable(SOLUTIONS)
        serving_model(backend.settings.data)  # Without one, no worker need start.
        result = backend.lists.ask(AskList(listing, media_type))
        if unknown := parameters.keys() - known:
            notice = f"The parameter {min(unknown)!r} was ignored. /{name} takes {', '.join(known)}."
            result = result._replace(notices=(notice, *result.notices))
        status, headers, body = result_reply(result, iter(()), wants_gzip(request.environ))
        return Response(body, status, headers)

    @blueprint.get("/evidence")
    def get_evidence() -> Response:
        serving_model(backend.settings.data)
        terms = tuple(request.args.get(name, "") for name in ("subject", "predicate", "object"))
        return jsonify(next(backend.predictors.run(Weigh(terms))))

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


def _listing(name: str, parameters: dict[str, list[str]]) -> Listing:
    bound, default = BOUNDS[name]
    given = {key: values for key in parameters if (values := tuple(filter(None, parameters[key])))}

    def number[Number: (int, float)](key: str, kind: type[Number], default: Number) -> Number:
        try:
            return kind(given[key][-1]) if key in given else default
        except ValueError:
            raise InvalidInput(f"{key} must be a {'whole ' * (kind is int)}number.") from None

    filters = {field: given.get(key, ()) for key, field in FILTERS.items()}
    return Listing(name, number(bound, float, default), number("top", int, TOP), number("offset", int, 0), **filters)
