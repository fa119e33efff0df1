"""Twins: facts that link the same two entities, such as `skos:broader` and its `skos:narrower`."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from boxql.embed.graph import Ids, directed, row_keys


class Twins(NamedTuple):
    pair: Ids  # [facts] a number for its two entities, in either order
    shares: sparse.coo_array  # [relations, relations] the share of one's facts that have a twin of the other

    @classmethod
    def of(cls, facts: Ids, predicates: int) -> Self:
        pair = np.unique(row_keys(np.sort(facts[:, ::2], 1)), return_inverse=True)[1]
        # Most facts are alone between their two entities, and need only be counted.
        shared = (np.bincount(pair) > 1)[pair] | (facts[:, 0] == facts[:, 2])
        source, relation, target = directed(facts[shared]).T
        ordered = 2 * np.tile(pair[shared], 2) + (source > target)
        has = sparse.csr_array(
            (np.ones(len(ordered), np.float32), (ordered, relation)), (2 * len(pair), 2 * predicates)
        )
        both = sparse.coo_array(has.T @ has)
        counts = np.bincount(facts[:, 1]).astype(np.float32)
        both.data = both.data / counts[both.row >> 1] * (both.row != both.col)
        return cls(pair, both)
