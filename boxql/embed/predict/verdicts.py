"""What verdicts teach at once, before any training: like facts rise and fall together.

The model's error in log-odds is taken to be a Gaussian process over the facts of a predicate. Two facts err alike if
they rest on the same reason, share an end, or have like features.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
lazy from scipy.optimize import minimize

from boxql.embed.columns import taken
from boxql.embed.evidence.source import Name, Phrase, Reason
from boxql.embed.graph import Flags, Floats, Graph, Ids

# How many reasons are given for a fact, how strong the first must be, and the others beside the first.
REASONS, WEAKEST, STRONG = 2, 0.03, 0.5
# Only the part of a chance above this moves. Most candidates lie below, and finding a fact's group is slow.
FLOOR = 0.02
# An entity is named in a group if it has this share of the links, and this many. Else most groups would have one row.
COMMON, FEWEST_LINKS = 0.005, 40
# Before any verdict, the standard deviation of the error in log-odds that facts share: by their predicate, subject and
# object, by their group, by their very rule, and by the rule that speaks for the other side. And by equal features.
SPREADS, SPREAD_OF_ALIKE = np.array([0.5, 0.7, 0.7, 1.2, 0.7, 0.5]), 1.5
# No more of a predicate's verdicts are weighed, since that is done anew after each write.
MOST_VERDICTS, LOTS = 1000, np.array([2654435761, 2246822519])


class Kinship(NamedTuple):
    """What facts of one predicate may have in common."""

    keys: Ids  # [facts, SPREADS] equal where they share that
    features: Floats  # [facts, n] in standard deviations

    def covariance(self, others: Kinship) -> Floats:
        own, theirs = self.features, others.features
        distance = np.square(own).sum(1)[:, None] + np.square(theirs).sum(1) - 2 * own @ theirs.T
        found: Floats = SPREAD_OF_ALIKE**2 * np.exp(-distance / own.shape[1])
        for spread, keys, other_keys in zip(SPREADS, self.keys.T, others.keys.T, strict=True):
            found += spread**2 * (keys[:, None] == other_keys)
        return found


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


def _surprises(log_odds: Floats, true: Flags, covariance: Floats) -> Floats:
    """By how much each verdict differs from its chance under the likeliest errors. These weigh the covariances."""
    root = np.linalg.cholesky(covariance + 1e-3 * np.eye(len(true)))

    def cost(errors: Floats) -> tuple[float, Floats]:
        """With its gradient. The errors are independent, and in standard deviations."""
        shifted = log_odds + root @ errors
        misfit = (np.logaddexp(0, shifted) - true * shifted).sum()
        return float(misfit + errors @ errors / 2), (expit(shifted) - true) @ root + errors

    errors = minimize(cost, np.zeros(len(true)), jac=True, method="L-BFGS-B").x if len(true) else log_odds
    surprises: Floats = true - expit(log_odds + root @ errors)
    return surprises


@dataclass(frozen=True)
class Correction:
    """Of the chance that a fact is a *find*: that it is missing, or else that it is wrong."""

    graph: Graph
    chance: Callable[[Ids], Floats]  # by the model alone
    reasons: Callable[[Ids], list[list[Reason]]]
    features: Callable[[Ids], Floats]
    supports: bool  # the side of the reasons that make a find's group
    finds: Ids
    others: Ids  # the facts that were judged to be none
    _lessons: dict[int, tuple[Kinship, Floats]] = field(default_factory=dict)

    def shifted(self, facts: Ids, chances: Floats) -> Floats:
        found, judged = chances.copy(), np.r_[self.finds[:, 1], self.others[:, 1]]
        rows = np.flatnonzero(_can_move(chances) & np.isin(facts[:, 1], judged))
        for predicate in np.unique(facts[rows, 1]).tolist():
            own, (taught, surprises) = rows[facts[rows, 1] == predicate], self._lesson(predicate)
            moves = self._kinship(facts[own]).covariance(taught) @ surprises
            found[own] = FLOOR + (1 - FLOOR) * expit(_log_odds(chances[own]) + moves)
        return found

    def _lesson(self, predicate: int) -> tuple[Kinship, Floats]:
        if predicate not in self._lessons:
            finds, others = (facts[facts[:, 1] == predicate] for facts in (self.finds, self.others))
            facts = np.concatenate([finds, others])
            # By lots that depend on the fact alone, so that one more verdict changes little.
            rows = np.argsort(facts[:, ::2] @ LOTS % 2**32)[:MOST_VERDICTS]
            chances, kinship = self.chance(facts[rows]), self._kinship(facts[rows])
            telling = _can_move(chances)
            kinship, log_odds = taken(kinship, telling), _log_odds(chances[telling])
            surprises = _surprises(log_odds, rows[telling] < len(finds), kinship.covariance(kinship))
            self._lessons[predicate] = kinship, surprises
        return self._lessons[predicate]

    def _kinship(self, facts: Ids) -> Kinship:
        def keys(reasons: Sequence[Reason]) -> list[int]:
            rules = (_rule_of(reasons, supports=side) for side in (self.supports, not self.supports))
            return [*map(hash, [group_of(reasons, self.graph, supports=self.supports), *rules])]

        shared = np.c_[facts[:, [1, 0, 2]], [*map(keys, self.reasons(facts))]]
        return Kinship(shared, self.features(facts).astype(float))


class Judged(NamedTuple):
    """No fact is in both."""

    accepted: Ids
    rejected: Ids


class Verdicts(NamedTuple):
    accepted: Ids
    unstored: Graph  # the accepted facts that are in the predictor's graph for that reason alone
    unjudged: Graph  # the predictor's graph without any accepted fact
    missing: Correction  # on that graph, since verdicts are on facts as they were suggested
    wrong: Correction

    def unshifted(self) -> Verdicts:
        return self._replace(missing=replace(self.missing, finds=self.accepted[:0], others=self.accepted[:0]))


def _can_move(chances: Floats) -> Flags:
    return (chances > FLOOR) & (chances < 1)


def _log_odds(chances: Floats) -> Floats:
    log_odds: Floats = logit((chances - FLOOR) / (1 - FLOOR))
    return log_odds
