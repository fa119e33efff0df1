"""From a document to its quads. RDF/XML and JSON-LD each have a subclass, for what Oxigraph's parsers get wrong."""

from collections.abc import Callable, Iterable, Iterator

from pyoxigraph import Quad, parse

from boxql.store.admission import shallow
from boxql.store.source import Source, stream


class Reading:
    """Turtle and its kin. `notices` is complete once the quads have been read."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.notices: list[str] = []

    def chunks(self, progress: Callable[[int], None] = lambda _: None) -> Iterator[bytes]:
        """What the parser is given."""
        return shallow(self.source.chunks(progress), self.source.name)

    def parsed(self, chunks: Iterator[bytes], *, only_triples: bool) -> Iterable[Quad]:
        """Raises a SyntaxError at the first fault."""
        format, base = self.source.format, self.source.base
        return parse(stream(chunks), format, base_iri=base, rename_blank_nodes=True, without_named_graphs=only_triples)

    def mended(self, quads: Iterable[Quad]) -> Iterable[Quad]:
        """Undoes what `chunks` has put in for the parser's sake."""
        return quads

    def is_repairable(self, error: SyntaxError) -> bool:
        """Whether lenient loading gets past this fault."""
        return True

    def place(self, *, lenient: bool) -> str:
        """Where the first fault is, as far as the parser's error does not tell."""
        return self.source.name
