"""What the graph says in favour of the candidates for one question: the scratch pad of `rules` and `peers`."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from boxql.embed.graph import Floats, Graph, Ids, compiled

# The columns. BEST_RULE and ALL_RULES take one column for each length of path.
LONGEST = 3
BEST_RULE, ALL_RULES = 0, LONGEST
(
    RULE,
    SECOND_RULE,
    PATHS,
    BEST_WALK,
    ALL_WALKS,
    BEST_LOCAL,
    ALL_LOCAL,
    LINKED,
    PEERS,
    ALL_PEERS,
    PEER_VOTE,
    NEAREST_PEERS,
    SIBLINGS,
    ALL_SIBLINGS,
    COLUMNS,
) = range(2 * LONGEST, 2 * LONGEST + 15)
# The columns that are confidences of one reason each. A reason is a path of stored edges.
REASONS = (RULE, PEERS, SIBLINGS)
# More candidates than this get no notes. Row 0 takes what is said of them, and is never read.
CAPACITY = 1 << 14


class Notes(NamedTuple):
    row_of: NDArray[np.int32]  # [entities] 0 if there is no note
    entity: Ids  # [CAPACITY] entity[0] is the number of rows in use
    values: Floats  # [CAPACITY, COLUMNS]
    reasons: Ids  # [CAPACITY, len(REASONS), LONGEST] edge numbers, padded with -1
    sums: Floats  # [slots] all zero between uses
    counted: Ids  # [CAPACITY] where `sums` is not zero

    @classmethod
    def blank(cls, graph: Graph) -> Self:
        return cls(
            row_of=np.zeros(graph.entities, np.int32),
            entity=np.zeros(CAPACITY, np.int64),
            values=np.zeros((CAPACITY, COLUMNS), np.float32),
            reasons=np.zeros((CAPACITY, len(REASONS), LONGEST), np.int64),
            sums=np.zeros(max(len(graph.slot_key), graph.entities), np.float32),
            counted=np.zeros(CAPACITY, np.int64),
        )


@compiled
def note(notes: Notes, entity: int) -> int:
    """The row of an entity, which is made on first use."""
    if not notes.row_of[entity] and notes.entity[0] < CAPACITY - 1:
        notes.entity[0] += 1
        notes.row_of[entity] = notes.entity[0]
        notes.entity[notes.entity[0]] = entity
        notes.values[notes.entity[0], :] = 0
    row: int = notes.row_of[entity]
    return row


@compiled
def argue(notes: Notes, row: int, reason: int, confidence: float, path: tuple[int, int, int]) -> None:
    """Keeps the strongest reason of each kind."""
    if confidence > notes.values[row, REASONS[reason]]:
        notes.values[row, REASONS[reason]] = confidence
        for step in range(LONGEST):
            notes.reasons[row, reason, step] = path[step]


@compiled
def tally(notes: Notes, used: int, key: int, amount: float) -> int:
    """Adds to `sums[key]`, and returns how many keys are counted now."""
    if not notes.sums[key]:
        if used == CAPACITY:
            return used
        notes.counted[used] = key
        used += 1
    notes.sums[key] += amount
    return used


@compiled
def clear(notes: Notes) -> None:
    for row in range(1, notes.entity[0] + 1):
        notes.row_of[notes.entity[row]] = 0
    notes.entity[0] = 0
