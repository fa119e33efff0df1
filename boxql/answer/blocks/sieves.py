"""A predicted row must have a match in its context before it counts for TOP."""

from collections.abc import Sequence

from boxql.answer.blocks.candidates import Candidates
from boxql.answer.blocks.cut import Sieve
from boxql.answer.blocks.predicted import Row, row_number, rows_table
from boxql.answer.evaluator import Evaluator
from boxql.grammar.block import Block
from boxql.grammar.context import Context
from boxql.grammar.scope import mentions
from boxql.grammar.tree import Replacements, write


def matching(block: Block, context: Context, evaluator: Evaluator, lowered: Replacements) -> Sieve:
    """Keeps the rows that have a match in the context."""

    def sieve(rows: list[Row]) -> list[Row]:
        number, evidence = next(evaluator.fresh), block.hint.evidence in mentions(*context.others(block.tree))
        table = rows_table(evaluator, block.columns, rows, block.hint, evidence=evidence, numbered=number)
        replacing = {**lowered, id(block.tree): table}
        parts = [*(section.text(replacing) for section in context.around), write(*context.filters, replacing=replacing)]
        matched = {row_number(term) for (term,) in evaluator.distinct([number], " ".join(parts))}
        return [row for place, row in enumerate(rows) if place in matched]

    return sieve


def may_reject(block: Block, context: Context, sources: Sequence[Candidates]) -> bool:
    """Whether the context can reject a row. It cannot if all that it shares with the block came from it as anchors."""
    if not (others := context.others(block.tree)):
        return False
    shared = mentions(*others) & {*block.columns, *block.hint.added}
    seeded = all(any(shared.issubset(table.variables) for table in source.seeds) for source in sources)
    return not (shared and seeded and not block.graph_variable and context.is_one_table(block.tree))
