"""Explains a predicted row: the facts that it assumes, and the stored facts that the ranker weighed for each."""

from dataclasses import dataclass, replace

import numpy as np
from pyoxigraph import Variable

from boxql.answer.question import Question, Witness
from boxql.answer.search.rows import Rows
from boxql.answer.search.solver import Solver
from boxql.embed.graph import ascending
from boxql.model.wording import Wording

UNTOLD = "several facts, on ways too faint to find again."


@dataclass(frozen=True)
class Explainer:
    solver: Solver
    wording: Wording

    def witness(self, row: Rows) -> Witness:
        branch, row = self.solver.question.branches[row.branch[0]], self._completed(row)
        if not len(row):
            return Witness((), (), f"Assumed: {UNTOLD}", (UNTOLD,))
        links, triple = self.solver.links, self.solver.vocabulary.triple
        facts = np.concatenate([self.solver.facts(row, edge) for edge in dict.fromkeys(branch)])
        stored = links.is_stored(facts)
        assumed, followed = ([triple(*fact) for fact in part.tolist()] for part in (facts[~stored], facts[stored]))
        cases = [self.wording.case(reasons) for reasons in links.reasons(facts[~stored])]
        told = tuple(f"{self.wording.facts(fact)}, {case}" for fact, case in zip(assumed, cases, strict=True))
        sentences = [f"Assumed: {case}" for case in told]
        if followed:
            sentences.append(f"Stored: {self.wording.facts(*followed)}.")
        for variable, condition in self.solver.question.conditions.items():
            sentences += condition.sentences(self.solver.vocabulary.entities.terms[row.columns[variable][0]])
        cited = (fact for case in cases for reason in case.reasons for fact in reason.facts)
        return Witness(tuple(assumed), tuple(dict.fromkeys([*followed, *cited])), " ".join(sentences), told)

    def _completed(self, row: Rows) -> Rows:
        """Binds the row's existential variables to their likeliest values, one after another.

        This search comes from both ends, and so meets other values. It keeps to those that a condition has passed.
        """
        branch, ids = self.solver.question.branches[row.branch[0]], self.solver.vocabulary.entities.ids
        conditions = {
            name: replace(each, allowed=ascending(np.array([ids[term] for term in each.condition.passed], np.int64)))
            for name, each in self.solver.conditions.items()
        }
        for slot in (*conditions, *(slot for edge in branch for slot in (edge.subject, edge.predicate, edge.object))):
            if isinstance(slot, Variable) and slot not in row.columns and len(row):
                question = Question((branch,), (*row.columns, slot), tuple(row.columns), top=1)
                row = replace(self.solver, question=question, conditions=conditions).solve(Rows.seeds(row.columns, 1))
        return row
