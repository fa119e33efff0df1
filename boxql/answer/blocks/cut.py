"""Merges the candidates of a block, and cuts them at TOP once only rows that count are left."""

from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from operator import attrgetter

from boxql import limits
from boxql.answer.blocks.anchors import CHEAP
from boxql.answer.blocks.candidates import Batch, Candidates, Share
from boxql.answer.blocks.predicted import Row, picker
from boxql.errors import LimitExceeded
from boxql.grammar.block import Block
from boxql.grammar.tree import place

Sieve = Callable[[list[Row]], list[Row]]

# Each round asks for so many times more. A search costs about the same at any depth, so few rounds are best.
_GROWTH = 8

# Rows that one question may bring, to leave room for those that the exact patterns reject.
_CANDIDATES = 4 * limits.ROWS


def best_rows(block: Block, sources: Sequence[Candidates], sieve: Sieve | None) -> tuple[list[Row], int]:
    """The block's predicted rows by falling confidence, and the number of boxes that intersected its queries."""
    top = limits.ROWS + 1 if block.hint.top is None else block.hint.top
    if not top or not sources:
        return [], 0
    is_whole = all(source.dag.is_whole for source in sources)
    depth = top if is_whole and not sieve else 2 * top + _GROWTH
    width = CHEAP
    if any(source.is_blind for source in sources):
        depth = width = _CANDIDATES
    depth = min(depth, _CANDIDATES // max(source.shares for source in sources))
    unfinished: set[Share] | None = None
    rows: list[Row] = []
    intersecting = 0
    while unfinished is None or unfinished:
        batches = [source.ask(depth, width, unfinished) for source in sources]
        intersecting = intersecting or sum(batch.intersecting for batch in batches)
        found = batches[0].rows if is_whole and len(batches) == 1 else _merged(block, batches)
        if sieve and found:
            found = sieve(found)
        by_share = _by_share(block, sources[0].per, found, unfinished)
        unfinished = _unfinished(batches, by_share, top, unfinished)
        rows += [row for share, some in by_share.items() if share not in unfinished for row in some[:top]]
        deeper = min(depth * _GROWTH, _CANDIDATES // max(len(unfinished), 1))
        if len(rows) > limits.ROWS or (unfinished and deeper <= depth and width > CHEAP):
            raise LimitExceeded(
                f"The block at {place(block.tree)} has more candidates than the limit of {limits.ROWS} predicted rows. "
                "Cut it with a smaller TOP or a higher MIN"
            )
        depth, width = max(depth, deeper), _CANDIDATES
    return sorted(rows, key=attrgetter("confidence"), reverse=True), intersecting


def _merged(block: Block, batches: Sequence[Batch]) -> list[Row]:
    """One row for each binding, with the best confidence that any way to it has."""
    key = picker(block.columns, block.keys)
    best: dict[object, Row] = {}
    ranked = sorted((row for batch in batches for row in batch.rows), key=attrgetter("number"))
    for row in sorted(ranked, key=attrgetter("confidence"), reverse=True):
        best.setdefault(key(row.terms), row)
    return list(best.values())


def _by_share(block: Block, per: str | None, rows: list[Row], wanted: Set[Share] | None) -> dict[Share, list[Row]]:
    if not per:
        return {None: rows}
    column = block.columns.index(per)
    by_share: dict[Share, list[Row]] = defaultdict(list)
    for row in rows:
        if wanted is None or row.terms[column] in wanted:
            by_share[row.terms[column]].append(row)
    return by_share


def _unfinished(
    batches: Sequence[Batch], by_share: dict[Share, list[Row]], top: int, wanted: Set[Share] | None
) -> set[Share]:
    """The shares whose first `top` rows could still change, since the model has more that may be better."""
    return {
        share
        for batch in batches
        for share, horizon in batch.horizons.items()
        if wanted is None or share in wanted
        if len(rows := by_share.get(share, [])) < top or rows[top - 1].confidence < horizon
    }
