"""Explains a predicted row: the facts that it assumes, and the stored facts that the ranker weighed for each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from pyoxigraph import Triple, Variable

from boxql.answer.question import Entity, Question, Witness
from boxql.answer.search.plan import Bind, Check, Hop
from boxql.answer.search.rows import Rows
from boxql.answer.search.solver import Solver
from boxql.embed.evidence.buffer import PEERS, RULE, SIBLINGS
from boxql.embed.graph import Ids
from boxql.grammar.dag import Branch

LEADS = {RULE: "because", PEERS: "as in the like case", SIBLINGS: "as with the like answer"}
NO_PATH = "from its likeness to other facts, with no stored path"
# How many reasons are given for an assumed fact, and how strong any but the first must be beside the first.
REASONS, STRONG = 2, 0.5


@dataclass(frozen=True)
class Explainer:
    solver: Solver
    name: Callable[[Entity], str]

    def witness(self, row: Rows) -> Witness:
        branch = self.solver.question.branches[row.branch[0]]
        row, graph = self._completed(row), self.solver.search.links.graph
        assumed, followed, cited, sentences = [], [], [], []
        for hops in self._directions(branch):
            asked = [self._ids(row, hop) for hop in hops]
            source, relation, target = asked[0]
            fact = self._triple(source, relation, target)
            if target in graph.follow(np.array([source]), np.array([relation]))[1]:
                followed.append(fact)
                continue
            reasons = sorted(
                (r for ids in asked for r in self.solver.search.links.evidence.reasons(*ids)), key=lambda r: -r[1]
            )
            paths = {
                self._path(path): column
                for column, strength, path in reasons[:REASONS]
                if strength >= STRONG * reasons[0][1]
            }
            support = [f"{LEADS[column]}: {self._text(*path)}" for path, column in paths.items()]
            sentences.append(f"Assumed: {self._text(fact)}, {'; and '.join(support) or NO_PATH}.")
            assumed.append(fact)
            cited += [fact for path in paths for fact in path]
        if followed:
            sentences.append(f"Stored: {self._text(*followed)}.")
        return Witness(tuple(assumed), tuple(dict.fromkeys(followed + cited)), " ".join(sentences))

    def _directions(self, branch: Branch) -> Iterator[list[Hop]]:
        """For each edge, the directions in which the search scored it."""
        for step in self.solver.steps(branch):
            if isinstance(step, Bind):
                yield from ([hop] for hop in step.hops)
            elif isinstance(step, Check):
                yield [Hop(step.edge, False), Hop(step.edge, True)]

    def _completed(self, row: Rows) -> Rows:
        """Binds the row's existential variables to their likeliest values, one after another."""
        branch = self.solver.question.branches[row.branch[0]]
        for slot in (slot for edge in branch for slot in (edge.subject, edge.predicate, edge.object)):
            if isinstance(slot, Variable) and slot not in row.columns:
                question = Question((branch,), (*row.columns, slot), tuple(row.columns), top=1)
                row = replace(self.solver, question=question).solve(Rows.seeds(row.columns, 1))
        return row

    def _ids(self, row: Rows, hop: Hop) -> tuple[int, int, int]:
        solver = self.solver
        return (
            solver.entities(row, hop.source).item(),
            solver.relations(row, hop).item(),
            solver.entities(row, hop.target).item(),
        )

    def _triple(self, source: int, relation: int, target: int) -> Triple:
        entities, predicates = self.solver.vocabulary.entities.terms, self.solver.vocabulary.predicates.terms
        subject, object_ = (target, source) if relation & 1 else (source, target)
        return Triple(entities[subject], predicates[relation >> 1], entities[object_])

    def _path(self, edges: Ids) -> tuple[Triple, ...]:
        return tuple(map(self._triple, *self.solver.search.links.graph.edges(edges)))

    def _text(self, *facts: Triple) -> str:
        return ", ".join(" ".join(map(self.name, fact)) for fact in facts)
