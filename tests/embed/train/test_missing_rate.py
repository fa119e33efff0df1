import numpy as np
import pytest

from boxql.embed.graph import Graph
from boxql.embed.train.missing_rate import LEAST, USUAL, missing_odds
from boxql.embed.train.twins import Twins

THINGS = 4000
KIND, MAKER, PLACE, OWNER, OWNS, GIFT = range(6)


def collection(rng, rates):
    """Each thing has a kind, a maker, a place and an owner, which is stored both ways. But gifts have no owner."""
    things, gifts = np.arange(THINGS), np.arange(THINGS) % 8 == 0
    parts = [np.c_[things[gifts], np.full(gifts.sum(), GIFT), np.full(gifts.sum(), THINGS)]]
    for predicate, rate in zip((KIND, MAKER, PLACE, OWNER), rates, strict=True):
        facts = np.c_[things, np.full(THINGS, predicate), THINGS + 1 + 5 * predicate + rng.integers(5, size=THINGS)]
        parts.append(facts[(rng.random(THINGS) >= rate) & ~(gifts & (predicate == OWNER))])
    return np.concatenate([*parts, parts[-1][:, ::-1] + (0, OWNS - OWNER, 0)])


def estimate(facts, rng):
    return missing_odds(Graph.of(facts, THINGS + 21, 6), Twins.of(facts, 6), rng)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rate", [0.01, 0.03, 0.08])
def test_the_rate_is_found_beside_gaps_that_are_meant_and_facts_that_are_stored_twice(rate, seed):
    rng = np.random.default_rng(seed)
    odds = estimate(collection(rng, [rate] * 4), rng)
    assert odds[[KIND, MAKER, PLACE, OWNER]] == pytest.approx(rate / (1 - rate), rel=0.35)


def test_a_predicate_with_gaps_of_its_own_departs_from_a_complete_graph():
    rng = np.random.default_rng(0)
    odds = estimate(collection(rng, [0, 0.05, 0, 0]), rng)
    assert odds[MAKER] == pytest.approx(0.05, rel=0.3)
    assert (np.delete(odds, MAKER) == LEAST).all()


def test_one_complete_predicate_does_not_hold_back_the_only_other():
    rng, things = np.random.default_rng(0), np.arange(300)
    kinds = np.c_[np.arange(THINGS), np.full(THINGS, KIND), THINGS + (np.arange(THINGS) < 300)]
    makers = np.c_[things, np.full(300, MAKER), THINGS + 2 + things % 3][things % 17 > 0]
    others = np.c_[np.arange(300, THINGS), np.full(THINGS - 300, KIND), np.full(THINGS - 300, THINGS + 9)]
    assert estimate(np.concatenate([kinds, makers, others]), rng)[MAKER] == pytest.approx(0.06, rel=0.2)


def test_a_graph_with_no_regular_part_gets_the_usual_rate():
    rng = np.random.default_rng(0)
    facts = np.unique(
        np.c_[rng.integers(THINGS, size=5000), rng.integers(6, size=5000), rng.integers(THINGS, size=5000)], axis=0
    )
    assert (estimate(facts, rng) == USUAL).all()
