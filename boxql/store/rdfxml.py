"""What Oxigraph's RDF/XML parser leaves out: it takes a file that is cut short, or any XML, and it names no line."""

from collections.abc import Iterator
from xml.parsers import expat

from pyoxigraph import parse

from boxql.errors import InvalidInput
from boxql.store.source import Source, lines, stream

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"


def checked(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Passes the chunks on while they are well-formed XML whose root declares the RDF namespace."""
    parser = expat.ParserCreate()

    def check_root(element: str, attributes: dict[str, str]) -> None:
        parser.StartElementHandler = None
        if element == "Ontology" or _RDF not in attributes.values():
            problem = "OWL/XML. Save it as RDF/XML or Turtle" if element == "Ontology" else "XML, but not RDF/XML"
            raise InvalidInput(f"{name}, line {parser.CurrentLineNumber}: this is {problem}.")

    parser.StartElementHandler = check_root
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            yield chunk
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code).replace("no element found", "the document ends too early")
        raise InvalidInput(f"{name}, line {error.lineno}, column {error.offset + 1}: bad XML: {cause}.") from error


def failing_line(source: Source, *, lenient: bool) -> int:
    """Feeds the parser one line at a time, and sees how far it gets."""
    number = 0

    def counted() -> Iterator[bytes]:
        nonlocal number
        for line in lines(source.chunks()):
            number += 1
            yield line

    try:
        for _ in parse(stream(counted()), source.format, base_iri=source.base, lenient=lenient):
            pass
    except SyntaxError:
        pass
    return number
