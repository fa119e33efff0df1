"""Sparse bindings of a variable, and how their probabilities combine along a path and across ways."""

from typing import NamedTuple

import numpy as np

from boxql.embed.compiled import compiled
from boxql.embed.graph import Floats, Ids
from boxql.embed.predict.link_predictor import ENTAILED

# The columns of a binding's values: its probability if facts are independent; the most that its facts allow, which is
# the weakest fact of a way; and, as 0 or 1, whether stored facts give it, and whether stored and entailed ones do.
PROBABILITY, BOUND, STORED, SETTLED = range(4)
STORED_FACT, ENTAILED_FACT, GUESSED_FACT = np.array([(1, 1, 1, 1), (ENTAILED, ENTAILED, 0, 1), (1, 1, 0, 0)])


class Bindings(NamedTuple):
    key: Ids  # a query's number times the number of entities, plus the entity. Each row with it is one way
    values: Floats  # [n, 4]

    def at(self, keys: Ids, start: Floats | None = None) -> Floats:
        """The values of keys that ascend, each by noisy-or over the rows that have it, and over `start`."""
        found = np.zeros((*keys.shape, 4)) if start is None else start.copy()
        _any_way(self.key, self.values, keys.ravel(), found.reshape(-1, 4))
        return found


@compiled
def _any_way(own: Ids, values: Floats, keys: Ids, found: Floats) -> None:
    for row in range(len(own) if len(keys) else 0):
        place, size = 0, len(keys)
        while size > 1:
            half = size >> 1
            place += half * (keys[place + half] <= own[row])
            size -= half
        if keys[place] == own[row]:
            for column in range(4):
                one, other = found[place, column], values[row, column]
                found[place, column] = 1 if max(one, other) >= 1 else one + other - one * other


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
