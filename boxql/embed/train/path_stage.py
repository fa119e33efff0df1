"""The stage that trains the path network."""

import numpy as np
import torch
from torch import Tensor

from boxql.embed.budget import Stage
from boxql.embed.evidence.path_network import paths_from
from boxql.embed.evidence.source import ends_of
from boxql.embed.evidence.walks import LONGEST
from boxql.embed.train.loop import fit_network
from boxql.embed.train.run import Run

# The facts that tell which predicates it should serve, and those that it learns from, each in one direction.
SURVEYED, SAMPLED, BATCH, RATE = 10_000, 80_000, 64, 1.5e-2
# It serves a predicate if this share of the answers lies beyond the rules' reach and within its own. Each predicate
# starts with some facts of which none does.
WORTHWHILE, DOUBT = 0.05, 50
# One in so many paths to wrong answers is scored, and stands for the others.
EVERY = 10


def fit_path_network(run: Run, stage: Stage) -> None:
    """On the visible facts. Each is asked with no link between its ends, and its answer competes with all in reach."""
    graph, network = run.holdout.visible, run.learned.path_network
    edges = np.stack(graph.edges(run.rng.choice(len(graph.neighbour), min(len(graph.neighbour), SAMPLED), False)), 1)
    ends, predicate = ends_of(edges, edges[:, ::-2], tied=True)[::2].copy(), edges[:SURVEYED, 1] >> 1
    found, shortest = paths_from(graph, ends[:SURVEYED], edges[:SURVEYED, 2].copy()), np.zeros(len(predicate))
    shortest[found.question[::-1]] = found.steps[::-1]
    beyond, asked = (np.bincount(predicate, counted, graph.relations // 2) for counted in (shortest > LONGEST, None))
    network.serves[:] = torch.from_numpy(beyond >= WORTHWHILE * (asked + DOUBT)).repeat_interleave(2)
    ends = ends[network.serves.numpy()[edges[:, 1]]]

    def loss(rows: Tensor) -> Tensor:
        answers = ends["hidden"][rows.numpy()]
        paths = paths_from(graph, ends[rows.numpy()], answers, EVERY)
        odds, question = network(paths), torch.from_numpy(paths.question)
        true = torch.from_numpy(paths.entity == answers[paths.question])
        right = torch.zeros(len(rows)).index_add(0, question, odds * true)
        wrong = torch.ones(len(rows)).index_add(0, question, odds * ~true * EVERY)
        return ((right + wrong).log() - (right + (right == 0)).log()).mean()

    if len(ends):
        steps = len(ends) / BATCH * run.effort**0.5
        fit_network(network, loss, len(ends), BATCH, stage.steps(steps), RATE * run.effort**0.5)
