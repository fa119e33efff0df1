"""Classifiers for the predicates that have few values, such as a class or a status.

Such a value often depends on how much of what lies around an entity: a molecule's effect on its kinds of atoms. No
path leads from there to the value. So each predicate gets a ridge regression on its entities' *surroundings*, the
counts of the traits within two links, as in the Weisfeiler-Lehman kernel (de Vries and de Rooij 2015).
"""

from typing import NamedTuple, Self

import numpy as np
import torch

from boxql.embed.budget import Stage
from boxql.embed.columns import stacked
from boxql.embed.compiled import compiled
from boxql.embed.evidence.source import NOBODY
from boxql.embed.graph import Flags, Floats, Graph, Ids, all_edges, hashed, relation_of, slot_size, spread, undirected
from boxql.embed.statistics import Statistics

# Traits are hashed into this many counts.
WIDTH = 1024
# How many links are looked at: of the entity, and of each neighbour. Those of a hub say little about the entity.
NEAR, FAR, HUB = 128, 16, 100
# A trait that fewer entities share than this is no more than a name.
SHARED = 4
# A predicate has few values if its commonest ones make up this share of its facts.
VALUES, COVERED = 16, 0.6
# The entities that a classifier learns from, and the most classifiers.
FEWEST, MOST, MOST_CLASSIFIERS = 20, 1500, 128
RIDGE = 0.5
# A classifier is kept if it explains this share of the variance, in entities that it has not seen.
USEFUL = 0.03
SELDOM = 0.02


class Classifiers(NamedTuple):
    relation: Ids  # [classifiers]
    answer: Ids  # [classifiers, VALUES] padded with -1
    usual: Floats  # [classifiers, VALUES] the share of the entities with each answer
    weights: Floats  # [classifiers, VALUES, WIDTH + 1] the last is the intercept
    skill: Floats  # [classifiers] the share of the variance that it explains
    single: Flags  # [classifiers] whether next to no entity has two of the values
    seen: Ids  # [classifiers, MOST] the entities that it learned from, ascending, and then padding
    memory: Floats  # [classifiers, MOST, VALUES] what each one's own answers added to its scores

    @classmethod
    def blank(cls, count: int) -> Self:
        return cls(
            np.zeros(count, np.int64),
            np.full((count, VALUES), -1),
            np.zeros((count, VALUES), np.float32),
            np.zeros((count, VALUES, WIDTH + 1), np.float32),
            np.zeros(count, np.float32),
            np.zeros(count, bool),
            np.full((count, MOST), np.iinfo(np.int64).max),
            np.zeros((count, MOST, VALUES), np.float32),
        )


def fit(graph: Graph, statistics: Statistics, stage: Stage, rng: np.random.Generator) -> Classifiers:
    askers, usual = statistics.askers, statistics.usual
    relations = usual[(askers[usual, 0] >= FEWEST) & (askers[usual ^ 1, 0] > 1)]
    answers = statistics.commonest[relations ^ 1, :VALUES]
    first, last = graph.ranges(answers.clip(min=0), relations[:, None] ^ 1)
    covered = ((last - first) * (answers >= 0)).sum(1) / askers[relations, -1]
    chosen = np.argsort(-covered, kind="stable")[: min(np.sum(covered >= COVERED), MOST_CLASSIFIERS)]

    def classifier(job: tuple[int, np.random.Generator]) -> Classifiers:
        row, rng = job
        entities = np.sort(rng.permutation(graph.slot_key[graph.slots_of(relations[row])])[:MOST]) // graph.relations
        return _fitted(graph, relations[row], entities, answers[row][answers[row] >= 0])

    found = stage.map(classifier, zip(chosen, rng.spawn(len(chosen)), strict=True), least=1)
    return stacked([Classifiers.blank(0), *(one for one in found if one.skill[0] >= USEFUL)])


def _fitted(graph: Graph, relation: int, entities: Ids, values: Ids) -> Classifiers:
    """In its dual form, ridge regression also tells what it would say of each entity without having seen it."""
    vectors = np.zeros((len(entities), WIDTH + 1), np.float32)
    for entity, vector in zip(entities, vectors, strict=True):
        surroundings(graph, entity, relation, NOBODY, vector)
    asked, answer = (part.ravel() for part in np.meshgrid(entities, values, indexing="ij"))
    has = graph.has(undirected(asked, np.full_like(asked, relation), answer)).reshape(len(entities), -1)
    inputs, wanted = torch.from_numpy(vectors), torch.from_numpy(has - has.mean(0)).float()
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(inputs @ inputs.T + RIDGE * torch.eye(len(inputs))))
    dual = inverse @ wanted
    unseen = wanted - dual / inverse.diagonal()[:, None]
    # Scores are scaled so that they are the best estimate of a share, in entities that were not seen.
    slope = ((unseen * wanted).sum() / (unseen.square().sum() + 1e-9)).clamp(min=0)
    found = Classifiers.blank(1)
    found.relation[0], found.answer[0, : len(values)], found.usual[0, : len(values)] = relation, values, has.mean(0)
    found.weights[0, : len(values)] = slope * dual.T @ inputs
    found.skill[0] = slope * (unseen * wanted).sum() / (wanted.square().sum() + 1e-9)
    found.single[0] = np.mean(has.sum(1) > 1) < SELDOM
    found.seen[0, : len(entities)] = entities
    found.memory[0, : len(entities), : len(values)] = slope * (wanted - RIDGE * dual - unseen)
    return found


@compiled
def surroundings(graph: Graph, entity: int, relation: int, hidden: int, vector: Floats) -> None:
    """Without the entity's links by this relation, and those to `hidden`."""
    vector[:] = 0
    near = spread(all_edges(graph, entity), NEAR)
    for edge in near:
        neighbour = graph.neighbour[edge]
        if neighbour != hidden and relation_of(graph, edge) != relation:
            _count(graph, edge, 0, 1.0, vector)
            start, stop = all_edges(graph, neighbour)
            for onward in spread((start, stop if stop - start <= HUB else start), FAR):
                if graph.neighbour[onward] != entity:
                    _count(graph, onward, 1, near.step, vector)
    length = np.float32(1e-9)
    for place in range(WIDTH):
        if vector[place]:
            vector[place] = np.log(np.float32(1) + vector[place])
            length += vector[place] ** 2
    for place in range(WIDTH):
        vector[place] *= np.float32(length**-0.5)
    vector[WIDTH] = 1


@compiled
def _count(graph: Graph, edge: int, depth: int, amount: float, vector: Floats) -> None:
    if slot_size(graph, graph.mirror[edge]) >= SHARED:
        key = graph.neighbour[edge] * 2**20 + 2 * relation_of(graph, edge) + depth
        vector[hashed(key, WIDTH)] += amount
