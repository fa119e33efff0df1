"""What verdicts teach at once, before any training: facts that rest on the same reason rise and fall together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
lazy from scipy.optimize import minimize

from boxql.embed.evidence.source import Name, Phrase, Reason
from boxql.embed.graph import Flags, Floats, Graph, Ids

# How many reasons are given for a fact, how strong the first must be, and the others beside the first.
REASONS, WEAKEST, STRONG = 2, 0.03, 0.5
# Only the part of a chance above this moves. Most candidates lie below, and finding a fact's group is slow.
FLOOR = 0.02
# An entity is named in a group if it has this share of the links, and this many. Else most groups would have one row.
COMMON, FEWEST_LINKS = 0.005, 40
# Before any verdict, the standard deviation of the error in log-odds that facts share: by their predicate, by their
# group, by their very rule, and by the rule that speaks for the other side.
SPREADS = np.array([0.7, 1.4, 1.0, 1.0])
# No more of a predicate's verdicts are weighed, since that is done anew after each write.
MOST_VERDICTS = 2000

Kin = tuple[tuple[int, Phrase], ...]
"""What a fact may share with others of its predicate, each with its place in `SPREADS`."""


def cited(reasons: Sequence[Reason]) -> list[Reason]:
    """Of reasons by falling strength: the best that support the fact, and the best against it."""
    if reasons and reasons[0].strength == 1:  # A ruling leaves nothing to add.
        return [reasons[0]]
    support = [reason for reason in reasons if reason.supports and reason.strength >= WEAKEST][:REASONS]
    support = [reason for reason in support if reason.strength >= STRONG * support[0].strength]
    return support + [reason for reason in reasons if not reason.supports][:1]


def group_of(reasons: Sequence[Reason], graph: Graph, *, supports: bool) -> Phrase:
    """With its predicate, this is a fact's *group*: its rule on one side, with X and Y in place of rare entities."""
    letters, common = iter("XYZ"), max(COMMON * len(graph.neighbour) / 2, FEWEST_LINKS)

    def widened(part: object) -> object:
        if isinstance(part, Name) and part.kind == "entity":
            start, stop = graph.first_edge[graph.first_slot[part.number : part.number + 2]]
            return part if stop - start >= common else next(letters, "…")
        return "a certain word" if isinstance(part, Name) and part.kind == "word" else part

    return tuple(map(widened, _rule_of(reasons, supports=supports)))


def _rule_of(reasons: Sequence[Reason], *, supports: bool) -> Phrase:
    return next((reason.rule for reason in cited(reasons) if reason.supports == supports), ())


def _fitted(log_odds: Floats, true: Flags, kin: Sequence[Kin]) -> dict[Hashable, float]:
    """The likeliest shift in log-odds for each kinship, as in logistic regression with random intercepts."""
    numbers = {key: number for number, key in enumerate(dict.fromkeys(chain(*kin)))}
    if not numbers:
        return {}
    columns, spreads = (
        np.array([[numbers[key] for key in own] for own in kin]),
        SPREADS[[level for level, _ in numbers]],
    )

    def cost(errors: Floats) -> tuple[float, Floats]:
        """With its gradient. The errors are in standard deviations."""
        shifted = log_odds + (spreads * errors)[columns].sum(1)
        slopes = np.bincount(columns.ravel(), (expit(shifted) - true).repeat(len(SPREADS)))
        return (np.logaddexp(0, shifted) - true * shifted).sum() + errors @ errors / 2, spreads * slopes + errors

    errors = minimize(cost, np.zeros(len(numbers)), jac=True, method="L-BFGS-B").x
    return dict(zip(numbers, (spreads * errors).tolist(), strict=True))


@dataclass(frozen=True)
class Correction:
    """Of the chance that a fact is a *find*: that it is missing, or else that it is wrong."""

    graph: Graph
    chance: Callable[[Ids], Floats]  # by the model alone
    reasons: Callable[[Ids], list[list[Reason]]]
    supports: bool  # the side of the reasons that make a find's group
    finds: Ids
    others: Ids  # the facts that were judged to be none
    _shifts: dict[int, dict[Hashable, float]] = field(default_factory=dict)

    def shifted(self, facts: Ids, chances: Floats) -> Floats:
        found, judged = chances.copy(), np.r_[self.finds[:, 1], self.others[:, 1]]
        rows = np.flatnonzero((chances > FLOOR) & (chances < 1) & np.isin(facts[:, 1], judged))
        pairs = zip(map(self._shifts_of, facts[rows, 1].tolist()), self._kin(facts[rows]), strict=True)
        moves = [sum(shifts.get(key, 0) for key in kin) for shifts, kin in pairs]
        found[rows] = FLOOR + (1 - FLOOR) * expit(_log_odds(chances[rows]) + moves)
        return found

    def _shifts_of(self, predicate: int) -> dict[Hashable, float]:
        if predicate not in self._shifts:
            finds, others = (facts[facts[:, 1] == predicate] for facts in (self.finds, self.others))
            facts = np.concatenate([finds, others])
            rows = np.arange(0, len(facts), len(facts) // MOST_VERDICTS + 1)
            chances = self.chance(facts[rows])
            telling = (chances > FLOOR) & (chances < 1)
            rows, log_odds = rows[telling], _log_odds(chances[telling])
            self._shifts[predicate] = _fitted(log_odds, rows < len(finds), self._kin(facts[rows]))
        return self._shifts[predicate]

    def _kin(self, facts: Ids) -> list[Kin]:
        def kin(reasons: Sequence[Reason]) -> Kin:
            rules = (_rule_of(reasons, supports=side) for side in (self.supports, not self.supports))
            return tuple(enumerate([(), group_of(reasons, self.graph, supports=self.supports), *rules]))

        return [*map(kin, self.reasons(facts))] if len(facts) else []


class Judged(NamedTuple):
    """No fact is in both."""

    accepted: Ids
    rejected: Ids


class Verdicts(NamedTuple):
    accepted: Ids
    unstored: Graph  # the accepted facts that are in the predictor's graph for that reason alone
    missing: Correction
    wrong: Correction


def _log_odds(chances: Floats) -> Floats:
    log_odds: Floats = logit((chances - FLOOR) / (1 - FLOOR))
    return log_odds
