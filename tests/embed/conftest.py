import numpy as np
import pytest

from boxql.embed.graph import Graph, distinct


@pytest.fixture(params=range(3))
def random_facts(request):
    """Facts over 30 entities and 3 predicates, with self-loops, and their graph."""
    facts = distinct(np.random.default_rng(request.param).integers(0, (30, 3, 30), (160, 3)))
    return facts, Graph.of(np.concatenate([facts, facts[:9]]), 30, 3)
