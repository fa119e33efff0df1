"""Estimates how much a graph lacks, from the gaps in its most regular parts.

If all paintings should have an owner, the share that has none is the missing rate. If some lack one on purpose, that
share is too high. So a predicate's cleanest *cell*, the entities with some trait, is the best guess. This is best-bin
estimation (Garg et al. 2021). Half of the entities choose the cell and the others measure it, or luck would win.
"""

import numpy as np
from scipy import sparse

from boxql.embed.graph import Flags, Floats, Graph, Ids, rank_in_group
from boxql.embed.statistics import Statistics
from boxql.embed.train.twins import Twins

# Missing facts for each stored one: the least that is assumed, and what is assumed of a graph with no regular part.
LEAST, USUAL = 0.002, 1 / 9
# A predicate has a say if its cleanest cell has this many facts, and no more than this many gaps for each.
ENOUGH, CLEAN = 20, 0.3
# A cell is judged by its gaps plus about this many standard errors.
CAUTION = 2
# How often the entities are halved anew.
TRIES = 3
# A cell that may have this many gaps for each fact is not worth measuring.
HOPELESS = 2
# Two relations that share this much of their facts go missing together, so neither tells of the other's gaps.
TIED = 0.05
# Two that share this much, both ways, are meant to be stored together.
MUTUAL = 0.8
# Within a cell, a kind of entity lacks a fact on purpose if it has this many gaps, at this many times the cell's rate.
MEANT_GAPS, MEANT_RATE = 2, 3


def missing_odds(graph: Graph, twins: Twins, rng: np.random.Generator) -> Floats:
    """For each predicate, the missing facts for each stored one."""
    tries, lone = _cleanest_cells(graph, twins, rng), _lone_twins(graph, twins)
    # Twins may go missing together, so they count only where they show more gaps than the cells do.
    tries = np.where(lone[0] > _typical(*tries.mean(1)) * lone[1], lone[:, None], tries)
    gaps, facts = tries.mean(1)
    speaks, overall = _speaks(gaps, facts), _typical(gaps, facts)
    # A predicate departs from the others, and a graph from the usual, only as far as its own gaps prove.
    at_least, at_most = _at_least(*tries).min(0) * speaks, _at_most(gaps, facts)
    overall = min(overall, max(USUAL, _at_least(gaps, facts)[at_most.argmin()] * speaks[at_most.argmin()]))
    # The fewer the others are, the less they hold back one that has proved to differ.
    further = (np.minimum(gaps / (facts + 1e-9), USUAL) - at_least) * (at_least > overall) / max(speaks.sum() - 1, 1)
    odds: Floats = np.clip(overall, (at_least + further) * (at_least <= USUAL), at_most).clip(min=LEAST)
    return odds


def _cleanest_cells(graph: Graph, twins: Twins, rng: np.random.Generator) -> Floats:
    """[2, TRIES, predicates] the gaps in a cleanest cell, and the facts whose loss would have left such a gap."""
    statistics = Statistics.of(graph)
    has, (relation, constant) = statistics.memberships(graph), statistics.column_traits()
    tied = sparse.csr_array(twins.shares + twins.shares.T)[relation][:, relation].toarray() > TIED
    apart = (constant[:, None] != constant) & (np.minimum.outer(constant, constant) >= 0)
    telling = apart | ~tied & (relation[:, None] != relation)
    alone = statistics.memberships(graph, _could_be_emptied(graph))
    by_trait, alone_by_trait = has.tocsc(), alone.tocsc()
    halves = rng.random((TRIES, graph.entities)) < 0.5
    found, columns = np.zeros((2, TRIES, graph.relations // 2)), np.arange(len(relation))
    for number, choosing in enumerate([*halves, *~halves]):
        bounds = _bounds(has[choosing], alone[choosing], telling)
        cell = bounds.argmin(0)
        bounds = bounds[cell, columns]
        for trait in np.flatnonzero((rank_in_group(relation >> 1, -bounds) == 0) & (bounds < HOPELESS)).tolist():
            members = _members(by_trait, cell[trait])
            gap, lone = ~np.isin(members, _members(by_trait, trait)), np.isin(members, _members(alone_by_trait, trait))
            counted = ~choosing[members] & ~_meant(has[members], gap, choosing[members], telling[:, trait])
            found[:, number % TRIES, relation[trait] >> 1] += gap[counted].sum(), lone[counted].sum()
    return found


def _lone_twins(graph: Graph, twins: Twins) -> Floats:
    """[2, predicates] of those that are nearly always stored with a twin: how many lack beside it, and how many not."""
    mutual = sparse.csr_array(twins.shares.minimum(twins.shares.T) >= MUTUAL)
    kept = twins.shares.maximum(twins.shares.T).multiply(mutual).max(0).toarray()[::2]
    facts = graph.counts * (kept > 0)
    return np.array([facts * (1 - kept) / (kept + 1e-9), facts])


def _members(by_trait: sparse.csc_array, trait: int) -> Ids:
    members: Ids = by_trait.indices[by_trait.indptr[trait] : by_trait.indptr[trait + 1]]
    return members


def _meant(has: sparse.csr_array, gap: Flags, choosing: Flags, telling: Flags) -> Flags:
    """Which members of a cell are of a kind that has more gaps than chance explains."""
    gaps, sizes = (gap & choosing).astype(int) @ has, choosing.astype(int) @ has
    kinds = telling & (gaps >= MEANT_GAPS) & (gaps >= MEANT_RATE * gap[choosing].mean() * sizes)
    meant: Flags = has @ kinds.astype(int) > 0
    return meant


def _could_be_emptied(graph: Graph) -> Flags:
    """The slots with one fact, whose other end would still be in the graph without it."""
    starts = graph.first_edge[graph.first_slot[:-1]].clip(max=len(graph.neighbour) - 1)
    has_others = np.minimum.reduceat(graph.neighbour, starts) != np.maximum.reduceat(graph.neighbour, starts)
    found: Flags = (np.diff(graph.first_edge) == 1) & has_others[graph.neighbour[graph.first_edge[:-1]]]
    return found


def _bounds(has: sparse.csr_array, alone: sparse.csr_array, telling: Flags) -> Floats:
    """[cells, traits] at most how many of a cell lack a trait, for each that has it by one fact alone."""
    having, facts = ((has.T @ other).astype(np.float32).toarray() for other in (has, alone))
    # Where most have several facts, those with one have already lost some.
    return _at_most(having.diagonal()[:, None] - having, facts * (telling & (2 * facts >= having)))


def _at_most(gaps: Floats, facts: Floats) -> Floats:
    bound: Floats = (np.sqrt(gaps + 1) + CAUTION / 2) ** 2 / (facts + 1e-9)
    return bound


def _at_least(gaps: Floats, facts: Floats) -> Floats:
    bound: Floats = (np.sqrt(gaps) - CAUTION / 2).clip(min=0) ** 2 / (facts + 1e-9)
    return bound


def _speaks(gaps: Floats, facts: Floats) -> Flags:
    speaks: Flags = (facts >= ENOUGH) & (gaps <= CLEAN * facts)
    return speaks


def _typical(gaps: Floats, facts: Floats) -> float:
    """Pools the predicates that agree with the median one. The others are cleaner than the rest, or have meant gaps."""
    if not (speaks := _speaks(gaps, facts)).any():
        return USUAL
    gaps, facts = gaps[speaks], facts[speaks]
    middle = np.quantile((gaps + 0.5) / facts, 0.5, weights=np.sqrt(facts), method="inverted_cdf")
    agree = abs(gaps + 0.5 - middle * facts) <= 2 * np.sqrt(middle * facts + 1) + middle * facts / 4
    pooled = gaps[agree].sum(), facts[agree].sum()
    # Small counts that are near the usual rate do not show that the graph is any better kept.
    near = pooled[0] >= ENOUGH and _at_most(*pooled) >= USUAL
    return float(max((pooled[0] + 0.5) / pooled[1], USUAL * near))
