"""Lowers each block to plain SPARQL: its stored solutions, in a union with its predicted rows."""

import time
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

from pyoxigraph import NamedNode

from boxql import limits
from boxql.answer.blocks.anchors import Anchors, Table
from boxql.answer.blocks.candidates import Candidates
from boxql.answer.blocks.changing import fix_changing
from boxql.answer.blocks.cut import best_rows
from boxql.answer.blocks.doubts import Doubts
from boxql.answer.blocks.graphs import graphs_of
from boxql.answer.blocks.predicted import rows_table
from boxql.answer.blocks.restrictions import restricting
from boxql.answer.blocks.sieves import matching, may_reject
from boxql.answer.blocks.sources import Sources
from boxql.answer.blocks.stored import Doubted, Stored
from boxql.answer.dataset import Graph, GraphName, Term
from boxql.answer.evaluator import Evaluator
from boxql.answer.question import Entity
from boxql.answer.trace import Trace
from boxql.grammar.block import Block
from boxql.grammar.confidence import is_shown
from boxql.grammar.context import context, elements_of
from boxql.grammar.scope import binds
from boxql.grammar.translation import ALL_FREE, Dag, variables
from boxql.grammar.tree import Tree, paths, place
from boxql.model.schema.restrictions import derived

if TYPE_CHECKING:
    from boxql.answer.predictor import Predictor

# Unknown terms that one notice lists.
_NAMED = 5


@dataclass(frozen=True)
class Report:
    """What became of one block."""

    block: Block
    dags: list[Dag]
    exact: list[tuple[str, str]]
    notices: list[str]
    seeds: list[Table]
    intersecting: int
    predicted: int
    seconds: float

    @property
    def is_scan(self) -> bool:
        return not self.dags and any(reason == ALL_FREE for _, reason in self.exact)


@dataclass
class Lowering:
    """Blocks are lowered in text order, so that each has the earlier ones in its context."""

    evaluator: Evaluator
    predictor_for: Callable[[frozenset[Graph] | None], Predictor]
    excluded: Set[NamedNode]
    model: str
    count_boxes: bool
    trace: Trace | None = None
    lowered: dict[int, str] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)

    def lower(self, tree: Tree) -> None:
        fix_changing(tree, self.evaluator)
        for path in paths(tree, "block"):
            self._lower(Block.at(path))

    def _lower(self, block: Block) -> None:
        start = time.perf_counter()
        around = context(block.path, self.lowered)
        anchors = Anchors(self.evaluator, around.given, self.lowered)
        predictors = self._predictors(block, anchors)
        maker = Sources(block, predictors, self.evaluator, self.lowered, self.count_boxes)
        translation, doubts = (
            maker.translation(binds(*elements_of(around.given)), anchors.listed),
            Doubts(maker.negated),
        )
        dags = translation.dags
        sources = list(maker.candidates(dags, around, anchors, doubts)) if block.hint.top != 0 else []

        # The model itself leaves out the rows that stored links give, but it follows no excluded graph.
        sees_guesses = not block.graph and not self.excluded.isdisjoint(self.evaluator.dataset.default or ())
        wants_keys = bool(sources) and (sees_guesses or not translation.is_all_links)
        stored = Doubted(block, anchors, doubts) if maker.negations else Stored(block, anchors, wants_keys=wants_keys)
        sources = [replace(source, stored=stored.keys) for source in sources]
        sieve = matching(block, around, self.evaluator, self.lowered) if may_reject(block, around, sources) else None
        rows, intersecting = best_rows(block, sources, sieve)
        sure, doubted = stored.split()
        rows += doubted
        traced = self.trace.column(block, dags, rows, self.evaluator.fresh) if self.trace else None
        predicted = rows_table(self.evaluator, block.columns, rows, block.hint, evidence=True, more=traced)
        self.lowered[id(block.tree)] = f"{{ {sure} UNION {{ {predicted} }} }}"

        notices = [f"{pattern} stays exact: {reason}" for pattern, reason in maker.exact]
        notices += [notice for source in sources for notice in source.anchors.notices]
        notices += [notice for _, alike in groupby(sources, attrgetter("dag")) for notice in _unknown_terms([*alike])]
        if not predictors:
            notices.append(f"GRAPH {block.graph} stays exact: the dataset has no such graph that the model learns from")
        if rows and not traced and not is_shown(block.path):
            notices.append(
                f"This answer rests on guesses: the block at {place(block.tree)} predicted {len(rows):,} of its rows, "
                f"and the result does not show their {block.hint.confidence}"
            )
        seeds = [table for source in sources for table in source.seeds]
        exact = list(dict.fromkeys(maker.exact))
        seconds = time.perf_counter() - start
        self.reports.append(Report(block, dags, exact, notices, seeds, intersecting, len(rows), seconds))

    def _predictors(self, block: Block, anchors: Anchors) -> dict[GraphName | None, Predictor]:
        graphs = graphs_of(block, anchors, self.excluded)
        predictors = {name: self.predictor_for(some) for name, some in graphs.items()}
        self.model = next((predictor.version for predictor in predictors.values()), self.model)
        return predictors


def _unknown_terms(sources: list[Candidates]) -> Iterator[str]:
    """Terms that one DAG can predict nothing for: any that the user listed, or all the values of an anchor."""
    anchors, edges = sources[0].anchors, [edge for branch in sources[0].dag.branches for edge in branch]
    verbs = {str(edge.predicate) for edge in edges}
    properties = set(map(str, restricting(sources[0].dag.branches)))

    def knows(name: str, term: Term | None) -> bool:
        if name in properties and isinstance(term, NamedNode):
            term = derived(term)
        if name in verbs:
            return isinstance(term, NamedNode) and any(source.predictor.knows_predicate(term) for source in sources)
        return isinstance(term, Entity) and any(source.predictor.knows(term) for source in sources)

    listed = anchors.singles(sorted(anchors.listed & variables(edges)), limits.ROWS)
    columns = {
        name: terms
        for table in (*sources[0].seeds, *listed)
        for name, terms in zip(table.variables, zip(*table.rows, strict=True), strict=False)
    }
    for name, terms in columns.items():
        if name not in anchors.listed and any(knows(name, term) for term in terms):
            continue
        if unknown := [str(term)[:200] for term in dict.fromkeys(terms) if not knows(name, term)]:
            more = f" and {len(unknown) - _NAMED} more" if len(unknown) > _NAMED else ""
            yield f"{name} stays exact for terms that the model does not know: {', '.join(unknown[:_NAMED])}{more}"
