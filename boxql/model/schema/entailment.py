"""The facts that follow from stored ones. Each relation has a few paths, and holds wherever one of them leads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pyoxigraph import NamedNode

from boxql.embed.evidence.source import Phrase, listed
from boxql.embed.graph import Flags, Ids
from boxql.model.schema.axioms import OWL, RDF, RDFS, Axioms
from boxql.model.schema.paths import NONE, Path, Paths, as_facts, reverse
from boxql.model.schema.restrictions import restricted
from boxql.model.vocabulary import Numbering

_SAME: Phrase = ("what holds for one name of a thing holds for the others (owl:sameAs)",)
_MEMBERS: Phrase = ("a member of a class is a member of its superclasses (rdfs:subClassOf)",)
_INHERITED: Phrase = ("a class has the restrictions of its superclasses (rdfs:subClassOf)",)


class Rule(NamedTuple):
    path: Path
    relation: int  # that the path gives
    chaining: Phrase = _SAME  # the axiom that allows more than one edge


class Entailment:
    def __init__(self, paths: Paths, predicates: Numbering[NamedNode], axioms: Axioms) -> None:
        # Axioms also speak of predicates that no fact has. They get the next ids, in this copy.
        self.paths, self.predicates = paths, Numbering(predicates.terms)
        self._narrower: dict[int, dict[int, Phrase]] = defaultdict(dict)
        for narrow, wide, words in self._implications(axioms):
            self._narrower[wide].setdefault(narrow, words)
            self._narrower[wide ^ 1].setdefault(narrow ^ 1, words)
        self.transitive = [self.relation(p) for p in axioms.subjects(RDF.type, OWL.TransitiveProperty)]
        self.type, self.subclass, self._same = map(self.relation, (RDF.type, RDFS.subClassOf, OWL.sameAs))
        self._below: dict[int, dict[int, tuple[Phrase, ...]]] = {}
        self._rules: dict[int, list[Rule]] = {}
        self.twins = paths.used(self.below(self._same))

    def relation(self, predicate: NamedNode) -> int:
        return 2 * self.predicates.add(predicate)

    def below(self, relation: int) -> dict[int, tuple[Phrase, ...]]:
        """The relations that imply this one, itself included, each with the axioms that say so."""
        if relation not in self._below:
            found: dict[int, tuple[Phrase, ...]] = {relation: ()}
            for wide in (queue := [relation]):
                for narrow, words in self._narrower.get(wide, {}).items():
                    if narrow not in found:
                        found[narrow] = (words, *found[wide])
                        queue.append(narrow)
            self._below[relation] = found
        return self._below[relation]

    def rules(self, relation: int) -> list[Rule]:
        """At least one, if the relation holds anywhere."""
        if relation not in self._rules:
            plain = Rule(self.paths.path(self.below(relation), self.twins, self.twins), relation)
            kept: list[tuple[set[tuple[int, ...]], Rule]] = []
            for rule in sorted([plain, *self._chains(relation)], key=lambda rule: -len(rule.path)):
                moves = set(map(tuple, rule.path.tolist()))
                if any(move[0] < move[2] for move in moves) and not any(moves <= wider for wider, _ in kept):
                    kept.append((moves, rule))
            self._rules[relation] = [rule for _, rule in kept]
        return self._rules[relation]

    def adds_to(self, relation: int) -> bool:
        """Whether it may hold where it is not stored."""
        return any(rule.path.tolist() != [[0, relation, 1]] for rule in self.rules(relation))

    def holds(self, relation: int, sources: Ids, targets: Ids, without: int = NONE) -> Flags:
        found = np.zeros(len(sources), bool)
        for rule in self.rules(relation):
            found |= self.paths.connects(rule.path, sources, targets, without)
        return found

    def same(self, some: Ids, others: Ids) -> Flags:
        found: Flags = some == others
        return found | self.holds(self._same, some, others) if self.twins else found

    def reason(self, relation: int, source: int, target: int, without: int = NONE) -> tuple[Phrase, Ids] | None:
        """The axioms by which it follows, and the stored facts."""
        found = [(self.paths.between(rule.path, source, target, without), rule) for rule in self.rules(relation)]
        if not (found := [(edges, rule) for edges, rule in found if len(edges)]):
            return None
        edges, rule = min(found, key=lambda pair: len(pair[0]))
        used = edges[:, 1].tolist()
        axioms = self.below(relation)[used[0]] if len(used) == 1 else self._axioms(relation, rule, used)
        return listed(dict.fromkeys(axioms), ", and "), as_facts(edges)

    def _axioms(self, relation: int, rule: Rule, used: list[int]) -> Iterator[Phrase]:
        """Those that a path of several edges rests on."""
        steps = self.below(rule.relation)
        proper = [r for r in used if r in steps or r not in self.twins]
        implied = self.below(self.subclass ^ (rule.relation & 1)) | steps
        yield from (words for r in proper for words in implied.get(r, ()))
        yield from [rule.chaining] * (len(proper) > 1) + [_SAME] * (len(proper) < len(used))
        yield from self.below(relation)[rule.relation]

    def _implications(self, axioms: Axioms) -> Iterator[tuple[int, int, Phrase]]:
        relation = self.relation
        for p in axioms.subjects(RDF.type, OWL.SymmetricProperty):
            yield relation(p) ^ 1, relation(p), (p, " is symmetric (owl:SymmetricProperty)")
        for p, q in axioms.pairs(RDFS.subPropertyOf):
            yield relation(p), relation(q), (p, " is a sub-property of ", q, " (rdfs:subPropertyOf)")
        for p, q in axioms.pairs(OWL.equivalentProperty):
            words = p, " is equivalent to ", q, " (owl:equivalentProperty)"
            yield from ((relation(p), relation(q), words), (relation(q), relation(p), words))
        for p, q in axioms.pairs(OWL.inverseOf):
            words = p, " is the inverse of ", q, " (owl:inverseOf)"
            yield from ((relation(p), relation(q) ^ 1, words), (relation(q) ^ 1, relation(p), words))

    def _chains(self, relation: int) -> Iterator[Rule]:
        path, twins = self.paths.path, self.twins
        upward = [*self.below(self.subclass), *twins]
        for narrow in self.below(relation):
            forward, term = narrow & ~1, self.predicates.terms[narrow >> 1]
            steps, chains = self.below(forward), []
            if forward in self.transitive:
                chains.append((path(steps, twins, [*steps, *twins]), (term, " is transitive (owl:TransitiveProperty)")))
            if forward == self.type:
                chains.append((path(steps, twins, upward), _MEMBERS))
            if restricted(term):
                chains.append((path(steps, upward, twins), _INHERITED))
            yield from (Rule(reverse(chain) if narrow & 1 else chain, narrow, words) for chain, words in chains)
