"""The papers' formulas, each against the plainest way to work it out."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from boxql.embed.baselines.boxes import distance, pseudo_volume, volume
from boxql.embed.baselines.encoder import Encoder
from boxql.embed.baselines.page import SE, TransE
from boxql.embed.queries import SHAPES, VARIABLE, Queries


def test_box_scores_are_the_papers():
    rng, overlapping = np.random.default_rng(0), 0
    for centre, offset, own_centre, own_offset in rng.uniform(0.1, 3, (200, 4, 3)):
        low, high = centre - offset, centre + offset
        inside = (np.minimum(high, own_centre + own_offset) - np.maximum(low, own_centre - own_offset)).clip(min=0)
        d = np.abs(own_centre - own_centre.clip(low, high)).sum()
        outside = np.prod(2 * own_offset) - inside.prod()
        boxes = torch.tensor(np.array([[centre, offset], [own_centre, own_offset]]))
        assert distance(*boxes).item() == pytest.approx(d)
        assert volume(*boxes).item() == pytest.approx(-math.log1p(inside.prod()) + math.log1p(outside) + d, abs=1e-6)
        assert pseudo_volume(*boxes).item() == pytest.approx(
            (np.log1p(2 * own_offset - inside) - np.log1p(inside)).sum()
        )
        overlapping += inside.prod() > 0
    assert 0 < overlapping < 200


@pytest.mark.parametrize("gap", [0, 30, 1000], ids=["inside", "across", "apart"])
def test_volumes_too_large_for_a_float_have_finite_scores_and_gradients(gap):
    entity = torch.tensor([[gap] * 32, [20] * 32], dtype=torch.float32, requires_grad=True)
    score = volume((torch.zeros(32), torch.full((32,), 25.0)), entity)
    score.backward()
    assert score.isfinite()
    assert entity.grad.isfinite().all()


@pytest.mark.parametrize("readout", ["sum", "max", "tm", "mlp"])
def test_the_encoder_averages_neighbours_by_one_predicate_and_adds_the_rest(readout):
    torch.manual_seed(0)
    encoder, anchors, relations = Encoder(torch.rand(4, 5)), torch.rand(4, 1, 5), [1, 1, 3]
    target, leaves = encoder.variables[1], anchors[1:, 0]
    for own, along in list(zip(encoder.own, encoder.along, strict=True))[: 1 if readout == "tm" else 3]:
        target = (target @ own + leaves[:2].mean(0) @ along[1] + leaves[2] @ along[3]).relu()
        leaves = (leaves @ own).relu()
    nodes = torch.cat([target[None], leaves])
    expected = {"sum": nodes.sum(0), "max": nodes.amax(0), "tm": target, "mlp": encoder.perceptron(nodes).sum(0)}
    found = encoder(SHAPES["3i"], anchors, torch.tensor(relations)[:, None], readout)
    torch.testing.assert_close(found[0], expected[readout])


@torch.no_grad()
def test_transe_adds_along_an_edge_subtracts_against_one_and_sums_its_paths(random_facts):
    model = TransE(random_facts[1])
    points, steps = normalize(model.entities.weight), model.predicates.weight.normal_()
    query = Queries(SHAPES["pi"], np.array([[VARIABLE, VARIABLE, 7, 9]]), np.array([[0, 3, 5]]))
    energy = (points[9] - steps[2] + steps[0] - points).norm(dim=1) + (points[7] - steps[1] - points).norm(dim=1)
    torch.testing.assert_close(model.scorer()(query)[0], -energy)


@torch.no_grad()
def test_se_gives_a_fact_the_same_energy_from_both_ends(random_facts):
    model = SE(random_facts[1])
    points, matrices = normalize(model.entities.weight), model.matrices.weight.normal_().view(-1, SE.WIDTH, SE.WIDTH)
    scores = model.scorer()(Queries.one_hop(np.array([4, 8]), np.array([2, 3])))
    energy = (matrices[2] @ points[4] - matrices[3] @ points[8]).norm()
    torch.testing.assert_close(scores[[0, 1], [8, 4]], -energy.expand(2))
