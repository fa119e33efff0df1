"""PAGE (Hong et al.): a pattern is cut into paths, and a candidate's energy is the sum of theirs."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import chain, product

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from boxql.embed.baselines.published import BATCH, Published
from boxql.embed.boxes.tables import RowAdagrad, Table
from boxql.embed.graph import Graph
from boxql.embed.model import Scorer
from boxql.embed.queries import Examples, Queries, Shape, one_hop_batches, sampled_batches
from boxql.embed.ranks import CELLS

# Every way to grow a tree of four edges, which is the longest path that the paper asks about.
TREES: list[Shape] = list(product(range(1), range(2), range(3), range(4)))
# Each path is set against these many replacements of its end, which a batch shares.
NEGATIVES = 64
# The source gives no rates and no gamma. Each gamma and the matrices' rate were chosen on validation facts.
RATE, MATRIX_RATE = 0.1, 0.01


def paths(shape: Shape) -> Iterator[list[int]]:
    """The nodes on the way from each anchor to the target, without the target."""
    for anchor in set(range(len(shape) + 1)) - set(shape):
        nodes = [anchor]
        while parent := shape[nodes[-1] - 1]:
            nodes.append(parent)
        yield nodes


class Page(Published):
    """Entities lie on the unit sphere, which is the regulariser of both TransE and SE."""

    GAMMA: float

    def __init__(self, entities: int, width: int) -> None:
        super().__init__()
        self.entities = Table(torch.randn(entities, width) / width**0.5, RATE)

    @abstractmethod
    def walk(self, points: Tensor, relations: Tensor) -> Tensor:
        """Where the walks from `points` [n, width] along `relations` [n, length] land."""

    @abstractmethod
    def energy(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        """[n] of each walk with the end in its row. `last` is the relation of its last step."""

    @abstractmethod
    def energies(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        """[n, ends] of each walk with every end."""

    def batches(self, graph: Graph, rng: np.random.Generator) -> Iterator[Examples]:
        """Trees, in turn with single facts, which see to it that every vertex and edge is covered."""
        return chain.from_iterable(
            zip(single_facts(graph, rng), sampled_batches(graph, TREES, BATCH // 2, rng), strict=True)
        )

    def scorer(self) -> Scorer:
        ends = normalize(self.entities.weight)
        return lambda queries: -torch.stack([self.energies(*walk, ends) for walk in self._walks(queries)]).sum(0)

    def optimizer(self) -> torch.optim.Optimizer:
        return RowAdagrad(table for table in self.modules() if isinstance(table, Table))

    def loss(self, examples: Examples) -> Tensor:
        asked, answers = self.tensor(examples.asked), self.tensor(examples.answers)
        others = torch.randint(len(self.entities.weight), (NEGATIVES,), device=asked.device)
        true, false = normalize(self.entities(answers)), normalize(self.entities(others))
        gaps = [
            self.energy(landed[asked], last[asked], true)[:, None] - self.energies(landed, last, false)[asked]
            for landed, last in self._walks(examples.queries)
        ]
        return (self.GAMMA + torch.cat(gaps)).relu().mean()

    def _walks(self, queries: Queries) -> Iterator[tuple[Tensor, Tensor]]:
        for nodes in paths(queries.shape):
            start = normalize(self.entities(self.tensor(queries.anchors[:, nodes[0]])))
            relations = self.tensor(queries.relations[:, [node - 1 for node in nodes]])
            yield self.walk(start, relations), relations[:, -1]


def single_facts(graph: Graph, rng: np.random.Generator) -> Iterator[Examples]:
    """Trained on these alone, the two models are plain TransE and SE."""
    return one_hop_batches(graph, BATCH, rng)


class TransE(Page):
    """Adds a predicate's vector along an edge, and subtracts it against one."""

    WIDTH, GAMMA = 100, 0.6

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.entities, self.WIDTH)
        self.predicates = Table(torch.zeros(graph.relations // 2, self.WIDTH), RATE)

    def walk(self, points: Tensor, relations: Tensor) -> Tensor:
        steps: Tensor = self.predicates(relations // 2) * (1 - 2 * (relations % 2))[..., None]
        return points + steps.sum(1)

    def energy(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        return torch.linalg.vector_norm(landed - ends, dim=1)  # type: ignore[no-any-return]

    def energies(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        return _root(landed.square().sum(1, keepdim=True) - 2 * landed @ ends.T + 1)


class SE(Page):
    """A fact's energy is |M_r h - M_r' t|, where r' is the inverse relation.

    The source has no rule for a path. Here an inner step goes on from M_r'^T M_r h, which is the t of no energy if M_r'
    is a rotation, and the last step has the energy of a fact.
    """

    WIDTH, GAMMA = 32, 1.0

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph.entities, self.WIDTH)
        self.matrices = Table(torch.eye(self.WIDTH).ravel().repeat(graph.relations, 1), MATRIX_RATE)

    def walk(self, points: Tensor, relations: Tensor) -> Tensor:
        for relation in relations.T[:-1]:
            points = normalize(_times(self._of(relation ^ 1).mT, _times(self._of(relation), points)))
        return _times(self._of(relations[:, -1]), points)

    def energy(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        return torch.linalg.vector_norm(landed - _times(self._of(last ^ 1), ends), dim=1)  # type: ignore[no-any-return]

    def energies(self, landed: Tensor, last: Tensor, ends: Tensor) -> Tensor:
        used, place = (last ^ 1).unique(return_inverse=True)  # type: ignore[no-untyped-call]
        matrices = self._of(used)
        groups = matrices.split(max(CELLS // ends.numel(), 1))  # type: ignore[no-untyped-call]
        lengths = torch.cat([(group @ ends.T).square().sum(1) for group in groups])
        across = _times(matrices.index_select(0, place).mT, landed) @ ends.T
        return _root(landed.square().sum(1, keepdim=True) - 2 * across + lengths.index_select(0, place))

    def _of(self, relations: Tensor) -> Tensor:
        used, place = relations.unique(return_inverse=True)  # type: ignore[no-untyped-call]
        matrices: Tensor = self.matrices(used).index_select(0, place)
        return matrices.view(-1, self.WIDTH, self.WIDTH)


def _times(matrices: Tensor, vectors: Tensor) -> Tensor:
    return (matrices * vectors[:, None]).sum(2)


def _root(squares: Tensor) -> Tensor:
    return squares.clamp(min=1e-12).sqrt()
