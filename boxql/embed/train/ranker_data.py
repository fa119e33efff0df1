"""What the ranker learns from: shortlists of candidates, with negative sampling.

A held-out fact is scored as if it were missing, in the graph that has all other facts. So it looks just as a missing
fact will when the model serves. Its rivals are the other candidates of its question. Questions about the graph as it
is show how often facts that look so are absent.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from boxql.embed.columns import stacked, taken
from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Flags, Floats, Graph, Ids, among, ascending, directed, rank_in_group, spans, undirected
from boxql.embed.predict.link_predictor import ENTAILED, LinkPredictor
from boxql.embed.predict.survey import facts_about

# A shortlist has the first few candidates, one drawn from each stretch between these ranks, and some of all entities.
STRETCHES = np.array([*range(11), 12, 15, 19, 25, 34, 48, 70, 105, 160, 250])
AT_RANDOM, RETRIEVED = 3, 64
# So many of an open question's first candidates are all scored.
OPEN_RIVALS = 2.5
QUESTIONS_AT_ONCE = 64
# Pairs of an entity and a relation that open questions are drawn from.
GRID = 3_000_000
# An open question is drawn in proportion to its chance of a gap to this power, and stands for no more than so many.
FAVOUR, HEAVIEST = 0.75, 100


class Questions(NamedTuple):
    edge: Ids  # [n, 3] source, relation, and the held-out answer or NOBODY
    tied: Flags  # whether all links between the two are held out
    weight: Floats  # how much the question counts


class Shortlists(NamedTuple):
    """Column 0 is the held-out answer. Where there is none, its weight is 0."""

    features: Tensor  # [questions, n, features]
    predicate: Tensor  # [questions]
    weight: Tensor  # [questions, n] how many entities each candidate stands for
    question_weight: Tensor  # [questions]
    unlinked: Tensor  # [questions, n]

    @property
    def answered(self) -> Tensor:
        return self.weight[:, 0] > 0


def held_out_questions(links: LinkPredictor, facts: Ids, visible: Graph) -> Questions:
    """Each fact in its usual direction. A question counts once, however many answers it has."""
    usual = links.statistics.usual[facts[:, 1]]
    edge = directed(facts)[np.arange(len(facts)) + len(facts) * (usual & 1)]
    first, last = links.graph.ranges(edge[:, 0], edge[:, 1])
    return Questions(edge, ~_linked(visible, facts), 1 / (last - first))


def sample_open_questions(links: LinkPredictor, count: int, rng: np.random.Generator) -> Questions:
    """A weighted sample of all questions in the usual direction. They are *open*: no answer to them is held out."""
    graph, usual = links.graph, links.statistics.usual
    tried = _some(len(graph.slot_key), rng)
    filled = np.stack(np.divmod(graph.slot_key[tried], graph.relations), 1)
    filled = filled[usual[filled[:, 1] >> 1] == filled[:, 1]]
    empty, share = _empty_slots(graph, np.flatnonzero(graph.linked), usual, rng)
    asked = np.concatenate([filled, empty])
    stands_for = np.repeat([len(graph.slot_key) / len(tried), 1 / share], [len(filled), len(empty)])
    return _drawn(asked, stands_for, stands_for * links.gaps(*asked.T.copy()) ** FAVOUR, count, rng)


def questions_of_new_entities(links: LinkPredictor, new: Ids, truth: Graph, rng: np.random.Generator) -> Questions:
    """`links` knows the new entities by their literals alone. Most of what they lack, they truly lack."""
    facts = facts_about(truth, new, len(truth.neighbour))
    edge = directed(facts[np.isin(facts[:, ::2], new).sum(1) == 1])
    edge = edge[np.isin(edge[:, 0], new)]
    first, last = truth.ranges(edge[:, 0], edge[:, 1])
    answered = Questions(edge, np.zeros(len(edge), bool), 1 / (last - first))
    empty, share = _empty_slots(truth, new, np.arange(truth.relations), rng)
    common = np.sqrt(links.statistics.askers[empty[:, 1], 0] + 1)
    idle = _drawn(empty, np.full(len(empty), 1 / share), common, len(edge) // 2 + 1, rng)
    return stacked([answered, idle])


def _empty_slots(graph: Graph, entities: Ids, relations: Ids, rng: np.random.Generator) -> tuple[Ids, float]:
    """Pairs of an entity and a relation with no stored answer, and what share of all such pairs they are."""
    cells = len(entities) * len(relations)
    row, column = np.divmod(_some(cells, rng), len(relations))
    first, last = graph.ranges(entities[row], relations[column])
    return np.c_[entities[row], relations[column]][first == last], len(row) / cells


def _some(count: int, rng: np.random.Generator) -> Ids:
    """All numbers up to a count, or else a sample of them."""
    return np.arange(count) if count <= GRID else np.sort(rng.integers(count, size=GRID))


def _drawn(asked: Ids, stands_for: Floats, size: Floats, count: int, rng: np.random.Generator) -> Questions:
    """Priority sampling (Duffield, Lund and Thorup 2007): by size, without replacement, and weighed without bias."""
    priority = size / (1 - rng.random(len(size)))
    threshold = np.partition(priority, -count - 1)[-count - 1] if count < len(size) else 0
    rows = np.flatnonzero(priority > threshold)
    weight = (stands_for[rows] * np.maximum(threshold / size[rows], 1)).clip(max=HEAVIEST)
    return Questions(np.c_[asked[rows], np.full(len(rows), NOBODY)], np.zeros(len(rows), bool), weight)


def _linked(graph: Graph, facts: Ids) -> Flags:
    """Whether the graph has any link between each fact's two ends."""
    subjects = ascending(facts[:, 0])
    owner, edge = spans(*graph.around(subjects))
    return among(facts[:, ::2], np.c_[subjects[owner], graph.neighbour[edge]])


@dataclass(frozen=True)
class Sampler:
    links: LinkPredictor
    truth: Graph  # a fact in it is no rival
    judged: Flags  # [entities] those of which it is known what they lack

    def jobs(self, questions: Questions, rng: np.random.Generator) -> list[Callable[[], Shortlists]]:
        order = rng.permutation(len(questions.edge))
        parts = np.array_split(order, -(-len(order) // QUESTIONS_AT_ONCE)) if len(order) else []
        return [partial(self.shortlists, taken(questions, rows), *rng.spawn(1)) for rows in parts]

    def shortlists(self, questions: Questions, rng: np.random.Generator) -> Shortlists:
        source, relation, answer = questions.edge.T.copy()
        rivals, weight = self._rivals(source, relation, rng)
        target, weight = np.c_[answer.clip(min=0), rivals], np.c_[answer != NOBODY, weight]
        count, width = target.shape
        # An open question's late candidates matter little, so few are drawn, and they stand for the others.
        chance = np.where(answer[:, None] == NOBODY, np.minimum(1, OPEN_RIVALS / np.arange(0.5, width)), 1)
        weight = weight * (rng.random(target.shape) < chance) / chance
        facts = undirected(source.repeat(width), relation.repeat(width), target.ravel())
        is_rival = ~self.truth.has(facts) & self.judged[target.ravel()] & (weight.ravel() > 0)
        # A held-out answer is still in the graph, where a ruling might take it for a reason to forbid its rivals.
        open_ = (answer == NOBODY).repeat(width)
        ruled = self.links.ruled(facts[is_rival])
        is_rival[is_rival] = np.where(open_[is_rival], np.isnan(ruled), ruled != ENTAILED)
        is_rival &= self.links.possible(facts)
        weight[:, 1:] *= is_rival.reshape(count, width)[:, 1:]

        # The source lacks the answer in every row of its question, and the answer lacks the source.
        hidden = np.stack([answer[:, None].repeat(width, 1), np.full_like(target, NOBODY)], 2)
        hidden[:, 0, 1] = source
        hidden[(answer == NOBODY) | self.links.unlinked(questions.edge.clip(min=0))] = NOBODY
        hidden = np.where((relation & 1 == 1)[:, None, None], hidden[..., ::-1], hidden).reshape(-1, 2)
        used = weight.ravel() > 0
        described = self.links.features(self.links.ends(facts[used], hidden[used], questions.tied.repeat(width)[used]))
        features = torch.zeros(count * width, described.shape[1], dtype=torch.float16)
        features[used] = torch.from_numpy(described).half()
        return Shortlists(
            features.view(count, width, -1),
            torch.from_numpy(relation >> 1),
            torch.from_numpy(weight).float(),
            torch.from_numpy(questions.weight).float(),
            torch.from_numpy(self.links.unlinked(facts)).view(count, width),
        )

    def _rivals(self, source: Ids, relation: Ids, rng: np.random.Generator) -> tuple[Ids, Floats]:
        """[questions, n] entities, and how many each stands for."""
        count, entities = len(source), self.links.graph.entities
        question, entity, promise = self.links.candidates(source, relation, RETRIEVED)
        rank = rank_in_group(question, promise)
        ranked, kept = np.full((count, STRETCHES[-1]), NOBODY), rank < STRETCHES[-1]
        ranked[question[kept], rank[kept]] = entity[kept]
        drawn = np.take_along_axis(ranked, rng.integers(STRETCHES[:-1], STRETCHES[1:], (count, len(STRETCHES) - 1)), 1)
        others = rng.integers(entities, size=(count, AT_RANDOM))
        unlisted = (others[..., None] != ranked[:, None]).all(2)
        weight = np.c_[np.diff(STRETCHES) * (drawn != NOBODY), entities / AT_RANDOM * unlisted]
        return np.c_[drawn.clip(min=0), others], weight
