import numpy as np
import pytest
import torch

from boxql.embed.boxes.encoding import encoder
from boxql.embed.boxes.geometry import SHARPNESS, Boxes, closeness, entity_factors, query_factors, stretches
from boxql.embed.boxes.growth import grown
from boxql.embed.boxes.index import SCANNED, BoxIndex, Codes, all_scores
from boxql.embed.boxes.rgcn import DIMENSIONS, BoxRGCN
from boxql.embed.graph import Graph
from boxql.embed.queries import SHAPES, Queries, sample


def test_the_matrix_product_is_the_score_of_every_pair():
    queries, entities = Boxes(*torch.randn(2, 5, 16).double()), Boxes(*torch.randn(2, 7, 16).double())
    pairs = closeness(Boxes(queries.centre[:, None], queries.log_offset[:, None]), entities)
    torch.testing.assert_close(query_factors(queries) @ entity_factors(entities).T, pairs)


def test_boxes_that_just_touch_need_no_stretch():
    def box(centre, offset):
        return Boxes(torch.tensor([centre]), torch.tensor([SHARPNESS * offset]).log())

    torch.testing.assert_close(stretches(box(0.0, 1.0), box(3.0, 2.0)), torch.ones(1))
    torch.testing.assert_close(stretches(box(0.0, 1.0), box(-5.0, 2.0)), torch.tensor([3.0]))


def test_the_order_of_branches_does_not_change_a_query_s_box():
    model = BoxRGCN(10, 4)
    torch.nn.init.normal_(model.conv.role.weight, std=0.3)
    one = model.encode(Queries((0, 0, 1), np.array([[-1, -1, 3, 7]]), np.array([[0, 1, 2]])))
    other = model.encode(Queries((0, 0, 2), np.array([[-1, 3, -1, 7]]), np.array([[1, 0, 2]])))
    torch.testing.assert_close(one.centre, other.centre)
    torch.testing.assert_close(one.log_offset, other.log_offset)


def test_a_new_entity_lands_in_its_neighbour_s_query_box(random_facts):
    facts, graph = random_facts
    old = BoxRGCN(30, 6).adapt(graph)
    new = grown(old, Graph.of(np.r_[facts, [[4, 1, 30]]], 31, 4))
    assert torch.equal(new.centres.weight[:30], old.centres.weight)
    assert torch.equal(new.conv.move.weight[:6], old.conv.move.weight)
    torch.testing.assert_close(
        new.centres.weight[30:], old.encode(Queries.one_hop(np.array([4]), np.array([2]))).centre
    )


def test_a_new_entity_with_many_neighbours_takes_no_more_than_its_share(random_facts):
    facts, graph = random_facts
    torch.manual_seed(0)
    old = BoxRGCN(30, 6).adapt(graph)
    torch.nn.init.normal_(old.centres.weight, std=0.4)
    new = grown(old, Graph.of(np.r_[facts, [[n, 1, 30] for n in range(10)]], 31, 3))
    scores = new.scorer()(Queries.one_hop(np.arange(10, 30), np.zeros(20, np.int64)))
    assert scores.softmax(1)[:, 30].mean() < 0.1


def test_coded_factors_give_nearly_the_true_product():
    torch.manual_seed(0)
    queries, factors = torch.randn(3, 384), torch.randn(50, 384) * torch.logspace(-3, 3, 50)[:, None]
    error = torch.tensor(all_scores(Codes.of(queries), Codes.of(factors, torch.zeros(50)))) - queries @ factors.T
    assert (error.abs() / factors.norm(dim=1)).max() < 0.04


def test_the_largest_codes_do_not_overflow():
    ones = torch.ones(1, 3 * DIMENSIONS)
    np.testing.assert_allclose(all_scores(Codes.of(ones), Codes.of(-ones, torch.zeros(1))), -3 * DIMENSIONS, rtol=1e-5)


@torch.no_grad()
def test_a_large_graph_is_scanned_in_part_and_still_gives_the_nearest_boxes():
    torch.manual_seed(0)
    model = BoxRGCN(30_000, 2)
    model.centres.weight += torch.randn(200, DIMENSIONS).repeat(150, 1) / 3
    index, queries = BoxIndex.of(model), Codes.of_queries(model.boxes(torch.arange(20)))
    nearest = np.argsort(-all_scores(queries, index.codes))[:, :10]
    for best, (_, scanned) in zip(nearest, index.scanned(queries, 10), strict=True):
        assert len(scanned) < 1.5 * SCANNED
        assert np.isin(best, scanned).all()


@pytest.mark.parametrize("shape", [*SHAPES.values(), (0, 0, 1, 1, 2, 3)], ids=str)
def test_the_compiled_encoder_gives_the_codes_of_the_r_gcn(random_facts, shape):
    torch.manual_seed(0)
    model = BoxRGCN(30, 6)
    for table in model.parameters():
        torch.nn.init.normal_(table, std=0.5)
    queries = sample(random_facts[1], shape, 40, np.random.default_rng(0)).queries
    found, expected = encoder(model)(queries), Codes.of_queries(model.encode(queries))
    assert len(queries)
    np.testing.assert_allclose(found.levels, expected.levels, atol=1)
    np.testing.assert_allclose(found.step, expected.step, rtol=1e-4)
