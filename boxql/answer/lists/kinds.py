"""How the two lists differ: where each looks, and how it judges and orders facts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from boxql import limits
from boxql.embed.graph import Flags, Floats, Ids, among, row_keys
from boxql.embed.predict import survey
from boxql.embed.predict.link_predictor import ENTAILED, LinkPredictor
from boxql.model.schema.schema import Schema

# Of an entity that a write has touched, or that a filter names, this many facts are audited at once.
FACTS_ABOUT = 256
# The least confidence of an object that is offered in place of a stored one. In a nearly complete graph even the
# right one gets little, since few facts are missing there.
LIKELY_RIVAL = 0.05


@dataclass(frozen=True)
class _Kind:
    """A fact's *merit* is the chance that its row is a find: that it is missing, or that it is wrong."""

    links: LinkPredictor

    @cached_property
    def schema(self) -> Schema:
        return next(ruling for ruling in self.links.rulings if isinstance(ruling, Schema))


class Missing(_Kind):
    stage: ClassVar = "Looking for missing facts"
    at_once: ClassVar = 1024

    def plan(self, about: Ids | None = None) -> Ids:
        return survey.open_questions(self.links, about)

    def examine(self, questions: Ids) -> tuple[Ids, Floats]:
        """Unshifted by verdicts, which may be withdrawn."""
        links = replace(self.links, verdicts=self.links.verdicts and self.links.verdicts.unshifted())
        facts, confidences = survey.likely_facts(links, questions)
        new = (confidences > 0) & (confidences < ENTAILED)
        return facts[new], confidences[new]

    def leading(self) -> Ids:
        return np.empty((0, 3), np.int64)

    def confidence(self, facts: Ids) -> Floats:
        """NaN for what does not belong in the list: what is stored or settled, or whose inverse is settled."""
        links, (rows, inverse) = self.links, self._inverses(facts)
        found = links.confidence(facts)
        found[rows[~np.isnan(links.ruled(inverse)) & ~links.is_stored(inverse)]] = 0
        return np.where((found == 0) | (found == ENTAILED) | links.is_stored(facts), np.nan, found)

    def merit(self, confidence: Floats) -> Floats:
        return confidence

    def once(self, facts: Ids) -> Flags:
        """Which rows do not repeat an earlier one from its other end."""
        (rows, inverse), stated = self._inverses(facts), facts.copy()
        own, turned = np.split(row_keys(np.concatenate([facts[rows], inverse])), 2)
        stated[rows[turned < own]] = inverse[turned < own]
        return np.bincount(np.unique(row_keys(stated), return_index=True)[1], minlength=len(facts)) > 0

    def _inverses(self, facts: Ids) -> tuple[Ids, Ids]:
        """The numbers of the facts that have an inverse, and those inverses."""
        rows = np.flatnonzero(self._inverse_of[facts[:, 1]] >= 0)
        return rows, np.c_[facts[rows, 2], self._inverse_of[facts[rows, 1]], facts[rows, 0]]

    @cached_property
    def _inverse_of(self) -> Ids:
        found = np.full(self.links.graph.relations // 2, -1)
        for predicate, inverse in (*survey.stored_inverses(self.links.graph), *self.schema.inverses()):
            found[predicate] = inverse
        return found


class Wrong(_Kind):
    stage: ClassVar = "Looking for wrong facts"
    at_once: ClassVar = 4096

    def plan(self, about: Ids | None = None) -> Ids:
        return self.links.graph.facts() if about is None else survey.facts_about(self.links.graph, about, FACTS_ABOUT)

    def examine(self, facts: Ids) -> tuple[Ids, Floats]:
        return facts, 1 - self.links.soundness(facts)

    def leading(self) -> Ids:
        """The breaches of the schema. Of two facts that clash, the less likely comes first."""
        return self._breaches[np.argsort(self._unschooled.confidence(self._breaches), kind="stable")]

    def confidence(self, facts: Ids) -> Floats:
        """NaN for what is not stored, or is judged."""
        links, found = self.links, self.soundness(facts)
        accepted = among(facts, links.verdicts.accepted if links.verdicts else facts[:0])
        return np.where(links.is_stored(facts) & ~accepted, found, np.nan)

    def soundness(self, facts: Ids) -> Floats:
        found = np.where(among(facts, self._breaches), 0, self.links.soundness(facts))
        return 1 - self.links.verdicts.wrong.shifted(facts, 1 - found) if self.links.verdicts else found

    def merit(self, confidence: Floats) -> Floats:
        return 1 - confidence

    def once(self, facts: Ids) -> Flags:
        """A patch deletes single triples, so each has its row."""
        return np.ones(len(facts), bool)

    def instead(self, facts: Ids) -> Ids:
        """A likelier object for each, or -1."""
        rivals, confidence = survey.best_rivals(self._unschooled, facts)
        return np.where(confidence > np.maximum(self._unschooled.confidence(facts), LIKELY_RIVAL), rivals, -1)

    @cached_property
    def _breaches(self) -> Ids:
        return self.schema.breaches[: limits.ROWS]

    @cached_property
    def _unschooled(self) -> LinkPredictor:
        """Without the schema, which would rule out any second value beside the one in doubt."""
        return replace(self.links, rulings=[ruling for ruling in self.links.rulings if ruling is not self.schema])


Kind = Missing | Wrong
