"""Content negotiation, tolerant of the Accept headers that real clients send."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from boxql.endpoint.replies import Refusal

# Each table maps a media type that a client may ask for to the one that it gets. Among equals, the first wins.
SOLUTIONS = {
    "application/sparql-results+json": "application/sparql-results+json",
    "application/sparql-results+xml": "application/sparql-results+xml",
    "text/csv": "text/csv",
    "text/tab-separated-values": "text/tab-separated-values",
    "application/json": "application/sparql-results+json",
    "application/xml": "application/sparql-results+xml",
    "text/xml": "application/sparql-results+xml",
}
DATASETS = {
    "application/n-quads": "application/n-quads",
    "application/trig": "application/trig",
    "application/ld+json": "application/ld+json",
    "application/json": "application/ld+json",
}
GRAPHS = {
    "text/turtle": "text/turtle",
    "application/n-triples": "application/n-triples",
    "application/rdf+xml": "application/rdf+xml",
    **DATASETS,
    "text/n3": "text/n3",
    "application/x-turtle": "text/turtle",
    "application/xml": "application/rdf+xml",
    "text/xml": "application/rdf+xml",
    "text/plain": "application/n-triples",
}

# Old Java sends `q=.2`, which the standard does not allow.
QUALITY = re.compile(r";\s*q\s*=\s*(\d+\.?\d*|\.\d+)")


def negotiate(accept: str, offers: Mapping[str, str]) -> str | None:
    """The offer that the client likes best. Wildcards never reach an alias, so that `q=0` on a format holds."""
    wishes = _wishes(accept if accept.strip() else "*/*")
    scores = {}
    for asked, given in offers.items():
        patterns = [asked, asked.partition("/")[0] + "/*", "*/*", "*"] if asked == given else [asked]
        scores[asked] = _score(wishes, patterns)
    best = max(scores, key=scores.__getitem__)
    return offers[best] if scores[best][0] > 0 else None


@lru_cache(maxsize=256)
def result_types(accept: str) -> tuple[str | None, str | None]:
    """The media types for solutions and for triples. Only the reader knows which of the two a query gives."""
    return negotiate(accept, SOLUTIONS), negotiate(accept, GRAPHS)


@lru_cache(maxsize=64)
def takes_gzip(accept_encoding: str) -> bool:
    return _score(_wishes(accept_encoding), ["gzip", "*"])[0] > 0


def not_acceptable(offers: Mapping[str, str]) -> Refusal:
    types = ", ".join(dict.fromkeys(offers.values()))
    return Refusal(406, f"The Accept header allows none of the formats that this result has: {types}")


def content_type(media_type: str) -> str:
    return f"{media_type}; charset=utf-8" if media_type.startswith("text/") else media_type


def _wishes(header: str) -> dict[str, float]:
    wishes: dict[str, float] = {}
    for item in header.lower().split(","):
        quality = QUALITY.search(item)
        wishes.setdefault(item.partition(";")[0].strip(), float(quality[1]) if quality else 1.0)
    return wishes


def _score(wishes: dict[str, float], patterns: Sequence[str]) -> tuple[float, int, int]:
    """The quality of the most specific pattern that is named, then its specificity, then its place in the header."""
    for vagueness, pattern in enumerate(patterns):
        if pattern in wishes:
            return wishes[pattern], -vagueness, -list(wishes).index(pattern)
    return 0.0, 0, 0
