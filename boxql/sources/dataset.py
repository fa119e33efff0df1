"""Copying the whole dataset of an endpoint, as N-Quads."""

from typing import IO
from urllib.parse import urljoin

from boxql.sources.client import Cut, Refused, body, media_type
from boxql.sources.solutions import Selection, Solutions
from boxql.sources.sparql import Changed, Endpoint

DEFAULT = "?s ?p ?o"
NAMED = "GRAPH ?g { ?s ?p ?o }"
N_QUADS = "application/n-quads"


def copy_dump(endpoint: Endpoint, union: bool, output: IO[bytes]) -> bool:
    """Oxigraph and boxql give everything in one reply, at /store. Says whether that worked."""

    def counts() -> tuple[int, int]:
        return endpoint.count(NAMED), 0 if union else endpoint.count(DEFAULT)

    before, lines = counts(), 0
    try:
        with endpoint.client.request(urljoin(endpoint.client.address.url, "store"), N_QUADS) as response:
            if media_type(response) != N_QUADS:
                return False
            for chunk in body(response):
                output.write(chunk)
                lines += chunk.count(b"\n")
                endpoint.progress(lines, sum(before))
    except Cut, Refused:
        return False
    if counts() != before:
        raise Changed
    # There may be more lines: boxql counts 1 and 01 as one triple, and a union hides the default graph's own.
    return lines >= sum(before)


def copy_by_query(solutions: Solutions, union: bool, output: IO[bytes]) -> bool:
    """Says whether the default graph turned out to be a union."""
    pattern, union = _everything(solutions.endpoint, union)
    solutions.copy(Selection(("?s", "?p", "?o", "?g"), pattern), lambda row: " ".join(row) + " .\n", output)
    return union


def _everything(endpoint: Endpoint, union: bool) -> tuple[str, bool]:
    """A pattern that has each quad once, and whether the default graph shows the named graphs' triples too."""
    try:
        if not _matches(endpoint, NAMED):
            return DEFAULT, union
    except Refused as error:
        if "not supported in triples mode" in error.text:  # Blazegraph, when it is set up without named graphs.
            return DEFAULT, union
        raise
    if union or not _matches(endpoint, f"{NAMED} FILTER NOT EXISTS {{ {DEFAULT} }}"):
        own = f"{DEFAULT} FILTER NOT EXISTS {{ GRAPH ?other {{ {DEFAULT} }} }}"
        return f"{{ {own} }} UNION {{ {NAMED} }}" if _matches(endpoint, own) else NAMED, True
    return f"{{ {DEFAULT} }} UNION {{ {NAMED} }}", False


def _matches(endpoint: Endpoint, pattern: str) -> bool:
    return bool(list(endpoint.select(f"SELECT ?s WHERE {{ {pattern} }} LIMIT 1")))
