"""The checks that a predicted row must pass before it counts for TOP."""

from functools import cache

from boxql.answer.blocks.cut import Sieve
from boxql.answer.blocks.evaluator import Evaluator, Solution
from boxql.answer.blocks.predicted import Row, picker, row_number, rows_table
from boxql.grammar.block import Block
from boxql.grammar.context import Context, in_graph
from boxql.grammar.scope import mentions
from boxql.grammar.translation import Dag, Translation, variables
from boxql.grammar.tree import Replacements, write


def sieves(
    block: Block,
    context: Context,
    translation: Translation,
    stored: str,
    evaluator: Evaluator,
    lowered: Replacements,
    *,
    sees_guesses: bool,
) -> list[Sieve]:
    """Only those that can reject a row: a plain block needs none.

    The model itself leaves out what its edges satisfy, but it follows no excluded graph, which a query that
    `sees_guesses` does.
    """
    others = [e for section in context.around for e in section.elements if e is not block.tree] + context.filters

    @cache
    def stored_keys() -> set[Solution]:
        return set(evaluator.distinct(block.keys, in_graph(block.graph, stored)))

    def is_new(rows: list[Row]) -> list[Row]:
        key, known = picker(block.columns, block.keys), stored_keys()
        return [row for row in rows if key(row.terms) not in known]

    def has_match(rows: list[Row]) -> list[Row]:
        number, evidence = next(evaluator.fresh), block.hint.evidence in mentions(*others)
        table = rows_table(evaluator, block.columns, rows, block.hint, evidence=evidence, numbered=number)
        replacing = {**lowered, id(block.tree): table}
        parts = [*(section.text(replacing) for section in context.around), write(*context.filters, replacing=replacing)]
        matched = {row_number(term) for (term,) in evaluator.distinct([number], " ".join(parts))}
        return [row for place, row in enumerate(rows) if place in matched]

    model_can_tell = translation.is_whole and _has_only_entities(translation.dags[0]) and not sees_guesses
    return [is_new] * (not model_can_tell) + [has_match] * bool(others)


def _has_only_entities(dag: Dag) -> bool:
    """Whether the model sees every stored solution. It sees no literal, which any mere object could be."""
    return all(
        variables(branch) <= {*dag.outputs, *(str(slot) for edge in branch for slot in (edge.subject, edge.predicate))}
        for branch in dag.branches
    )
