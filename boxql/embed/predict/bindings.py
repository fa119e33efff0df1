"""Sparse bindings of a variable, and how their probabilities combine along a path and across ways."""

from typing import NamedTuple

import numpy as np

from boxql.embed.columns import taken
from boxql.embed.graph import Floats, Ids
from boxql.embed.predict.link_predictor import ENTAILED

# The columns of a binding's values: its probability if facts are independent; the most that its facts allow, which is
# the weakest fact of a way; and, as 0 or 1, whether stored facts give it, and whether stored and entailed ones do.
PROBABILITY, BOUND, STORED, SETTLED = range(4)
STORED_FACT, ENTAILED_FACT, GUESSED_FACT = np.array([(1, 1, 1, 1), (ENTAILED, ENTAILED, 0, 1), (1, 1, 0, 0)])


class Bindings(NamedTuple):
    key: Ids  # a query's number times the number of entities, plus the entity
    values: Floats  # [n, 4]

    def any_way(self) -> "Bindings":
        """One row for each key, ascending, by noisy-or."""
        order = np.argsort(self.key, kind="stable")
        key = self.key[order]
        first = np.flatnonzero(np.diff(key, prepend=-1))
        if len(first) == len(key):
            return taken(self, order)
        with np.errstate(divide="ignore"):
            return Bindings(key[first], -np.expm1(np.add.reduceat(np.log1p(-self.values[order]), first)))

    def at(self, keys: Ids) -> Floats:
        """The values of these keys, or zeros. Its own must ascend."""
        if not len(self.key):
            return np.zeros((*keys.shape, 4))
        rows = np.minimum(self.key.searchsorted(keys), len(self.key) - 1)
        return np.where((self.key[rows] == keys)[..., None], self.values[rows], 0)


def doubted(values: Floats, chances: Floats) -> Floats:
    """With the chance of something that must hold as well, and that is no assumed fact."""
    lowered = values.copy()
    lowered[:, [PROBABILITY, BOUND]] *= chances[:, None]
    return lowered


def both(one: Floats, other: Floats) -> Floats:
    """The values of two things that must hold together."""
    values = one * other
    values[..., BOUND] = np.minimum(one[..., BOUND], other[..., BOUND])
    return values
