"""Writing RDF and XML results so that they can be read back as they are, or else refusing to."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import IO, Any, cast

from pyoxigraph import (
    BlankNode,
    Literal,
    NamedNode,
    Quad,
    QueryBoolean,
    QueryResultsFormat,
    QuerySolutions,
    QueryTriples,
    RdfFormat,
    Triple,
    serialize,
)

from boxql.errors import InvalidInput
from boxql.store.forms import XSD
from boxql.store.rdfxml import RDF, xml_text

# Those that Oxigraph alone might write wrongly.
CHECKED_FORMATS = (RdfFormat.RDF_XML, RdfFormat.N3, RdfFormat.JSON_LD)
# XML 1.0 has no way to write these, not even as references.
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_NOT_XML = re.compile(rb"[%b]|\xef\xbf[\xbe\xbf]" % re.escape(_CONTROLS))
# The letters that every XML parser takes in a name: Latin, Greek and Cyrillic, kana, and the common Han and Hangul.
_LETTER = "A-Za-z_À-ÖØ-öø-ıĴ-ľŁ-ňŊ-žΑ-ΡΣ-ώЁ-ЌЎ-яё-ќぁ-ゔァ-ヺ一-龥가-힣"
_NAME_END = re.compile(rf"[{_LETTER}0-9.\-]*")
_NOT_PREDICATES = {
    RDF + name
    for name in "RDF ID about parseType resource nodeID datatype Description li aboutEach aboutEachPrefix bagID".split()  # noqa: SIM905
}
_ITS = 'rdf:version="1.2" xmlns:its="http://www.w3.org/2005/11/its" its:version="2.0" its:dir'


def write_rdf(
    statements: Iterable[Quad] | Iterable[Triple], output: IO[bytes], format: RdfFormat, prefixes: Mapping[str, str]
) -> None:
    """Raises if the syntax cannot hold a statement. What was written until then is not a whole document."""
    if format == RdfFormat.RDF_XML:
        output = _well_formed(output)
        for piece in _RdfXml(prefixes).pieces(statements):
            output.write(piece.encode())
        return
    if format in (RdfFormat.N3, RdfFormat.JSON_LD):
        statements = _without_rdf_12(statements, format)
    serialize(statements, output, format, prefixes=dict(prefixes))


def write_results(
    results: QuerySolutions | QueryBoolean | QueryTriples,
    output: IO[bytes],
    format: RdfFormat | QueryResultsFormat,
    prefixes: Mapping[str, str] | None = None,
) -> None:
    """A query's results, in a format of their kind."""
    if isinstance(format, QueryResultsFormat):
        assert not isinstance(results, QueryTriples)
        results.serialize(_well_formed(output) if format == QueryResultsFormat.XML else output, format)
    elif prefixes or format in CHECKED_FORMATS:
        write_rdf(cast(QueryTriples, results), output, format, prefixes or {})
    else:  # Faster, since no triple passes through Python.
        cast(QueryTriples, results).serialize(output, format)


def _well_formed(output: IO[bytes]) -> IO[bytes]:
    """A file for Oxigraph to write XML to. It would write any character as it is."""
    return cast(IO[bytes], _XmlOutput(output))


class _XmlOutput:
    def __init__(self, output: IO[bytes]) -> None:
        self._output, self._tail = output, b""
        self.flush = output.flush

    def write(self, data: bytes) -> int:
        doubtful = len(data.translate(None, _CONTROLS)) < len(data) or b"\xbf" in data or b"\xef" in self._tail
        if doubtful and (found := _NOT_XML.search(self._tail + data)):
            raise InvalidInput(f"XML cannot hold the character U+{ord(found[0].decode()):04X}. Use another format.")
        self._tail = data[-2:]
        # A parser would read it as a line end.
        self._output.write(data.replace(b"\r", b"&#xD;"))
        return len(data)


def _without_rdf_12(statements: Iterable[Any], format: RdfFormat) -> Iterator[Any]:
    for statement in statements:
        term = statement.object
        if isinstance(term, Triple) or (format == RdfFormat.N3 and isinstance(term, Literal) and term.direction):
            what = "a triple term" if isinstance(term, Triple) else "a text's direction"
            raise InvalidInput(f"{format.name} cannot hold {what}, as in {str(statement)[:200]}. Use Turtle or TriG.")
        yield statement


class _RdfXml:
    """Oxigraph's own writer gives broken XML for many predicates, classes and blank nodes."""

    def __init__(self, prefixes: Mapping[str, str]) -> None:
        usable = (name for name in prefixes if re.fullmatch(r"(?!xml|rdf$|its$|ns$)[a-z][\w.-]*", name, re.I | re.A))
        self._prefixes = {prefixes[name]: name for name in usable if _is_namespace(prefixes[name])} | {RDF: "rdf"}
        self._tags = lru_cache(maxsize=100_000)(self._find_tags)

    def pieces(self, statements: Iterable[Any]) -> Iterator[str]:
        declarations = "".join(f"\n\txmlns:{name}={_quoted(iri)}" for iri, name in self._prefixes.items())
        lines = [f'<?xml version="1.0" encoding="UTF-8"?>\n<rdf:RDF{declarations}>\n']
        for subject, group in groupby(statements, lambda statement: statement.subject):
            lines.append(f"\t<rdf:Description {_node(subject, 'about')}>\n")
            for statement in group:
                lines.append(f"\t\t{self._property(statement)}\n")
                if len(lines) > 100:
                    yield "".join(lines)
                    lines.clear()
            lines.append("\t</rdf:Description>\n")
        yield "".join(lines) + "</rdf:RDF>\n"

    def _property(self, statement: Quad | Triple) -> str:
        (start, end), term = self._tags(statement.predicate.value), statement.object
        if isinstance(term, Literal):
            return f"{start}{_literal_attributes(term)}>{xml_text(term.value)}{end}"
        if isinstance(term, Triple):
            inner = f"<rdf:Description {_node(term.subject, 'about')}>{self._property(term)}</rdf:Description>"
            return f'{start} rdf:version="1.2" rdf:parseType="Triple">{inner}{end}'
        return f"{start} {_node(term, 'resource')}/>"

    def _find_tags(self, predicate: str) -> tuple[str, str]:
        name = cast(re.Match[str], _NAME_END.match(predicate[::-1]))[0][::-1].lstrip("0123456789.-")
        namespace = predicate.removesuffix(name)
        if not name or predicate in _NOT_PREDICATES or not _is_namespace(namespace):
            raise InvalidInput(f"RDF/XML has no element name for the predicate <{predicate}>. Use another syntax.")
        if prefix := self._prefixes.get(namespace):
            return f"<{prefix}:{name}", f"</{prefix}:{name}>"
        return f"<ns:{name} xmlns:ns={_quoted(namespace)}", f"</ns:{name}>"


def _is_namespace(iri: str) -> bool:
    return iri not in ("http://www.w3.org/2000/xmlns/", "http://www.w3.org/XML/1998/namespace")


def _node(term: NamedNode | BlankNode | Triple, attribute: str) -> str:
    assert not isinstance(term, Triple)
    if isinstance(term, NamedNode):
        return f"rdf:{attribute}={_quoted(term.value)}"
    label = term.value
    return f'rdf:nodeID="b{label if label.isascii() and label.isalnum() else "_" + label.encode().hex()}"'


def _literal_attributes(literal: Literal) -> str:
    if language := literal.language:
        return f' xml:lang="{language}"' + (f' {_ITS}="{literal.direction}"' if literal.direction else "")
    datatype = literal.datatype.value
    return "" if datatype == f"{XSD}string" else f" rdf:datatype={_quoted(datatype)}"


def _quoted(iri: str) -> str:
    return f'"{iri.replace("&", "&amp;")}"'
