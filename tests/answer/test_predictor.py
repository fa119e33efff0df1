import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from pyoxigraph import DefaultGraph, NamedNode, Quad, Variable

from boxql.answer.predictor import Predictors
from boxql.answer.question import Question
from boxql.embed.graph import undirected
from boxql.embed.queries import SHAPES, Queries, children, height, sample
from boxql.grammar.dag import Edge
from boxql.model.options import TrainingOptions
from boxql.store.snapshot import newest
from boxql.store.writer import Writer
from tests.graphs import GENRES

X, DEFAULT = Variable("x"), frozenset({DefaultGraph()})
PATTERNS = {
    "1p": "?x genre Drama",
    "2p": "?x actor ?a . ?a citizenOf UK",
    "3p": "?x actor ?a . ?a knows ?b . ?b bornIn Rome",
    "2i": "?x genre Thriller . ?x director person0",
    "ip": "?f genre Drama . ?f actor person27 . ?f director ?x",
    "union": "?x genre Drama | ?x genre Western",
    "union with shared answers": "?x genre Comedy | ?x director person1",
    "cycle": "?x director person2 . ?x actor ?a . ?a knows ?b . ?x actor ?b",
    "dangling": "?x director person1 . ?x genre ?g",
    "no anchor": "?x citizenOf ?c",
    "forest": "film10 genre Comedy . ?x locatedIn UK",
    "free predicate": "film10 ?p ?x",
}


def term(name):
    return Variable(name[1:]) if name[0] == "?" else NamedNode(f"http://example.org/{name}")


def question(pattern, **options):
    branches = (
        tuple(Edge(*map(term, edge.split())) for edge in branch.split(" . ")) for branch in pattern.split(" | ")
    )
    return Question(tuple(branches), **{"outputs": (X,), "top": 1000, **options})


def confidences(predictor, pattern, **options):
    found = predictor.predict(question(pattern, **options))
    return {row[-1]: confidence for row, confidence in zip(found.rows, found.confidences, strict=True)}


def quad(text, graph=None):
    return Quad(*map(term, text.split()), graph)


@pytest.fixture(scope="module")
def snapshot(trained_folder):
    return newest(trained_folder)


@pytest.fixture(scope="module")
def predictor(trained_folder, snapshot):
    return Predictors(trained_folder).at(snapshot, None)


@pytest.fixture
def changed(trained_copy):
    """Changes the store, and gives the predictor of one long-lived process."""
    predictors = Predictors(trained_copy)

    def change(add=(), remove=(), graphs=DEFAULT):
        with Writer(trained_copy) as writer, writer.transaction() as transaction:
            transaction.remove(list(remove))
            transaction.add(list(add))
        return predictors.at(newest(trained_copy), graphs)

    return change


def test_each_missing_genre_is_the_first_guess_and_a_second_genre_is_unlikely(predictor):
    for film in range(0, 120, 10):
        assert next(iter(confidences(predictor, f"film{film} genre ?x"))) == term(GENRES[film // 6 % 4])
        assert max(confidences(predictor, f"film{film + 1} genre ?x").values()) < 0.1


def test_of_many_stored_bindings_the_one_with_a_gap_is_predicted_from(changed):
    films = [1, 2, 3, 4, 5, 7, 8, 9, 11, 25, 26, 27, 28, 29, 31, 32, 33, 34, 35, 110]
    predictor = changed(add=[quad(f"film{film} director person5") for film in films])
    assert confidences(predictor, "?film director person5 . ?film genre ?x")[term("Drama")] > 0.1


def test_every_binding_with_a_gap_leads_to_its_answer(changed):
    predictor = changed(add=[quad(f"film{film} actor person89") for film in (0, 10, 20, 40)])
    found = confidences(predictor, "?film actor person89 . ?film genre ?x", minimum=0.1)
    assert found.keys() == set(map(term, GENRES))


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_confidence_does_not_depend_on_the_other_queries_of_a_batch(predictor, shape):
    queries = sample(predictor.search.links.graph, shape, 40, np.random.default_rng(1)).queries[:7]
    together = predictor.search.answers(queries, top=5)
    for number in range(len(queries)):
        alone, rows = predictor.search.answers(queries[number : number + 1], top=5), together.query == number
        assert together.entity[rows].tolist() == alone.entity.tolist()
        assert together.confidence[rows] == pytest.approx(alone.confidence, rel=1e-3)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_a_longer_round_that_goes_on_from_a_shorter_one_gives_what_a_fresh_search_does(predictor, shape):
    search, graph = predictor.search, predictor.search.links.graph
    queries = sample(graph, shape, 40, np.random.default_rng(1)).queries[:6]
    kept = np.arange(len(queries)) % 3 > 0
    progress = search.reach(queries, 16).progress.of_queries(kept, graph.entities)
    resumed, fresh = (search.reach(queries[kept], 64, progress=given) for given in (progress, None))
    assert 0 < len(progress.scored.key) <= len(resumed.progress.scored.key) == len(set(resumed.progress.scored.key))
    assert resumed.bindings.key.tolist() == fresh.bindings.key.tolist()
    np.testing.assert_allclose(resumed.bindings.values, fresh.bindings.values, rtol=1e-5)


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_rows_are_unstored_and_their_confidences_do_not_depend_on_the_cut(predictor, snapshot, pattern):
    deep = confidences(predictor, pattern)
    branches = (" ".join(f"{e.subject} {e.predicate} {e.object} ." for e in b) for b in question(pattern).branches)
    stored = {row["x"] for row in snapshot.store.query("SELECT ?x { {" + "} UNION {".join(branches) + "} }")}
    assert deep
    assert not stored & deep.keys()
    assert list(deep.values()) == sorted(deep.values(), reverse=True)
    assert all(0 < confidence < 1 for confidence in deep.values())
    best = confidences(predictor, pattern, top=3)
    assert len(best) == min(len(deep), 3)
    assert best == pytest.approx({x: deep[x] for x in best}, rel=1e-3)
    assert best.keys() >= {x for x in list(deep)[:3] if deep[x] > 0.01}
    likely = confidences(predictor, pattern, minimum=0.01)
    assert likely == pytest.approx({x: confidence for x, confidence in deep.items() if x in likely}, rel=1e-3)
    assert likely.keys() >= {x for x, confidence in deep.items() if confidence > 0.1}


@pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
def test_a_witness_is_faithful(predictor, snapshot, pattern):
    found = predictor.predict(question(pattern, top=3))
    for number in range(len(found.rows)):
        witness = found.witness(number)
        assert witness.assumed
        assert not any(Quad(*fact) in snapshot.store for fact in witness.assumed)
        assert all(Quad(*fact) in snapshot.store for fact in witness.stored)
        assert any(found.rows[number][0] in fact for fact in map(tuple, witness.assumed + witness.stored))


def test_evidence_speaks_in_labels(predictor):
    assert (
        predictor.predict(question("film10 genre ?x")).witness(0).text.startswith("Assumed: “Film 10” :genre “Comedy”")
    )


def test_a_batch_of_anchors_gives_what_single_questions_give(predictor):
    film, films = Variable("f"), [term(f"film{n}") for n in range(70)]
    batch = replace(
        question("?f actor ?x", top=2), outputs=(film, X), seeded=(film,), seeds=[(f,) for f in films], per=film
    )
    found = predictor.predict(batch)
    assert len(found.rows) == 140
    for n in (0, 33, 69):
        rows = {x: c for (f, x), c in zip(found.rows, found.confidences, strict=True) if f == films[n]}
        assert rows == pytest.approx(confidences(predictor, f"film{n} actor ?x", top=2), rel=1e-3)


def test_the_boxes_that_intersect_are_counted_on_request(predictor):
    ids = predictor.vocabulary
    source, predicate = ids.entities.ids[term("film10")], ids.predicates.ids[term("genre")]
    query = Queries.one_hop(np.array([source]), np.array([2 * predicate]))
    met = predictor.search.intersecting(query)
    assert ids.entities.ids[term("Comedy")] in met
    assert predictor.predict(question("film10 genre ?x", count_boxes=True)).intersecting == len(met) < len(ids.entities)


def test_guesses_for_a_predicate_with_one_value_share_their_probability(changed):
    predictor = changed(add=[quad("both director person0"), quad("both director person1"), quad("both actor person23")])
    assert sum(confidences(predictor, "both genre ?x").values()) < 1.001


def test_a_new_entity_is_asked_about_and_is_an_answer_without_training(changed):
    predictor = changed(add=[quad("newcomer bornIn Paris"), quad("newcomer knows person2")])
    assert next(iter(confidences(predictor, "newcomer citizenOf ?x"))) == term("France")
    assert term("newcomer") in confidences(predictor, "?x citizenOf France", top=10)


def test_no_rule_outweighs_a_count_that_the_graph_always_keeps_to(changed):
    predictor = changed(add=[quad("film10 genre Western")])
    assert 0 < confidences(predictor, "film10 genre ?x")[term("Comedy")] < 0.01


def test_a_replaced_model_is_freed_without_the_cycle_collector(trained_folder, snapshot):
    gc.disable()
    try:
        predictor = Predictors(trained_folder).at(snapshot, None)
        assert predictor.predict(question(PATTERNS["2p"], top=1)).witness(0).assumed
        search = weakref.ref(predictor.search)
        del predictor
        assert search() is None
    finally:
        gc.enable()


def test_a_deleted_fact_is_not_guessed_or_cited(changed):
    fact = quad("film7 genre Comedy")
    predictor = changed(remove=[fact])
    assert term("Comedy") not in confidences(predictor, "film7 genre ?x")
    assert term("film7") not in confidences(predictor, "?x genre Comedy")
    assert fact.triple not in predictor.predict(question("film10 genre ?x")).witness(0).stored


def test_an_entity_with_no_facts_left_is_never_predicted(changed, snapshot):
    gone = term("Western")
    predictor = changed(remove=[q for q in snapshot.store if gone in (q.subject, q.object)])
    assert not predictor.knows(gone)
    assert gone not in confidences(predictor, "film20 genre ?x")
    assert gone not in confidences(predictor, "?f director person3 . ?f genre ?x")


def test_nothing_outside_the_dataset_is_named_or_guessed(changed):
    private = term("private")
    predictor = changed(add=[quad("film10 genre Comedy", private), quad("secret genre Comedy", private)])
    assert not {term("secret"), term("film10")} & confidences(predictor, "?x genre Comedy").keys()
    assert not changed(graphs=frozenset()).knows(term("film10"))


def test_a_graph_that_is_excluded_after_training_is_no_longer_followed(changed, trained_copy):
    private = term("private")
    TrainingOptions(exclude_graphs=(private.value,)).save(trained_copy)
    assert not changed(add=[quad("secret genre Comedy", private)], graphs=None).knows(term("secret"))


def test_written_back_predictions_are_no_evidence(changed):
    before = confidences(changed(graphs=None), "film10 genre ?x")
    after = changed(add=[quad("film10 genre Drama", NamedNode("urn:boxql:predictions"))], graphs=None)
    assert confidences(after, "film10 genre ?x") == before


def test_one_fact_has_one_confidence_whichever_end_is_open(predictor):
    for film, (actor, confidence) in (
        (n, next(iter(confidences(predictor, f"film{n} actor ?x").items()))) for n in range(9)
    ):
        name = actor.value.rpartition("/")[2]
        assert confidences(predictor, f"?x actor {name}")[term(f"film{film}")] == pytest.approx(confidence, rel=1e-3)
        both = predictor.predict(question(f"film{film} actor {name}", outputs=()))
        assert both.confidences == pytest.approx([confidence], rel=1e-3)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_no_row_is_surer_than_its_facts_allow(predictor, shape):
    """The bound is the noisy-or, over every way to the row, of that way's weakest fact."""
    links, everyone = predictor.search.links, np.arange(predictor.search.links.graph.entities)

    def chances(sources, relation, targets):
        facts = undirected(
            sources.repeat(len(targets)), np.full(len(sources) * len(targets), relation), np.tile(targets, len(sources))
        )
        return np.where(links.is_stored(facts), 1, links.confidence(facts)).reshape(len(sources), -1)

    def ways(anchors, relations, node, targets):
        """[ways, targets] the weakest fact of each."""
        found = np.ones((1, len(targets)))
        for child in children(shape, node):
            sources = everyone if child in shape else anchors[[child]]
            before = ways(anchors, relations, child, sources)
            branch = np.minimum(before[..., None], chances(sources, relations[child - 1], targets))
            found = np.minimum(found[:, None], branch.reshape(-1, len(targets))).reshape(-1, len(targets))
        return found

    queries = sample(links.graph, shape, 12, np.random.default_rng(0)).queries[: 1 if height(shape) == 3 else 4]
    found = predictor.search.answers(queries, top=5)
    for number in range(len(queries)):
        rows = np.flatnonzero((found.query == number) & ~found.stored)
        rows = rows[np.argsort(-found.confidence[rows])[:8]]
        weakest = ways(queries.anchors[number], queries.relations[number], 0, found.entity[rows])
        assert len(rows)
        assert (found.confidence[rows] <= 1.001 * (1 - (1 - weakest).prod(0)) + 1e-12).all()
