"""Link prediction in four calls: `candidates`, `confidence`, `soundness` and `reasons`.

The other methods serve the search and the training: what is stored or settled, and a fact's features.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from boxql.embed import statistics
from boxql.embed.evidence.source import NOBODY, Reason, Records, Source, ends_of
from boxql.embed.evidence.sources import REMEMBERING
from boxql.embed.graph import Flags, Floats, Graph, Ids, rank_in_group, undirected
from boxql.embed.predict.auditor import Auditor
from boxql.embed.predict.ranker import Ranker, TrainedRanker
from boxql.embed.predict.rulings import Ruling
from boxql.embed.predict.verdicts import Verdicts
from boxql.embed.statistics import Statistics

# The confidence of a fact that is entailed, and the highest of the model's own.
ENTAILED, SUREST = 0.999, 0.995
# Below this, a log-probability falls only slowly. So faint facts keep their order, and one less each is still below 1.
LOG_FAINT = -20
# Facts that are described at once. Their features then fit the processor's cache.
FACTS_AT_ONCE = 1024
# A candidate's votes are weighed by its own chance of lacking such a fact, to this power.
GAP_WEIGHT = 0.6
# A predicate has one value if this share of its entities has no more. Then a guess above this confidence shares the
# probability with its rivals among so many first candidates.
SINGLE, CONTESTED, RIVALS = 0.98, 0.3, 3


class Candidates(NamedTuple):
    """By question, and then by entity."""

    question: Ids
    entity: Ids
    promise: Floats  # a rough share of its question's missing answers. It says what to score first


@dataclass(frozen=True)
class LinkPredictor:
    """Facts are rows of subject, predicate and object. A question is a source and a relation."""

    graph: Graph
    present: Flags  # [entities] which have a link or a literal
    statistics: Statistics
    sources: Mapping[str, Source]
    ranker: Ranker
    auditor: Auditor
    rulings: Sequence[Ruling] = ()
    verdicts: Verdicts | None = None

    def candidates(self, sources: Ids, relations: Ids, k: int) -> Candidates:
        """For each question, some entities that are not stored answers. They are enough to choose the best k from."""
        proposals = [found for source in self.sources.values() for found in source.propose(sources, relations, k)]
        entities, votes = (np.concatenate(part, 1) for part in zip(*proposals, strict=True))
        cells = (entities != NOBODY).nonzero()
        keys, same = np.unique(cells[0] * self.graph.entities + entities[cells], return_inverse=True)
        question, entity = np.divmod(keys, self.graph.entities)
        promise = np.bincount(same, votes[cells]) * self.gaps(entity, relations[question] ^ 1) ** GAP_WEIGHT
        return Candidates(question, entity, promise / (np.bincount(question, promise)[question] + 1e-30))

    def confidence(self, facts: Ids, hidden: Ids | None = None) -> Floats:
        """The probability of each fact, or 0 if it is ruled out. A stored fact is judged as if it were not.

        `hidden` is as in `ends`.
        """
        found = self._heeded(facts, hidden)
        if len(likely := np.flatnonzero(found > CONTESTED)):
            found[likely] /= np.maximum(found[likely] + self._rivalry(facts[likely]), 1)
        ruled = self.ruled(facts)
        return np.where(np.isnan(ruled), found, ruled)

    @torch.inference_mode()
    def soundness(self, facts: Ids) -> Floats:
        """The probability that each stored fact is true, and no slip. It is judged as if it were not stored."""
        found = np.empty(len(facts))
        for start in range(0, len(facts), FACTS_AT_ONCE):
            part = facts[start : start + FACTS_AT_ONCE]
            features = torch.from_numpy(self.without_boxes.features(self.ends(part)))
            found[start : start + len(part)] = self.auditor.soundness(features, torch.tensor(part[:, 1])).numpy()
        return ENTAILED * found

    def reasons(self, facts: Ids) -> list[list[Reason]]:
        """For each fact, what speaks for it and against it, the strongest first."""
        found: list[list[Reason]] = [[] for _ in facts]
        ends = self.ends(facts)
        given = [ruling.reasons(facts) for ruling in self.rulings]
        for reasons in (*given, *(source.reasons(ends) for source in self.sources.values())):
            for number, reason in reasons:
                found[number].append(reason)
        return [sorted(reasons, key=lambda reason: -reason.strength) for reasons in found]

    def ruled(self, facts: Ids) -> Floats:
        """The confidence of each fact that is entailed or ruled out, and NaN where the ranker has the say."""
        found = np.where(self.possible(facts), np.nan, 0)
        for ruling in reversed(self.rulings):
            found[ruling.entails(facts)] = ENTAILED
            found[ruling.forbids(facts)] = 0
        return found

    def entailed(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The answers that a ruling entails and that are not stored, as (question number, answer) pairs."""
        pairs = [pair for ruling in self.rulings if len((pair := ruling.follow(sources, relations))[0])]
        if not pairs:
            return sources[:0], sources[:0]
        keys = np.unique(np.concatenate([asked * self.graph.entities + answer for asked, answer in pairs]))
        asked, answers = np.divmod(keys, self.graph.entities)
        facts = undirected(sources[asked], relations[asked], answers)
        holds = (self.ruled(facts) == ENTAILED) & ~self.is_stored(facts) & self.possible(facts)
        return asked[holds], answers[holds]

    def is_stored(self, facts: Ids) -> Flags:
        """A fact that is only accepted is in the graph as evidence, but it is entailed, not stored."""
        return self.graph.has(facts) & ~self.verdicts.unstored.has(facts) if self.verdicts else self.graph.has(facts)

    def stored(self, sources: Ids, relations: Ids) -> tuple[Ids, Ids]:
        """The stored answers, as (question number, answer) pairs."""
        asked, answers = self.graph.follow(sources, relations)
        if not self.verdicts:
            return asked, answers
        kept = self.is_stored(undirected(sources[asked], relations[asked], answers))
        return asked[kept], answers[kept]

    def gaps(self, entities: Ids, relations: Ids) -> Floats:
        """Roughly how likely each question is to lack an answer."""
        return statistics.chance_of_a_gap(self.graph, self.statistics, entities, relations)

    def domain(self, relation: int) -> Ids:
        """The entities that it makes sense to ask about."""
        return statistics.domain(self.graph, self.statistics, relation)

    def possible(self, facts: Ids) -> Flags:
        """Both ends are in the graph, and differ unless the predicate has a stored loop."""
        subject, predicate, object_ = facts.T
        may_meet: Flags = (subject != object_) | self.graph.loops[2 * predicate]
        return np.where(may_meet, self.present[subject] & self.present[object_], False)

    def unlinked(self, facts: Ids) -> Flags:
        """Whether an end is known by its literals alone."""
        unlinked: Flags = (self.degrees[facts[:, 0]] == 0) | (self.degrees[facts[:, 2]] == 0)
        return unlinked

    def ends(self, facts: Ids, hidden: Ids | None = None, tied: Flags | bool = False) -> Records:
        """Each fact in its predicate's usual direction, as the sources take it.

        `hidden` [n, 2] is the neighbour to leave out at each subject and object. By default a stored fact hides itself.
        """
        if hidden is None:
            hidden = np.where(self.graph.has(facts)[:, None], facts[:, ::-2], NOBODY)
        usual = self.statistics.usual[facts[:, 1]]
        turned = (usual & 1 == 1)[:, None]
        edges = np.where(turned, facts[:, ::-1], facts)
        edges[:, 1] = usual
        return ends_of(edges, np.where(turned, hidden[:, ::-1], hidden), tied)

    def features(self, ends: Records) -> Floats:
        """[facts, features] in the order of `sources.feature_names`."""
        if not len(ends):
            return np.empty((0, sum(len(source.features) for source in self.sources.values())), np.float32)
        return np.concatenate([source.describe(ends) for source in self.sources.values()], 1)

    def profile(self, facts: Ids) -> Floats:
        """What tells like facts: their features, in standard deviations, but for those that remember a fact."""
        mean, deviation = self.auditor.mean.numpy(), self.auditor.deviation.numpy()
        profile: Floats = (self.without_boxes.features(self.ends(facts)) - mean) / deviation
        return profile

    @cached_property
    def without_boxes(self) -> LinkPredictor:
        """And without the path network. It proposes far sooner, and describes a fact alike whether it learned it."""
        return replace(self, sources={name: source for name, source in self.sources.items() if name not in REMEMBERING})

    @cached_property
    def degrees(self) -> Ids:
        return self.graph.degrees

    @cached_property
    def _trained(self) -> TrainedRanker:
        return TrainedRanker.of(self.ranker)

    def _heeded(self, facts: Ids, hidden: Ids | None = None) -> Floats:
        """What the ranker says, with what the verdicts teach."""
        found = self._ranked(facts, hidden)
        if not self.verdicts:
            return found
        if (new := self._still_new(facts, self.verdicts.unjudged)).any():
            found[new] = np.maximum(found[new], self.verdicts.missing.chance(facts[new]))
        return self.verdicts.missing.shifted(facts, found).clip(max=SUREST)

    def _ranked(self, facts: Ids, hidden: Ids | None = None) -> Floats:
        found = np.empty(len(facts))
        for start in range(0, len(facts), FACTS_AT_ONCE):
            part = facts[start : start + FACTS_AT_ONCE]
            ends = self.ends(part, None if hidden is None else hidden[start : start + FACTS_AT_ONCE])
            log_p = self._trained.log_probability(self.features(ends), part[:, 1], self.unlinked(part))
            below = np.maximum(LOG_FAINT - log_p, 0)
            found[start : start + len(part)] = SUREST * np.exp(log_p + below - np.log1p(below))
        return found

    def _still_new(self, facts: Ids, unjudged: Graph) -> Flags:
        """Whether an end has only accepted links, and neither end has been given as many such answers as most have.

        It then lacks as much as an entity with no link. Else its first verdict would sink all its other suggestions.
        """
        entities, relations = facts[:, ::2], 2 * facts[:, 1:2] + (0, 1)
        is_new = np.equal(*unjudged.around(entities)) & (self.degrees[entities] > 0)
        if is_new.any():
            now, then = (np.subtract(*graph.ranges(entities, relations)[::-1]) for graph in (self.graph, unjudged))
            having, beyond = (self.statistics.with_at_least(relations, now + more) for more in (0, 1))
            is_new &= ((now == then) | (2 * beyond > having)).all(1, keepdims=True)
        found: Flags = is_new[:, 0] | is_new[:, 1]
        return found

    def _rivalry(self, facts: Ids) -> Floats:
        """Where a question has one answer and that is missing: what the ranker gives to its other likely answers."""
        ends, found = self.ends(facts), np.zeros(len(facts))
        source, relation, answer = ends["entity"][::2], ends["relation"][::2], ends["entity"][1::2]
        askers, single = self.statistics.askers[relation, :2].T
        rows = np.flatnonzero((single >= SINGLE * askers) & np.equal(*self.graph.ranges(source, relation)))
        if len(rows):
            asked, entity, promise = self.without_boxes.candidates(source[rows], relation[rows], 4 * RIVALS)
            kept = (rank_in_group(asked, promise) < RIVALS) & (entity != answer[rows[asked]])
            asked = rows[asked[kept]]
            rivals = undirected(source[asked], relation[asked], entity[kept])
            np.add.at(found, asked, self._heeded(rivals) * np.isnan(self.ruled(rivals)))
        return found
