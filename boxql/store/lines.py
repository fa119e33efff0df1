"""N-Triples and N-Quads, which Oxigraph loads by itself. Only the few lines that a check could concern pass Python."""

from collections.abc import Iterator
from dataclasses import dataclass

from pyoxigraph import RdfFormat, Store, parse

from boxql import limits
from boxql.store.admission import checked_text, has_triple_term
from boxql.store.forms import CARET, Arrivals
from boxql.store.source import stream
from boxql.store.terms import Graph, in_graph

# Escapes can make a line six times as long, so no shorter one can pass the limit.
_SHORT_BYTES = limits.TRIPLE_BYTES // 8


class NotByLines(Exception):
    """Nothing was added, and the document has to be read quad by quad."""


@dataclass(frozen=True)
class Lines:
    """A document in one of these syntaxes. `to_graph` takes the triples that name no graph."""

    chunks: Iterator[bytes]
    format: RdfFormat
    to_graph: Graph | None

    def load(self, store: Store, arrivals: Arrivals) -> None:
        store.bulk_load(stream(self._checked(arrivals)), self.format, to_graph=self.to_graph)

    def _checked(self, arrivals: Arrivals) -> Iterator[bytes]:
        unended: list[bytes] = []
        for chunk in self.chunks:
            ended, newline, rest = chunk.rpartition(b"\n")
            if newline:
                self._check(b"".join([*unended, ended]), arrivals)
                unended.clear()
            unended.append(rest)
            yield chunk
        self._check(b"".join(unended), arrivals)

    def _check(self, lines: bytes, arrivals: Arrivals) -> None:
        if len(lines) < _SHORT_BYTES and not has_triple_term(lines):
            if CARET not in lines:
                return
            lines = b"\n".join([line for line in lines.split(b"\n") if CARET in line])
        try:
            text = checked_text(list(in_graph(parse(lines, self.format, rename_blank_nodes=True), self.to_graph)))
        except SyntaxError:  # Its line number would be wrong.
            raise NotByLines from None
        known = len(arrivals.changed)
        arrivals.note(text)
        # A written form is kept by the text of its quad, and Oxigraph does not tell what it names a blank node.
        if len(arrivals.changed) > known and b"_:" in text:
            raise NotByLines
