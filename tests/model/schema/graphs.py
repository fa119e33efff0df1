"""A schema over some Turtle, asked in prefixed names."""

import numpy as np
from pyoxigraph import NamedNode, RdfFormat, Store

from boxql.embed.graph import Graph
from boxql.model.contents import Reader
from boxql.model.options import TrainingOptions
from boxql.model.schema.restrictions import plumbing_in, restricted, simplified
from boxql.model.schema.schema import Schema
from boxql.model.vocabulary import Vocabulary
from boxql.store.names import prefixed

PREFIXES = {
    "": "http://example.org/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sh": "http://www.w3.org/ns/shacl#",
}
HEAD = "".join(f"PREFIX {name}: <{iri}>\n" for name, iri in PREFIXES.items())


def store_of(text):
    store = Store()
    store.load(HEAD + text, RdfFormat.TRIG)
    return store


def short(term):
    if property_ := restricted(term):
        return f"some{short(property_)}"
    return prefixed(term, PREFIXES).replace("rdf:type", "a") if isinstance(term, NamedNode) else str(term)


def times(count, template):
    return " ".join(template.format(i=i, next=i + 1, few=i % 3) for i in range(count))


class Asked:
    def __init__(self, text, vocabulary=None, habits=None):
        store, vocabulary = store_of(text), vocabulary or Vocabulary()
        quads = simplified(store, plumbing_in(store))
        self.stored = Reader(None, vocabulary, TrainingOptions()).links(quads)[:, :3].astype(int)
        self.entities, self.predicates = (
            [short(term) for term in numbering.terms] for numbering in (vocabulary.entities, vocabulary.predicates)
        )
        graph = Graph.of(self.stored, len(self.entities), len(self.predicates))
        self.schema = Schema.of(graph, vocabulary, store.quads_for_pattern, habits)

    def ids(self, fact):
        subject, predicate, object_ = fact.split()
        return np.array([self.entities.index(subject), self.predicates.index(predicate), self.entities.index(object_)])

    def texts(self, facts):
        return [f"{self.entities[s]} {self.predicates[p]} {self.entities[o]}" for s, p, o in facts]

    def entails(self, fact):
        return self.schema.entails(self.ids(fact)[None])[0]

    def forbids(self, fact):
        return self.schema.forbids(self.ids(fact)[None])[0]

    def breaches(self):
        return set(self.texts(self.schema.breaches))

    def reason(self, fact):
        for _, reason in self.schema.reasons(self.ids(fact)[None]):
            return "".join(map(short, reason.text)), self.texts(reason.facts)
        return None
