"""Carries what each predicted row assumes out to the result, in columns of its own, so that the workbench can mark it.

The query's own rows and columns stay as they are. Where a further column would change them, the block gets none.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import Literal, Variable

from boxql.answer.blocks.predicted import Row
from boxql.grammar.block import Block
from boxql.grammar.confidence import shown_as
from boxql.grammar.hint import Hint
from boxql.grammar.negation import negations
from boxql.grammar.scope import aggregates, columns
from boxql.grammar.translation import Dag
from boxql.grammar.tree import Path, Tree, child, find, has_keyword, paths, word
from boxql.store.terms import term_json

# A witness costs a second search. So of a block with several links, only the surest rows say what they assume.
WITNESSES = 200


@dataclass
class Trace:
    _columns: dict[int, str] = field(default_factory=dict)

    def column(self, block: Block, dags: list[Dag], rows: Sequence[Row], fresh: Iterator[str]) -> dict[str, Any]:
        """The name and the cells of a block's column, to go beside its predicted rows."""
        if not _can_carry(block):
            return {}
        name = self._columns[id(block.tree)] = next(fresh)
        return {name: [Literal(json.dumps(guess)) for guess in _guesses(block, dags, rows)]}

    def project(self, query: Tree) -> str:
        """Has the query return the columns, and says in JSON what each column of its result holds."""
        hints = [(path, Hint.of(path[-1])) for path in paths(query, "block")]
        roles = {
            "confidence": sorted({name[1:] for path, hint in hints for name in shown_as(path, hint.confidence)}),
            "evidence": sorted({name[1:] for path, hint in hints for name in shown_as(path, hint.evidence or "")}),
            "guesses": [name[1:] for name in self._columns.values()],
            "whole": all(shown_as(path, hint.confidence) or id(path[-1]) in self._columns for path, hint in hints),
        }
        for path in paths(query, "block"):
            for select in _selects(path) if id(path[-1]) in self._columns else ():
                if not has_keyword(select, "STAR"):
                    select.children.append(word("VAR", self._columns[id(path[-1])]))
        return json.dumps(roles)


def _selects(path: Path) -> list[Tree]:
    return [select for step in path if (select := child(step, "select"))]


def _can_carry(block: Block) -> bool:
    forms = [step for step in block.path if child(step, "select")]
    tested = any(step.data in ("exists", "minus") for step in block.path)
    if tested or not child(block.path[0], "select") or any(map(aggregates, forms)):
        return False
    if not any(has_keyword(select, keyword) for select in _selects(block.path) for keyword in ("DISTINCT", "REDUCED")):
        return True
    # The column must not tell apart rows that are otherwise the same.
    own = {*block.columns, block.hint.confidence}
    return len(find(block.path[0], "block")) == 1 and all(own <= set(columns(form)) for form in forms)


def _guesses(block: Block, dags: list[Dag], rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    """Each row's `confidence`, and as far as they are known, the facts that it has `assumed` and found `stored`."""
    edges = [edge for dag in dags for branch in dag.branches for edge in branch]
    only = (edges[0].subject, edges[0].predicate, edges[0].object) if len(edges) == 1 else ()
    is_plain = only and not negations(block.tree)
    for number, row in enumerate(rows):
        values = dict(zip(block.columns, row.terms, strict=True))
        fact = [values.get(str(slot)) if isinstance(slot, Variable) else slot for slot in only]
        facts: dict[str, Any] = {}
        if is_plain and None not in fact:
            facts = {"assumed": [fact], "stored": []}
        elif number < WITNESSES:
            witness = row.witness(row.number)
            facts = {"assumed": witness.assumed, "stored": witness.stored}
        yield {"confidence": row.confidence} | {
            kind: [[*map(term_json, f)] for f in some] for kind, some in facts.items()
        }
