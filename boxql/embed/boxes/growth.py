"""Makes room in a trained model for new entities and relations."""

import numpy as np
import torch
from torch import nn

from boxql.embed.boxes.model import DEEPEST, BoxModel
from boxql.embed.graph import Floats, Graph, Ids, spans
from boxql.embed.queries import Queries

# An entity with no known neighbour gets a bias this far below the lowest.
UNPLACED = 5.0
# The entities that tell how bias goes with degree.
SAMPLE = 8192


@torch.no_grad()
def inherit[Module: nn.Module](new: Module, old: Module) -> Module:
    """Copies the old weights over the first rows of the new ones."""
    for name, tensor in old.state_dict().items():
        new.state_dict()[name][: len(tensor)] = tensor
    return new


@torch.no_grad()
def grown(old: BoxModel, graph: Graph) -> BoxModel:
    entities, relations = len(old.biases.weight), len(old.loops)
    model = inherit(type(old)(graph.entities, graph.relations), old)
    model.reach[relations:], model.reach[-2 * DEEPEST :] = old.reach.median(), old.reach[-2 * DEEPEST :]
    model.adapt(graph)
    if graph.entities > entities:
        place(model, old, graph, np.arange(entities, graph.entities))
        for table in (model.centres, model.log_offsets, model.biases):
            table.squares[entities:] = table.squares[:entities].median() / 10
    return model


@torch.no_grad()
def place(model: BoxModel, old: BoxModel, graph: Graph, new: Ids) -> None:
    """A new entity lands where its neighbours would look for it, and is as likely as the old entities of its degree."""
    entities, relations = len(old.biases.weight), len(old.loops)
    owner, edge = spans(*graph.around(new))
    _, relation, neighbour = graph.edges(edge)
    known = ~np.isin(neighbour, new) & (relation < relations)
    owner, relation, neighbour, slot = owner[known], relation[known], neighbour[known], graph.mirror[edge[known]]
    # A neighbour that few others share tells more than a hub.
    weight = torch.tensor(graph.first_edge[slot + 1] - graph.first_edge[slot]).float().rsqrt()[:, None]
    centres = model.encode(Queries.one_hop(neighbour, relation ^ 1)).centre
    rows = torch.from_numpy(owner)
    total = torch.zeros(len(new), 1).index_add_(0, rows, weight).clamp(min=1e-9)
    centres = torch.zeros(len(new), centres.shape[1]).index_add_(0, rows, weight * centres) / total
    sample = slice(0, entities, entities // SAMPLE + 1)
    leads = old.biases.weight[sample] - old.length_bias(old.centres.weight[sample])
    line = np.linalg.lstsq(_by_degree(graph, np.r_[sample]), leads.numpy())[0]
    model.centres.weight[new] = centres
    lead = torch.tensor(_by_degree(graph, new) @ line).float()
    model.biases.weight[new] = lead + old.length_bias(centres)
    # With no known neighbour it has no place yet, and must not crowd out the entities that have one.
    model.biases.weight[np.setdiff1d(new, new[owner])] = old.biases.weight.min() - UNPLACED


def _by_degree(graph: Graph, entities: Ids) -> Floats:
    """[n, 2] the inputs of a line over the logarithm of the degree."""
    first, last = graph.around(entities)
    return np.vander(np.log1p(last - first), 2)
