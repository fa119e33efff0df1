"""What Oxigraph's RDF/XML parser leaves out.

It takes a file that is cut short, or any XML, and it names no line. It refuses `xml:lang=""` and an empty XML literal,
changes other XML literals, and drops a `parseType` that it does not know. A document with any of these is rewritten.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from xml.parsers import expat

from pyoxigraph import Literal, Quad, parse

from boxql import limits
from boxql.errors import InvalidInput, LimitExceeded
from boxql.store.admission import TOO_DEEP
from boxql.store.forms import literal_of, with_literal
from boxql.store.reading import Reading
from boxql.store.source import Source, lines, stream

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_MISREAD = (re.compile(rb"""parseType\s*=\s*["'](?!Resource|Collection)"""), re.compile(rb"""lang\s*=\s*(?:""|'')"""))
# Stands in for `xml:lang=""` while Oxigraph reads.
_NO_LANGUAGE = "x-boxql-none"
_ATTRIBUTE = str.maketrans({"&": "&amp;", "<": "&lt;", '"': "&quot;", "\t": "&#x9;", "\n": "&#xA;", "\r": "&#xD;"})
_OTHER_XML = {"Ontology": "OWL/XML. Save it as RDF/XML or Turtle", "html": "a web page, not RDF/XML"}


class RdfXml(Reading):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._misread = _is_misread(source.chunks())

    def chunks(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
        chunks = _checked(self.source.chunks(progress), self.source)
        return _Rewriter(self.source.name).chunks(chunks) if self._misread else chunks

    def mended(self, quads: Iterable[Quad]) -> Iterable[Quad]:
        return map(_without_stand_in, quads) if self._misread else quads

    def is_repairable(self, error: SyntaxError) -> bool:
        return error.msg.startswith("error while")

    def place(self, *, lenient: bool) -> str:
        """Feeds the parser one line at a time, and sees how far it gets."""
        number = 0

        def counted() -> Iterator[bytes]:
            nonlocal number
            for line in lines(self.chunks()):
                number += 1
                yield line

        try:
            for _ in parse(stream(counted()), self.source.format, base_iri=self.source.base, lenient=lenient):
                pass
        except SyntaxError:
            pass
        return f"{self.source.name}, line {number}"


def _is_misread(chunks: Iterator[bytes]) -> bool:
    tail = b""
    for chunk in chunks:
        if any(pattern.search(tail + chunk) for pattern in _MISREAD):
            return True
        tail = chunk[-100:]
    return False


def _without_stand_in(quad: Quad) -> Quad:
    literal = literal_of(quad)
    return with_literal(quad, Literal(literal.value)) if literal and literal.language == _NO_LANGUAGE else quad


def _checked(chunks: Iterator[bytes], source: Source) -> Iterator[bytes]:
    """Passes the chunks on while they are well-formed XML, and not plainly something other than RDF."""
    parser = expat.ParserCreate()

    def check_root(element: str, attributes: dict[str, str]) -> None:
        parser.StartElementHandler = None
        foreign = source.generic and RDF not in attributes.values()
        if problem := _OTHER_XML.get(element, foreign and "XML, but not RDF/XML"):
            raise InvalidInput(f"{source.name}, line {parser.CurrentLineNumber}: this is {problem}.")

    parser.StartElementHandler = check_root
    try:
        for chunk in chunks:
            parser.Parse(chunk)
            yield chunk
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code).replace("no element found", "the document ends too early")
        place = f"{source.name}, line {error.lineno}, column {error.offset + 1}"
        raise InvalidInput(f"{place}: bad XML: {cause}.") from error


class _Rewriter:
    """Writes each XML literal as a typed text, in exclusive canonical XML. Each element stays on its line."""

    def __init__(self, name: str) -> None:
        self._name, self._line = name, 1
        self._output: list[str] = []
        # For each open element: the namespaces in force, and how many triple terms it is in.
        self._open: list[tuple[dict[str, str], int]] = [({"": ""}, 0)]
        # For an XML literal and each open element in it: the namespaces that the literal has declared.
        self._declared: list[dict[str, str]] = []
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.CommentHandler = lambda text: self._in_literal(f"<!--{text}-->")
        parser.ProcessingInstructionHandler = lambda name, text: self._in_literal(f"<?{name}{text and ' '}{text}?>")
        parser.ExternalEntityRefHandler = lambda *_: 0

    def chunks(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            for chunk in chunks:
                self._parser.Parse(chunk)
                if self._output:
                    yield self._taken()
            self._parser.Parse(b"", True)
        except expat.ExpatError as error:
            raise InvalidInput(f"{self._place()}: no external entity is read.") from error
        yield self._taken()

    def _place(self) -> str:
        return f"{self._name}, line {self._parser.CurrentLineNumber}"

    def _taken(self) -> bytes:
        text, self._output = "".join(self._output), []
        return text.encode()

    def _start(self, element: str, attributes: dict[str, str]) -> None:
        namespaces, depth = self._open[-1]
        if own := {name[6:]: value for name, value in attributes.items() if name.partition(":")[0] == "xmlns"}:
            namespaces = namespaces | own
        if self._declared:
            self._in_literal(self._canonical_tag(element, attributes, namespaces))
        else:
            depth += self._mend(attributes, namespaces) == "Triple"
            if depth > limits.NESTING:
                raise LimitExceeded(f"{self._place()}: a triple {TOO_DEEP}.")
            breaks, self._line = "\n" * (self._parser.CurrentLineNumber - self._line), self._parser.CurrentLineNumber
            self._output.append(f"<{element}{breaks}{_written(attributes.items())}>")
        self._open.append((namespaces, depth))

    def _mend(self, attributes: dict[str, str], namespaces: dict[str, str]) -> str | None:
        """Changes the attributes to what Oxigraph reads rightly, and returns the element's parse type."""
        if attributes.get("xml:lang") == "":
            attributes["xml:lang"] = _NO_LANGUAGE
        for name, value in attributes.items():
            prefix, _, local = name.partition(":")
            if local == "parseType" and namespaces.get(prefix) == RDF:
                if value == "Triple":
                    attributes.setdefault(f"{prefix}:version", "1.2")
                elif value not in ("Resource", "Collection"):
                    if other := [a for a in attributes if a not in (name, f"{prefix}:ID") and not a.startswith("xml")]:
                        raise InvalidInput(f"{self._place()}: an XML literal cannot also have {other[0]}.")
                    del attributes[name]
                    attributes[f"{prefix}:datatype"] = f"{RDF}XMLLiteral"
                    self._declared.append({"": ""})
                return value
        return None

    def _canonical_tag(self, element: str, attributes: dict[str, str], namespaces: dict[str, str]) -> str:
        def order(name: str) -> tuple[str, str]:
            prefix, _, local = name.rpartition(":")
            return prefix and namespaces.get(prefix, "http://www.w3.org/XML/1998/namespace"), local

        names = sorted((name for name in attributes if name.partition(":")[0] != "xmlns"), key=order)
        used = {element.rpartition(":")[0], *(name.partition(":")[0] for name in names if ":" in name)}
        new = {prefix: namespaces[prefix] for prefix in sorted(used & namespaces.keys())}
        declarations = [(f"xmlns:{p}".rstrip(":"), iri) for p, iri in new.items() if self._declared[-1].get(p) != iri]
        self._declared.append(self._declared[-1] | new)
        return f"<{element}{_written([*declarations, *((name, attributes[name]) for name in names)])}>"

    def _end(self, element: str) -> None:
        self._open.pop()
        del self._declared[-1:]
        if self._declared:
            self._in_literal(f"</{element}>")
        else:
            self._output.append(f"</{element}>")

    def _text(self, text: str) -> None:
        self._write(xml_text(text) if self._declared else text)

    def _in_literal(self, markup: str) -> None:
        if self._declared:
            self._write(markup)

    def _write(self, text: str) -> None:
        self._line += text.count("\n")
        self._output.append(xml_text(text))


def xml_text(text: str) -> str:
    """`str.translate` takes ten times as long."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#xD;")


def _written(attributes: Iterable[tuple[str, str]]) -> str:
    return "".join(f' {name}="{value.translate(_ATTRIBUTE)}"' for name, value in attributes)
