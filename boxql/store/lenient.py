"""Reading a faulty document. What it yields is valid RDF, so that the store can always be queried and exported."""

import re
import secrets
from collections.abc import Iterable, Iterator
from typing import IO, Any
from urllib.parse import quote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, Triple, parse

from boxql.store.source import Source, lines, stream

_NOT_IN_IRIS = re.compile(r'[\x00-\x20\x7f-\x9f<>"{}|\\^`\[\]]|%(?![0-9A-Fa-f]{2})')
# Faults that are named one by one. The rest are counted.
_NAMED = 10


def fault(error: SyntaxError, first_line: int = 1) -> str:
    """The place and the cause of a parser's error."""
    cause = re.sub(r"^Parser error [^:]*: ", "", error.msg).rstrip(".")
    if not error.lineno:
        return cause
    until = f" to line {error.end_lineno}" if first_line == 1 and (error.end_lineno or 0) > error.lineno else ""
    return f"line {error.lineno + first_line - 1}, column {error.offset}{until}: {cause}"


class Repairs:
    """Percent-encodes what an IRI may not hold, mends `en_US`, and skips the statements that are past repair."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._scope = secrets.token_hex(8)
        self._repaired: dict[str, str] = {}
        self._skipped: list[str] = []
        self.kept = 0

    def quads(self, chunks: Iterator[bytes]) -> Iterator[Quad]:
        for quad in self._parsed(chunks):
            try:
                yield Quad(*map(self._term, quad))
                self.kept += 1
            except ValueError as error:
                self._skipped.append(f"{str(quad)[:200]}: {error}")

    def notices(self) -> Iterator[str]:
        repaired = [f"{old} as {new}" for old, new in self._repaired.items()]
        for action, cases in (("let through", repaired), ("skipped", self._skipped)):
            yield from (f"{self._source.name}: {action} {case}" for case in cases[:_NAMED])
            if len(cases) > _NAMED:
                yield f"{self._source.name}: {action} {len(cases) - _NAMED:,} more"

    def _parsed(self, chunks: Iterator[bytes]) -> Iterator[Quad]:
        format = self._source.format
        # Where a line is a statement, each is read alone, so that an open quote cannot swallow the lines after it.
        by_line = format in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS)
        pieces: Iterable[bytes | IO[bytes]] = map(bytes.rstrip, lines(chunks)) if by_line else [stream(chunks)]
        for number, piece in enumerate(pieces, 1):
            parser, line = parse(piece, format, base_iri=self._source.base, lenient=True), None
            while True:
                try:
                    yield from parser
                    break
                except SyntaxError as error:
                    # These parsers lose their place, and would go on with triples that the file does not state.
                    if format in (RdfFormat.RDF_XML, RdfFormat.JSON_LD):
                        raise
                    if line is None or error.lineno != line:
                        self._skipped.append(fault(error, number))
                    line = error.lineno

    def _term(self, term: Any) -> Any:
        match term:
            case NamedNode(value):
                try:
                    return NamedNode(value)
                except ValueError:
                    mended = NamedNode(_NOT_IN_IRIS.sub(lambda found: quote(found[0]), value.strip()))
                    self._repaired[f"<{value}>"] = str(mended)
                    return mended
            case BlankNode(label):
                return BlankNode(f"{self._scope}_{label.encode().hex()}")
            case Literal(value) if term.language == "":
                return Literal(value)
            case Literal(value) if language := term.language:
                literal = Literal(value, language=language.replace("_", "-"), direction=term.direction)
                if literal.language != language:
                    self._repaired[f"@{language}"] = f"@{literal.language}"
                return literal
            case Literal(value) if term.datatype.value.endswith(("-ns#langString", "-ns#dirLangString")):
                self._repaired[f"^^{term.datatype}"] = "a plain string"
                return Literal(value)
            case Literal(value):
                return Literal(value, datatype=self._term(term.datatype))
            case Triple():
                return Triple(*map(self._term, term))
        return term
