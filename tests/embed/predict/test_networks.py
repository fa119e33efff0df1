"""Prediction runs the small networks without torch, and must give what training has fitted."""

import numpy as np
import torch

from boxql.embed.predict import blend
from boxql.embed.predict.layers import Layers
from boxql.embed.predict.ranker import Ranker, TrainedRanker, log_probability
from boxql.embed.train import blend_data

ROWS = 50


def shaken(network):
    torch.manual_seed(0)
    for tensor in network.state_dict().values():
        tensor += 0.1 * torch.randn_like(tensor)
    return network, torch.randn(ROWS, len(network.mean)), torch.randint(len(network.kind.weight), (ROWS,))


@torch.no_grad()
def test_the_trained_ranker_gives_the_probability_that_training_sees():
    (ranker, features, predicates), unlinked = shaken(Ranker(5, 37)), torch.arange(ROWS) % 3 == 0
    found = TrainedRanker.of(ranker).log_probability(features.numpy(), predicates.numpy(), unlinked.numpy())
    np.testing.assert_allclose(found, log_probability(*ranker.logits(features, predicates), unlinked), atol=1e-4)


@torch.no_grad()
def test_the_blend_gives_the_confidence_that_its_loss_is_of():
    network, features, kinds = shaken(blend.untrained())
    inputs = features, kinds, torch.rand(ROWS).double(), torch.randn(ROWS).double()
    found = blend.confidence(Layers.of(network), blend.Inputs(*(column.numpy() for column in inputs)))
    true, false = (
        blend_data.loss(network, blend_data.Labelled(*inputs, torch.full((ROWS,), label), torch.ones(ROWS)), shown=1)
        for label in (True, False)
    )
    np.testing.assert_allclose(true / false, np.log(found).sum() / np.log1p(-found).sum(), rtol=1e-4)


def test_a_row_gets_the_same_digits_alone_and_in_a_batch():
    network, features, kinds = shaken(Ranker(5, 37))
    layers, features, kinds = Layers.of(network), features.numpy(), kinds.numpy()
    alone = [layers(features[row : row + 1], kinds[row : row + 1])[0] for row in range(ROWS)]
    np.testing.assert_array_equal(alone, layers(features, kinds))
