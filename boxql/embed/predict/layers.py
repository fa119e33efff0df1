"""A trained network as arrays, for prediction. A call into torch costs more than the sums for a shortlist do.

So `Network.forward` is here once more as a compiled loop. A test keeps them equal.
"""

from typing import NamedTuple, Self

import numpy as np

from boxql.embed.compiled import compiled, copy
from boxql.embed.graph import Floats, Ids
from boxql.embed.predict.network import SPAN, Network


class Layers(NamedTuple):
    """Weights are [inputs, outputs]. Make them anew after any further training."""

    mean: Floats
    deviation: Floats
    kind: Floats
    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]

    @classmethod
    def of(cls, network: Network) -> Self:
        layers = network.first, network.second, network.last
        return cls(
            network.mean.numpy(),
            network.deviation.numpy(),
            network.kind.weight.detach().numpy(),
            tuple(layer.weight.detach().numpy().T.copy() for layer in layers),
            tuple(layer.bias.detach().numpy().copy() for layer in layers),
        )

    def __call__(self, features: Floats, kinds: Ids) -> Floats:
        """[rows, outputs]. Unlike a product of matrices, it gives a row the same digits in any batch."""
        first, second = map(np.empty_like, self.biases[:2])
        outputs = np.empty((len(kinds), len(self.biases[2])), np.float32)
        _forward(self, (features - self.mean) / self.deviation, self.kind[kinds], first, second, outputs)
        return np.multiply(SPAN, outputs, dtype=float)


@compiled
def _forward(layers: Layers, features: Floats, kinds: Floats, first: Floats, second: Floats, outputs: Floats) -> None:
    for row in range(len(features)):
        _linear(features[row], -np.inf, layers.weights[0], layers.biases[0], first)
        for place in range(len(first)):
            first[place] += kinds[row, place]
        _linear(first, 0.0, layers.weights[1], layers.biases[1], second)
        _linear(second, 0.0, layers.weights[2], layers.biases[2], outputs[row])


@compiled
def _linear(inputs: Floats, floor: float, weights: Floats, biases: Floats, outputs: Floats) -> None:
    """Of the inputs above `floor`, which is a ReLU if that is 0."""
    copy(biases, outputs)
    for row in range(len(inputs)):
        value = inputs[row]
        if value > floor:
            for place in range(len(outputs)):
                outputs[place] += value * weights[row, place]
