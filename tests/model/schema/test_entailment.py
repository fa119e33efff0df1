import random
from itertools import product

import numpy as np
import pytest

from boxql.model.schema import paths
from tests.model.schema.graphs import Asked, times


def closure(facts):
    """Applies each rule to every fact until nothing is new."""
    known = {*facts, *((p, "a", "owl:TransitiveProperty") for p in ("rdfs:subClassOf", "owl:sameAs"))}
    known.add(("owl:sameAs", "a", "owl:SymmetricProperty"))
    while True:
        new = {(o, p, s) for s, p, o in known if (p, "a", "owl:SymmetricProperty") in known}
        for (s, p, o), (x, q, y) in product(known, known):
            chains = q == p and (p, "a", "owl:TransitiveProperty") in known
            if x == o and (chains or q == "owl:sameAs" or (p, q) == ("a", "rdfs:subClassOf")):
                new.add((s, p, y))
            if (x, q) == (s, "owl:sameAs"):
                new.add((y, p, o))
            if (x, q) == (p, "rdfs:subPropertyOf"):
                new.add((s, y, o))
            if q == "owl:inverseOf" and p in (x, y):
                new.add((o, y if p == x else x, s))
        if new <= known:
            return known
        known |= new


@pytest.mark.parametrize("seed", range(25))
def test_what_is_entailed_is_the_closure_and_each_reason_is_a_proof(seed):
    pick, nodes, own = random.Random(seed).choice, [f":e{i}" for i in range(7)], [":p", ":q", ":r"]
    facts = {(pick(nodes), pick([*own, *own, "a", "rdfs:subClassOf", "owl:sameAs"]), pick(nodes)) for _ in range(9)}
    axioms = {(pick(own), "a", pick(["owl:TransitiveProperty", "owl:SymmetricProperty"]))}
    axioms |= {(pick(own), pick(["rdfs:subPropertyOf", "owl:inverseOf"]), pick(own)) for _ in range(2)}
    asked = Asked(" ".join(" ".join(fact) + " ." for fact in sorted(facts | axioms)))
    ends = [number for number, name in enumerate(asked.entities) if name in nodes]
    every = np.array(list(product(ends, range(len(asked.predicates)), ends)))

    def new(rows):
        return {tuple(text.split()) for text in asked.texts(rows)} - facts

    expected = closure(facts | axioms) & new(every)
    assert new(every[asked.schema.entails(every)]) == expected
    question, answer = asked.schema.follow(every[:, 0], 2 * every[:, 1])
    assert new(np.c_[every[question, :2], answer]) == expected
    question, answer = asked.schema.follow(every[:, 2], 2 * every[:, 1] + 1)
    assert new(np.c_[answer, every[question, 1:]]) == expected
    for fact in sorted(expected)[:3]:
        ((_, reason),) = asked.schema.reasons(asked.ids(" ".join(fact))[None])
        if reason.supports:
            cited = {tuple(text.split()) for text in asked.texts(reason.facts)}
            assert reason.text
            assert cited <= facts
            assert fact in closure(cited | axioms)


@pytest.mark.parametrize(
    ("text", "fact", "axiom", "cited"),
    [
        (":a skos:broader :b . :c skos:narrower :d .", ":b skos:narrower :a", "owl:inverseOf", [":a skos:broader :b"]),
        (":a skos:related :b .", ":b skos:related :a", "skos:related is symmetric", [":a skos:related :b"]),
        (":a :p :b . :c :q :d . :p owl:equivalentProperty :q .", ":c :p :d", ":p is equivalent to :q", [":c :q :d"]),
        (":s skos:hasTopConcept :a . :b skos:inScheme :s .", ":a skos:inScheme :s", "sub-property", None),
        (":a a :A . :B owl:equivalentClass :A .", ":a a :B", "owl:equivalentClass", None),
        (":a a :A . :A rdfs:subClassOf :B .", ":a a :B", "its superclasses", [":a a :A", ":A rdfs:subClassOf :B"]),
        (
            ":a :p :b . :b :p :c . :p a owl:TransitiveProperty .",
            ":a :p :c",
            ":p is transitive",
            [":a :p :b", ":b :p :c"],
        ),
        (":a :p :b . :a owl:sameAs :c .", ":c :p :b", "owl:sameAs", [":a owl:sameAs :c", ":a :p :b"]),
        (
            ":A rdfs:subClassOf :B . :B rdfs:subClassOf [ owl:onProperty :p ; owl:someValuesFrom :C ] .",
            ":A some:p :C",
            "the restrictions of its superclasses",
            [":A rdfs:subClassOf :B", ":B some:p :C"],
        ),
    ],
)
def test_the_reason_names_the_axiom(text, fact, axiom, cited):
    asked = Asked(text)
    words, facts = asked.reason(fact)
    assert asked.entails(fact)
    assert axiom in words
    assert facts == (cited or facts)


def test_broader_is_not_transitive_and_a_domain_gives_no_type():
    asked = Asked(":a skos:broader :b . :b skos:broader :c . :a :p :b . :p rdfs:domain :A . :b a :A .")
    assert not asked.entails(":a skos:broader :c")
    assert not asked.entails(":a a :A")
    assert asked.reason(":a a :A") is None


def test_a_stored_fact_is_entailed_only_by_the_others():
    asked = Asked(":a skos:related :b, :c . :b skos:related :a .")
    assert asked.entails(":a skos:related :b")
    assert not asked.entails(":a skos:related :c")


def test_work_at_a_hub_is_bounded_and_a_fact_is_found_from_its_cheap_end(monkeypatch):
    asked = Asked(":has a owl:TransitiveProperty . " + times(3000, ":top :has :m{i} . :m{i} :has :leaf{i} ."))
    top, has, _ = asked.ids(":top :has :m0")
    assert asked.entails(":top :has :leaf2999")
    assert asked.reason(":top :has :leaf7")[1] == [":top :has :m7", ":m7 :has :leaf7"]
    assert np.bincount(asked.schema.follow(np.full(5, top), np.full(5, 2 * has))[0]).tolist() == [6000] * 5
    monkeypatch.setattr(paths, "MOST_EDGES", 100)
    assert len(asked.schema.follow(np.array([top]), np.array([2 * has]))[1]) == 100


def test_a_graph_with_no_link_has_a_schema():
    schema, none = Asked(':a rdfs:label "a" .').schema, np.empty((0, 3), np.int64)
    assert len(schema.entails(none)) == len(schema.forbids(none)) == len(schema.breaches) == 0
