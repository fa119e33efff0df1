"""Recognising a SPARQL endpoint, and copying it by the cheapest way that it offers."""

import json
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from boxql.sources.client import Client, body
from boxql.sources.construct import Construct
from boxql.sources.dataset import copy_by_query, copy_dump
from boxql.sources.solutions import Solutions
from boxql.sources.sparql import RESULTS, Changed, Endpoint, Progress
from boxql.sources.virtuoso import Virtuoso, is_virtuoso

# How often a source that changes meanwhile is copied before that is given up.
ATTEMPTS = 3


class Traits(NamedTuple):
    """Whether it has a dump at /store, whether its default graph is known to be a union, and whether it is Virtuoso."""

    dump: bool
    union: bool
    virtuoso: bool


def describes_service(start: bytes) -> bool:
    """Whether a document that starts so may be what an endpoint gives when it is asked no query."""
    return b"sparql-service-description#" in start


def recognise(client: Client, description: bytes) -> Traits | None:
    """None if the address does not answer queries."""
    endpoint = Endpoint(client, lambda *_: None)
    with endpoint.ask("SELECT (1 AS ?one) WHERE { }", RESULTS) as response:
        server, reply = response.headers.get("Server", ""), b""
        for chunk in body(response):
            if len(reply := reply + chunk) > 10_000:
                return None
    try:
        results = json.loads(reply)["results"]
        results["bindings"][0]["one"]
    except ValueError, LookupError, TypeError:
        return None
    dump = (server.startswith("Oxigraph") or b"urn:boxql:approx" in description) and not client.address.parameters
    # A proxy may hide the server's name, but not the members that Virtuoso adds to its results.
    likely_virtuoso = server.startswith("Virtuoso") or "ordered" in results
    return Traits(dump, b"UnionDefaultGraph" in description, likely_virtuoso and is_virtuoso(endpoint))


def copy_endpoint(client: Client, traits: Traits, query: Construct | None, target: Path, progress: Progress) -> bool:
    """Writes N-Quads. Says whether the source's default graph is the union of the graphs that were copied."""

    def attempt() -> bool:
        with target.open("wb") as output:
            return _copy(Endpoint(client, progress), traits, query, output)

    for _ in range(ATTEMPTS - 1):
        with suppress(Changed):
            return attempt()
    return attempt()


def _copy(endpoint: Endpoint, traits: Traits, query: Construct | None, output: IO[bytes]) -> bool:
    solutions = Virtuoso(endpoint) if traits.virtuoso else Solutions(endpoint)
    if query:
        solutions.copy(query.selection, query.triples, output)
        return False
    if isinstance(solutions, Virtuoso):
        solutions.copy_graphs(output)
        return True
    if traits.dump and copy_dump(endpoint, traits.union, output):
        return traits.union
    return copy_by_query(solutions, traits.union, output)
