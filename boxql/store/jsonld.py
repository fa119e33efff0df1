"""JSON-LD has its parsers drop, without a word, each triple that has a bad IRI or tag, and each key that is no IRI."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse, serialize

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.reading import Reading

_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"', re.DOTALL)
_NOT_BRACES = bytes(set(range(256)) - set(b"{}"))
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
# Keys that are named in a message. The rest are counted.
_NAMED = 10


class BadTerm(SyntaxError):
    """A term that JSON-LD would drop with its triple."""


class JsonLd(Reading):
    def chunks(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
        """One piece: the parser holds all of the document anyway. Its time grows with the square of the depth."""
        content = b"".join(self.source.chunks(progress))
        braces = _STRING.sub(b"", content).translate(None, _NOT_BRACES)
        if max(accumulate(1 if brace == ord("{") else -1 for brace in braces), default=0) > limits.JSON_NESTING:
            raise LimitExceeded(f"{self.source.name}: its objects are nested past the limit of {limits.JSON_NESTING}.")
        return iter([content])

    def parsed(self, chunks: Iterator[bytes], *, only_triples: bool) -> Iterable[Quad]:
        content, name = b"".join(chunks), self.source.name

        def read(*, lenient: bool) -> list[Quad]:
            parser = partial(parse, base_iri=self.source.base, rename_blank_nodes=True, lenient=lenient)
            return list(parser(content, RdfFormat.JSON_LD, without_named_graphs=only_triples))

        quads, keys = read(lenient=True), list[str]()
        if not _are_valid(quads):
            keys = list(
                dict.fromkeys(quad.predicate.value for quad in quads if not _SCHEME.match(quad.predicate.value))
            )
            for quad in quads:
                if _SCHEME.match(quad.predicate.value):
                    _check(quad)
            quads = read(lenient=False)
        listed = ", ".join(map(repr, keys[:_NAMED])) + (f" and {len(keys) - _NAMED:,} more" if keys[_NAMED:] else "")
        if not quads and (keys or self.source.generic):
            cause = f": no @context gives an IRI for {listed}" if keys else ""
            raise InvalidInput(f"{name}: this is JSON, but it states no triple{cause}.")
        if keys:
            self.notices.append(f"{name}: left out the keys for which no @context gives an IRI: {listed}")
        return quads

    def is_repairable(self, error: SyntaxError) -> bool:
        return isinstance(error, BadTerm)


def _are_valid(quads: list[Quad]) -> bool:
    try:
        return list(parse(serialize(quads, format=RdfFormat.N_QUADS), RdfFormat.N_QUADS)) == quads
    except SyntaxError, MemoryError:
        return False


def _check(quad: Quad) -> None:
    for term in quad:
        try:
            if isinstance(term, Literal) and term.language is not None:
                Literal("", language=term.language)
            elif isinstance(term, NamedNode | BlankNode):
                type(term)(term.value)
        except ValueError as error:
            raise BadTerm(f"{str(term)[-200:]} is not valid: {error}") from None
