"""A data folder that follows sources, and a dataset to give them."""

from pyoxigraph import CanonicalizationAlgorithm, Dataset, RdfFormat, parse

from boxql.sources.address import locate
from boxql.sources.refresh import Sources
from boxql.store.changes import changes_between
from boxql.store.commit import LoadOptions

PROLOGUE = "PREFIX : <http://example.org/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"
LITERALS = r'''2, 1.5, true, "", " padded ", "é😀\r\n\t\"\\"@en-gb, "2020-01-02"^^xsd:date, "z"^^:type, "_:a <b> ."'''


def sample(links=120, blanks=3):
    """TriG with two named graphs, which share a triple and a blank node."""
    chain = " ".join(f":e{n} :next :e{n + 1} ." for n in range(links))
    parts = " ".join(f':e{n} :part [ :size {n} ; :unit [ :name "m" ] ] .' for n in range(blanks))
    return f"""{PROLOGUE}
        :one {{ {chain} {parts} :e0 :value {LITERALS} ; :shared _:both ; :list (1 1 2) }}
        :two {{ :e0 :next :e1 . _:both :name "both" }}"""


def canonical(quads):
    """Equal for two datasets if they are isomorphic."""
    dataset = Dataset(parse(quads, RdfFormat.TRIG) if isinstance(quads, str) else quads)
    dataset.canonicalize(CanonicalizationAlgorithm.UNSTABLE)
    return set(map(str, dataset))


class Mirror:
    def __init__(self, writer):
        self.writer = writer

    def follow(self, *names, **options):
        """As a server does when it starts. Returns how many changes that made."""
        self.sources = Sources(list(map(locate, names)), LoadOptions(**options))
        before = self.writer.version
        list(self.sources.follow(self.writer))
        return changes_between(before, self.writer.version)

    @property
    def problems(self):
        return [source["problem"] for source in self.sources.status()]

    @property
    def content(self):
        snapshot = self.writer.snapshot
        return canonical(snapshot.as_written(snapshot.store))
