"""Disjoint classes. A fact puts an entity into classes by rdf:type, or by the domain or range of its predicate.

Each stored fact is a vote for the classes that it gives. A fact is ruled out if a disjoint class has at least as many
votes as its own. So one wrong fact about an entity does not put all its other facts in the wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from boxql.embed.compiled import compiled
from boxql.embed.evidence.source import Phrase
from boxql.embed.graph import Flags, Ids, ascending
from boxql.model.schema.axioms import OWL, RDF, RDFS, Axioms
from boxql.model.schema.constraints import SLIPS, TOLERANCE, Constraint, EntityId
from boxql.model.schema.entailment import Entailment
from boxql.model.schema.paths import as_facts
from boxql.model.vocabulary import Numbering

# A list of classes that are all disjoint is read up to here, since its pairs grow with the square.
LONGEST_LIST = 500


class Table(NamedTuple):
    """A sparse matrix by rows, with a column for each class that is disjoint from some other."""

    first: Ids
    column: Ids  # ascending within a row
    value: Ids


class Tally(NamedTuple):
    given: Table  # the classes that a fact gives: a row for each entity as a type, then one for each relation
    votes: Table  # a row for each entity
    disjoint: Table  # a row for each class, with the trusted axioms alone


class Classes:
    def __init__(self, entailment: Entailment, axioms: Axioms, entity: EntityId) -> None:
        self.entailment, self._entity, self.terms = entailment, entity, Numbering[Any]()
        lists = [
            members
            for node in axioms.subjects(RDF.type, OWL.AllDisjointClasses)
            for members in axioms.objects(node, OWL.members)
        ] + [members for _, members in axioms.pairs(OWL.disjointUnionOf)]
        groups = [*axioms.pairs(OWL.disjointWith), *([*axioms.members(cell)][:LONGEST_LIST] for cell in lists)]
        pairs = [pair for group in groups for pair in permutations(dict.fromkeys(map(self.terms.add, group)), 2)]
        self._pairs = np.array(pairs, np.int64).reshape(-1, 2)
        self._domains = [
            (relation, class_)
            for predicate, inverse in ((RDFS.domain, 0), (RDFS.range, 1))
            for p, class_ in axioms.pairs(predicate)
            for relation in entailment.paths.used(entailment.below(entailment.relation(p) + inverse))
        ]
        self.typing = entailment.paths.used(entailment.below(entailment.type))

    def constraints(self) -> Iterator[Constraint]:
        if any(self._entity(term) is not None for term in self.terms.terms):
            yield Disjoint(self.entailment, self.typing, (), self, None, tolerance=1)
        for relation in {relation for relation, _ in self._domains}:
            yield Disjoint(self.entailment, [relation], (), self, relation)

    @cached_property
    def tally(self) -> Tally:
        paths, given = self.entailment.paths, self._given()
        graph, classes = paths.graph, len(self.terms)
        entity, relation = graph.slots()
        slots = np.flatnonzero((np.diff(given.indptr)[graph.entities :] > 0)[relation])
        parts = [(entity[slots], graph.entities + relation[slots], np.diff(graph.first_edge)[slots])]
        parts += [(*ends, np.ones_like(ends[0])) for ends in map(graph.edges_of, self.typing)]
        entity, row, count = map(np.concatenate, zip(*parts, strict=True))
        votes = sparse.csr_array((count, (entity, row)), shape=(graph.entities, given.shape[0])) @ given
        members = votes.sign()
        both = members.T @ members
        sizes, (one, other) = both.diagonal(), self._pairs.T
        trusted = both.tocsr()[one, other] <= TOLERANCE * np.minimum(sizes[one], sizes[other]) + SLIPS
        return Tally(*map(_table, (given, votes, _matrix(one[trusted], other[trusted], classes, classes))))

    def _given(self) -> Any:
        paths, entities = self.entailment.paths, self.entailment.paths.graph.entities
        known = [(number, e) for number, term in enumerate(self.terms.terms) if (e := self._entity(term)) is not None]
        column, top = np.array(known, np.int64).reshape(-1, 2).T
        downward = [*self.entailment.below(self.entailment.subclass ^ 1), *self.entailment.twins]
        number, subclass = paths.reach(paths.path(downward, after=downward), top)
        above = _matrix(np.r_[top, subclass], np.r_[column, column[number]], entities, len(self.terms))
        domains = []
        for relation, class_ in self._domains:
            if (e := self._entity(class_)) is not None:
                domains += [(relation, each) for each in above.indices[above.indptr[e] : above.indptr[e + 1]]]
            elif class_ in self.terms.ids:
                domains.append((relation, self.terms.ids[class_]))
        relations, columns = np.array(domains, np.int64).reshape(-1, 2).T
        return sparse.vstack([above, _matrix(relations, columns, paths.graph.relations, len(self.terms))], "csr")


@dataclass(eq=False)
class Disjoint(Constraint):
    classes: Classes
    relation: int | None  # whose domain gives the class. Without one, the target is the class

    def violated(self, sources: Ids, targets: Ids) -> Flags:
        return self._clashes(sources, targets)[1, :] >= 0

    def explain(self, source: int, target: int) -> tuple[Phrase, Ids]:
        entailment, terms, given = self.entailment, self.classes.terms.terms, self.classes.tally.given
        own, rival = self._clashes(np.array([source]), np.array([target]))[:, 0]
        words: Phrase = ("nothing is both a ", terms[own], " and a ", terms[rival], " (owl:disjointWith)")
        if self.relation is not None:
            end, axiom = ("value", "rdfs:range") if self.relation & 1 else ("subject", "rdfs:domain")
            predicate = entailment.predicates.terms[self.relation >> 1]
            words = (f"a {end} of ", predicate, " is a ", terms[own], f" ({axiom}), and ", *words)
        graph = entailment.paths.graph
        edges = np.stack(graph.edges(np.arange(*graph.first_edge[graph.first_slot[source : source + 2]])), 1)
        typed = np.isin(edges[:, 1], self.classes.typing)
        rows = np.where(typed, edges[:, 2], graph.entities + edges[:, 1])
        voting = [row for row in ascending(rows) if rival in given.column[given.first[row] : given.first[row + 1]]]
        return words, as_facts(edges[np.isin(rows, voting[:1])][:1])

    def _clashes(self, sources: Ids, targets: Ids) -> Ids:
        """[2, n] the class that each fact gives, and its rival; or -1."""
        rows = np.array([sources, targets])
        if self.relation is not None:
            rows[1] = self.entailment.paths.graph.entities + self.relation
        _find_clashes(self.classes.tally, rows)
        return rows


def _matrix(rows: Ids, columns: Ids, height: int, width: int) -> Any:
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape=(height, width)).sign()


def _table(matrix: Any) -> Table:
    matrix.sort_indices()
    return Table(*(part.astype(np.int64) for part in (matrix.indptr, matrix.indices, matrix.data)))


@compiled
def _cell(table: Table, row: int, column: int) -> int:
    for place in range(table.first[row], table.first[row + 1]):
        if table.column[place] == column:
            return int(table.value[place])
    return 0


@compiled
def _find_clashes(tally: Tally, rows: Ids) -> None:
    """Overwrites each entity and row of `given` with the two classes that clash."""
    given, votes, disjoint = tally
    for fact in range(rows.shape[1]):
        entity, row = rows[0, fact], rows[1, fact]
        rows[0, fact] = rows[1, fact] = -1
        for place in range(given.first[row], given.first[row + 1]):
            own = given.column[place]
            for vote in range(votes.first[entity], votes.first[entity + 1]):
                if votes.value[vote] >= _cell(votes, entity, own) and _cell(disjoint, own, votes.column[vote]):
                    rows[0, fact], rows[1, fact] = own, votes.column[vote]
