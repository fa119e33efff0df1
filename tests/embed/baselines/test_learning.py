import numpy as np
import pytest
import torch

from boxql.embed.baselines.catalog import untrained
from boxql.embed.budget import Stage
from boxql.embed.graph import Graph, among, directed
from boxql.embed.method import MODELS, Method
from boxql.embed.queries import one_hop_batches
from boxql.embed.ranks import fact_questions, ranks
from boxql.embed.train.loop import Trainer

GROUPS, SIZE = 8, 6


@pytest.mark.parametrize(
    "method", [*map(Method, MODELS[1:]), Method("box-paper", "sum", "pseudo-volume")], ids=lambda method: str(method)
)
def test_each_model_finds_facts_that_it_has_not_seen(method):
    """Every member of an even group is linked to every member of the next."""
    torch.manual_seed(0)
    rng, entities = np.random.default_rng(0), GROUPS * SIZE
    facts = np.array(
        [
            (s, 0, o)
            for s in range(entities)
            for o in range(entities)
            if s // SIZE % 2 == 0 and o // SIZE == s // SIZE + 1
        ]
    )
    hidden = rng.permutation(facts)[:20]
    graph = Graph.of(facts[~among(facts, hidden)], entities, 1)
    model = untrained(method, graph, np.zeros(entities, int)).adapt(graph)
    # Hard negatives would be just the hidden facts here, so only a few batches have intersections.
    trainer = Trainer(model)
    trainer.settle(model.batches(graph, rng), Stage(np.inf), 14)
    trainer.settle(one_hop_batches(graph, 64, rng), Stage(np.inf), 450 if method.model == "box-paper" else 100)
    found = ranks(model.scorer(), fact_questions(directed(hidden)), Graph.of(facts, entities, 1))
    assert found.mean() < (entities - SIZE) / 2 / 2, "half the rank of a random guess"
