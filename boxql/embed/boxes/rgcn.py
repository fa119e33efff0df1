"""The box R-GCN: a box for every entity, and message passing that turns a query DAG into one box."""

import warnings
from functools import cache
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
lazy from torch_geometric.utils import scatter

from boxql.embed.boxes.geometry import Boxes, closeness, entity_factors, query_factors, stretches
from boxql.embed.boxes.index import Codes, all_scores
from boxql.embed.boxes.model import BoxModel
from boxql.embed.boxes.tables import RowAdagrad, Table
from boxql.embed.graph import Graph
from boxql.embed.model import Scorer
from boxql.embed.queries import ONE_HOP, Examples, Queries, children

# On import, torch-geometric scripts two classes that boxql never uses.
warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)

DIMENSIONS = 128
# A batch is scored against this share of the entities, within these bounds. Fewer would seldom hold a near miss.
NEGATIVE_SHARE, NEGATIVES = 1 / 7, (512, 2048)
DROPOUT = 0.1
DECAY = 0.01
# A true answer is penalised in each dimension where it lies more than this far outside the query's box.
OUTSIDE, OUTSIDE_WEIGHT = 1.0, 0.2
RATE, OFFSET_RATE, ROLE_RATE = 0.7, 0.03, 0.1
# A lone fact has the relation's own weights. In a larger query, an edge adds weights for the role that it plays.
FROM_ANCHOR, FROM_VARIABLE, ROLES = 0, 1, 2
# A message's precision is kept within this logarithm either way, so that no sum of them overflows.
LOG_SURE = 20


class BoxConv(nn.Module):
    """Moves each box along its edge. Where messages meet, their precisions add up and weigh their centres.

    It is no `MessagePassing` layer, since torch-geometric 2.8 cannot make one under Python 3.15.
    """

    def __init__(self, relations: int) -> None:
        super().__init__()
        # The diagonal and the off-diagonal of a matrix of 2x2 blocks, then a translation.
        blocks = 0.5 * torch.randn(relations, 2 * DIMENSIONS)
        self.move = Table(torch.cat([blocks, torch.zeros(relations, DIMENSIONS)], 1), RATE)
        self.grow = Table(torch.zeros(relations, DIMENSIONS), OFFSET_RATE)
        self.role = Table(torch.zeros(relations * ROLES, 4 * DIMENSIONS), ROLE_RATE)

    def along(self, boxes: Boxes, relation: Tensor, role: Tensor | None = None) -> Boxes:
        move, grow = self.move(relation), self.grow(relation)
        if role is not None:
            extra = self.role(relation * ROLES + role)
            move, grow = move.detach() + extra[:, DIMENSIONS:], grow.detach() + extra[:, :DIMENSIONS]
        straight, across, shift = move.chunk(3, -1)
        centre = straight * boxes.centre + across * boxes.centre.roll(DIMENSIONS // 2, -1) + shift
        return Boxes(centre, boxes.log_offset + grow)

    def forward(self, boxes: Boxes, relation: Tensor, role: Tensor, target: Tensor, targets: int) -> Boxes:
        """Each box is the source of one edge."""
        moved = self.along(boxes, relation, role)
        precision = (-moved.log_offset).clamp(-LOG_SURE, LOG_SURE).exp()
        messages = torch.cat([moved.centre * precision, precision], 1)
        weighted, precision = scatter(messages, target, dim_size=targets).chunk(2, 1)
        return Boxes(weighted / precision, -precision.log())


class BoxRGCN(BoxModel):
    chances: Tensor  # [entities + 1] the running sum of each entity's chance of being among a batch's negatives

    def __init__(self, entities: int, relations: int) -> None:
        super().__init__(entities, relations)
        self.centres = Table(torch.empty(entities, DIMENSIONS).normal_(std=0.1), RATE)
        self.log_offsets = Table(torch.zeros(entities, DIMENSIONS), OFFSET_RATE)
        self.biases = Table(torch.zeros(entities, 1), RATE)
        self.conv = BoxConv(relations)
        self.register_buffer("chances", torch.arange(entities + 1, dtype=torch.float64))

    def adapt(self, graph: Graph) -> Self:
        """Takes from the graph what the loss needs to know of it."""
        weight = torch.tensor(graph.degrees).double().sqrt()
        negatives = float(np.clip(NEGATIVE_SHARE * graph.entities, *NEGATIVES))
        chance = (negatives * weight / weight.sum()).clamp(max=1) if graph.entities > negatives else weight.sign()
        self.chances[1:] = chance.cumsum(0)
        self.loops.copy_(torch.tensor(graph.loops))
        return self

    def length_bias(self, centres: Tensor) -> Tensor:
        return centres.square().sum(1, keepdim=True) / 2

    def encode(self, queries: Queries, node: int = 0) -> Boxes:
        """The box of a node, once the messages from all the anchors behind it have arrived."""
        behind, count = children(queries.shape, node), len(queries)
        if not behind:
            with torch.set_grad_enabled(torch.is_grad_enabled() and queries.shape == ONE_HOP):
                return self.boxes(self.tensor(queries.anchors[:, node]))
        relation = self.tensor(queries.relations[:, [child - 1 for child in behind]].T.ravel())
        sources = [self.encode(queries, child) for child in behind]
        if queries.shape == ONE_HOP:
            return self.conv.along(sources[0], relation)
        role = relation.new_tensor([FROM_VARIABLE if child in queries.shape else FROM_ANCHOR for child in behind])
        source = torch.arange(len(relation), device=relation.device)
        boxes = Boxes(torch.cat([box.centre for box in sources]), torch.cat([box.log_offset for box in sources]))
        box: Boxes = self.conv(boxes, relation, role[source // count], source % count, count)
        return box

    def scorer(self) -> Scorer:
        index = Codes.of_entities(self, np.arange(len(self.biases.weight)))
        return lambda queries: torch.from_numpy(all_scores(Codes.of_queries(self.encode(queries)), index))

    def optimizer(self) -> torch.optim.Optimizer:
        return RowAdagrad(table for table in self.modules() if isinstance(table, Table))

    def loss(self, examples: Examples) -> Tensor:
        """Softmax over the answers and a shared sample of entities. Only one-hop queries move the entities.

        It is a sum, so that a fact weighs no more in a small batch than in a large one.
        """
        queries, asked, answers = examples.queries, self.tensor(examples.asked), self.tensor(examples.answers)
        one_hop = queries.shape == ONE_HOP
        negatives, chance = self._negatives()
        with torch.set_grad_enabled(one_hop):
            answer, answer_bias = self.boxes(answers), self.biases(answers)[:, 0]
            negative, negative_bias = self.boxes(negatives), self.biases(negatives)[:, 0]
        query = self.encode(queries)
        dropped = torch.rand_like(query.centre) < DROPOUT
        thinned = Boxes(query.centre, query.log_offset + torch.where(dropped, 20.0, torch.tensor(1 - DROPOUT).log()))

        true = closeness(thinned.take(asked), answer) + answer_bias
        with torch.autocast(true.device.type, torch.bfloat16, enabled=has_bfloat16(true.device)):
            false = query_factors(thinned) @ entity_factors(negative).T
        false = false.float() + (negative_bias - chance.log())
        rows, barred = asked, answers
        if one_hop:
            own = (~self.loops[self.tensor(queries.relations[:, 0])]).nonzero()[:, 0]
            rows, barred = torch.cat([rows, own]), torch.cat([barred, self.tensor(queries.anchors[:, 1])[own]])
        places = torch.searchsorted(negatives, barred).clamp_(max=len(negatives) - 1)
        drawn = negatives[places] == barred
        with torch.no_grad():
            false[rows[drawn], places[drawn]] = -1e4
        rest = false.logsumexp(1)
        top = rest.detach().scatter_reduce(0, asked, true.detach(), "amax")
        total = (rest - top).exp().index_add(0, asked, (true - top[asked]).exp()).log() + top

        count = torch.bincount(asked, minlength=len(queries))
        outside = (stretches(query, answer.take(count.cumsum(0) - 1)) - OUTSIDE).relu().sum(1)
        per_query = total + OUTSIDE_WEIGHT * outside + DECAY * query.centre.square().sum(1)
        size = answer.centre.square().sum() + answer.log_offset.square().sum()
        return torch.sub(count.float() @ per_query + 2 * DECAY * size, true.sum())

    def _negatives(self) -> tuple[Tensor, Tensor]:
        """Ascending, with their chances. Points one apart on the running sum cost the same on a graph of any size."""
        points = torch.arange(float(torch.rand(())), float(self.chances[-1]), dtype=torch.float64)
        negatives = torch.searchsorted(self.chances, points.to(self.chances.device), right=True) - 1
        return negatives, (self.chances[negatives + 1] - self.chances[negatives]).float()


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
