"""What verdicts teach at once, before any training: facts that rest on the same reason rise and fall together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from boxql.embed.evidence.source import Phrase, Reason
from boxql.embed.graph import Flags, Floats, Graph, Ids

# How many reasons are given for a fact, how strong the first must be, and the others beside the first.
REASONS, WEAKEST, STRONG = 2, 0.03, 0.5
# Only the part of a chance above this moves. Most candidates lie below, and finding a fact's group is slow.
FLOOR = 0.02
# Before any verdict, the standard deviation of the error in log-odds that the facts of a predicate share, and of the
# further error that those of a group share.
SPREADS = (0.7, 2.0)
# No more of a predicate's verdicts are weighed, since that is done anew after each write.
MOST_VERDICTS = 2000
# Enough for the shifts to settle. Each round moves one by 1 at the most, since Newton's method overshoots from afar.
ROUNDS = 20


def cited(reasons: Sequence[Reason]) -> list[Reason]:
    """Of reasons by falling strength: the best that support the fact, and the best against it."""
    if reasons and reasons[0].strength == 1:  # A ruling leaves nothing to add.
        return [reasons[0]]
    support = [reason for reason in reasons if reason.supports and reason.strength >= WEAKEST][:REASONS]
    support = [reason for reason in support if reason.strength >= STRONG * support[0].strength]
    return support + [reason for reason in reasons if not reason.supports][:1]


def rule_of(reasons: Sequence[Reason], *, supports: bool) -> Phrase:
    """With its predicate, this makes a fact's *group*: what the first cited reason on one side has in general."""
    return next((reason.rule for reason in cited(reasons) if reason.supports == supports), ())


class Shifts(NamedTuple):
    """In log-odds, for one predicate."""

    shared: float
    of_groups: dict[Hashable, float]

    @classmethod
    def fitted(cls, log_odds: Floats, true: Flags, groups: Sequence[Hashable]) -> "Shifts":
        """The likeliest, as in logistic regression with random intercepts."""
        numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
        levels = np.zeros(len(groups), int), np.array([numbers[group] for group in groups], int)
        shifts = np.zeros(1), np.zeros(len(numbers))
        for _ in range(ROUNDS):
            for level, shift, spread in zip(levels, shifts, SPREADS, strict=True):
                p = expit(log_odds + shifts[0] + shifts[1][levels[1]])
                slope = np.bincount(level, true - p, len(shift)) - shift / spread**2
                shift += (slope / (np.bincount(level, p * (1 - p), len(shift)) + 1 / spread**2)).clip(-1, 1)
        return cls(float(shifts[0][0]), dict(zip(numbers, shifts[1].tolist(), strict=True)))


@dataclass(frozen=True)
class Correction:
    """Of the chance that a fact is a *find*: that it is missing, or else that it is wrong."""

    chance: Callable[[Ids], Floats]  # by the model alone
    reasons: Callable[[Ids], list[list[Reason]]]
    supports: bool  # the side of the reasons that make a find's group
    finds: Ids
    others: Ids  # the facts that were judged to be none
    _shifts: dict[int, Shifts] = field(default_factory=dict)

    def shifted(self, facts: Ids, chances: Floats) -> Floats:
        found, judged = chances.copy(), np.r_[self.finds[:, 1], self.others[:, 1]]
        rows = np.flatnonzero((chances > FLOOR) & (chances < 1) & np.isin(facts[:, 1], judged))
        pairs = zip(map(self._shifts_of, facts[rows, 1].tolist()), self._groups(facts[rows]), strict=True)
        moves = [own.shared + own.of_groups.get(group, 0) for own, group in pairs]
        found[rows] = FLOOR + (1 - FLOOR) * expit(_log_odds(chances[rows]) + moves)
        return found

    def _shifts_of(self, predicate: int) -> Shifts:
        if predicate not in self._shifts:
            finds, others = (facts[facts[:, 1] == predicate] for facts in (self.finds, self.others))
            facts = np.concatenate([finds, others])
            rows = np.arange(0, len(facts), len(facts) // MOST_VERDICTS + 1)
            chances = self.chance(facts[rows])
            telling = (chances > FLOOR) & (chances < 1)
            rows, log_odds = rows[telling], _log_odds(chances[telling])
            self._shifts[predicate] = Shifts.fitted(log_odds, rows < len(finds), self._groups(facts[rows]))
        return self._shifts[predicate]

    def _groups(self, facts: Ids) -> list[Phrase]:
        return [rule_of(reasons, supports=self.supports) for reasons in self.reasons(facts)] if len(facts) else []


class Verdicts(NamedTuple):
    accepted: Ids
    unstored: Graph  # the accepted facts that are in the predictor's graph for that reason alone
    missing: Correction
    wrong: Correction


def _log_odds(chances: Floats) -> Floats:
    log_odds: Floats = logit((chances - FLOOR) / (1 - FLOOR))
    return log_odds
