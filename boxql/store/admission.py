"""What the store refuses to hold, since no export of it could be loaded again."""

import re
from collections.abc import Iterator, Sequence

from pyoxigraph import Quad, RdfFormat, serialize

from boxql import limits
from boxql.errors import InvalidInput, InvalidRdf, LimitExceeded

_TAGLESS = re.compile(r'(?<!\\)(?:\\\\)*"\^\^<http://www\.w3\.org/1999/02/22-rdf-syntax-ns#(?:dirL|l)angString>')
# A quote ends a run of openings too: no literal stands between two of them, so this is the text of one.
_NESTING = re.compile(rb'<<\(|\)>>|"|<[^<>\s]*>|#.*')
# Oxigraph's parser takes this depth with ease, and text that merely looks like triple terms does not reach it.
_PARSED_DEPTH = 1000
TOO_LARGE = f"is larger than the limit of {limits.TRIPLE_BYTES >> 20} MB"
TOO_DEEP = f"nests triple terms past the limit of {limits.NESTING}"


class BadTriple(InvalidInput):
    """The store cannot hold this triple."""


def checked_text(quads: Sequence[Quad]) -> bytes:
    """The quads as N-Quads, once it is sure that each can be read back."""
    content = serialize(quads, format=RdfFormat.N_QUADS) or b""
    if len(content) > limits.TRIPLE_BYTES or has_triple_term(content) or (b"^" in content and b"angString>" in content):
        for line in content.splitlines():
            _check(line)
    return content


def shallow(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Passes on a Turtle-like document, unless it nests triple terms so deeply that the parser would crash."""
    depth = 0
    for chunk in chunks:
        if depth or has_triple_term(chunk):
            for token in _NESTING.findall(chunk):
                depth = depth + 1 if token == b"<<(" else 0 if token in (b")>>", b'"') else depth
                if depth > _PARSED_DEPTH:
                    raise LimitExceeded(f"{name}: a triple {TOO_DEEP}.")
        yield chunk


def has_triple_term(content: bytes) -> bool:
    """One character is found many times faster than three."""
    return b"(" in content and b"<<(" in content


def _check(line: bytes) -> None:
    if len(line) > limits.TRIPLE_BYTES:
        raise BadTriple(f"{_named(line)} {TOO_LARGE}.")
    if line.partition(b'"')[0].count(b"<<(") > limits.NESTING:
        raise BadTriple(f"{_named(line)} {TOO_DEEP}.")
    if b"angString>" in line and _TAGLESS.search(line.decode()):
        raise InvalidRdf(f"{_named(line)} has the datatype of a literal with a language tag, but no tag.")


def _named(line: bytes) -> str:
    return f"The triple {line[:150].decode(errors='ignore').removesuffix(' .')}{'...' * (len(line) > 150)}"
