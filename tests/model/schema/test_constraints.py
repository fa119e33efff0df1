import pytest

from boxql.model.schema.schema import Habits
from boxql.model.vocabulary import Vocabulary
from tests.model.schema.graphs import Asked, times

DATA = ":a :p :b . :c :p :d . :e :q :f . :a a :A . :b a :B . :d a :B . :f a :F ."
SHAPE = ":shape sh:targetClass :A ; sh:property [ sh:path :p ; {} ] ."
DENIAL = "[] owl:sourceIndividual :a ; owl:assertionProperty :p ; owl:targetIndividual :d ."


@pytest.mark.parametrize(
    ("axioms", "forbidden", "allowed", "named"),
    [
        (":p a owl:FunctionalProperty .", ":a :p :d", ":e :p :d", "FunctionalProperty"),
        (":p a owl:FunctionalProperty . :b owl:sameAs :d .", ":a :p :f", ":a :p :d", "FunctionalProperty"),
        (":p a owl:FunctionalProperty . :q owl:inverseOf :p .", ":d :q :a", ":b :q :a", "FunctionalProperty"),
        (":p a owl:InverseFunctionalProperty .", ":e :p :b", ":a :p :f", "InverseFunctionalProperty"),
        (":p a owl:IrreflexiveProperty . :q rdfs:subPropertyOf :p .", ":a :q :a", ":b :q :a", "IrreflexiveProperty"),
        (":p a owl:AsymmetricProperty .", ":b :p :a", ":b :p :c", "AsymmetricProperty"),
        (":p owl:propertyDisjointWith :q .", ":a :q :b", ":a :q :d", "propertyDisjointWith"),
        (DENIAL, ":a :p :d", ":c :p :b", "NegativePropertyAssertion"),
        (":A owl:disjointWith :B .", ":a a :B", ":a a :F", "disjointWith"),
        (":A owl:disjointWith :B . :F rdfs:subClassOf :B .", ":a a :F", ":b a :F", "disjointWith"),
        ("[] a owl:AllDisjointClasses ; owl:members (:A :B :F) .", ":a a :F", ":c a :F", "disjointWith"),
        (":A owl:disjointWith :B . :p rdfs:domain :A .", ":b :p :f", ":e :p :f", "rdfs:domain"),
        (":A owl:disjointWith :B . :p rdfs:range :B .", ":e :p :a", ":e :p :f", "rdfs:range"),
        (":A owl:disjointWith :B . :p rdfs:domain :A .", ":c a :B", ":e a :B", "disjointWith"),
        (SHAPE.format("sh:maxCount 1"), ":a :p :d", ":c :p :b", "a :A has at most 1 value of :p"),
        (SHAPE.format("sh:maxCount 2") + ":a :p :e .", ":a :p :d", ":a :p :e", "sh:maxCount"),
        (SHAPE.format("sh:class :B"), ":a :p :f", ":c :p :f", "sh:class"),
        (SHAPE.format("sh:class :B") + ":F rdfs:subClassOf :B .", ":a :p :e", ":a :p :f", "sh:class"),
        (
            ":B a rdfs:Class ; sh:property [ sh:path [ sh:inversePath :p ] ; sh:maxCount 1 ] .",
            ":e :p :b",
            ":e :p :f",
            "inverse",
        ),
        ("[] sh:targetSubjectsOf :q ; sh:path :p ; sh:maxCount 0 .", ":e :p :b", ":f :p :b", "a subject of :q"),
        ("[] sh:targetNode :c ; sh:path :p ; sh:maxCount 1 .", ":c :p :b", ":a :p :d", "sh:maxCount"),
        (":A rdfs:subClassOf :B . :B rdfs:subClassOf :F .", ":F rdfs:subClassOf :A", ":A rdfs:subClassOf :F", "cycle"),
        (":a skos:broader :b . :c skos:narrower :b .", ":a skos:narrower :c", ":c skos:narrower :a", "cycle"),
        (":p a owl:TransitiveProperty . :b :p :c .", ":d :p :a", ":f :p :a", "cycle"),
        (":a skos:broader :b . :c skos:related :d .", ":b skos:related :a", ":b skos:related :c", "skos:related"),
    ],
)
def test_a_fact_against_an_axiom_is_forbidden_and_a_breach_once_stored(axioms, forbidden, allowed, named):
    asked = Asked(DATA + axioms)
    assert asked.forbids(forbidden)
    assert named in asked.reason(forbidden)[0]
    assert set(asked.reason(forbidden)[1]) <= set(asked.texts(asked.stored))
    assert not asked.forbids(allowed)
    assert not asked.schema.forbids(asked.stored).any()
    assert not asked.breaches()
    if "Transitive" not in axioms:
        assert forbidden in Asked(f"{DATA} {axioms} {forbidden} .").breaches()


@pytest.mark.parametrize(
    ("axiom", "breach", "guess"),
    [
        (":p a owl:FunctionalProperty .", ":s{i} :p :more .", ":s39 :p :o0"),
        (":p a owl:AsymmetricProperty .", ":o{i} :p :s{i} .", ":o39 :p :s39"),
        (":S owl:disjointWith :O .", ":s{i} a :O .", ":s39 a :O"),
        ("[] sh:targetClass :S ; sh:path :p ; sh:class :O .", ":s{i} :p :more .", ":s39 :p :s0"),
    ],
)
def test_an_axiom_that_the_data_often_breaks_is_not_trusted(axiom, breach, guess):
    data = axiom + times(40, ":s{i} a :S ; :p :o{i} . :o{i} a :O .")
    seldom, often = (Asked(data + times(count, breach)) for count in (2, 15))
    assert seldom.forbids(guess)
    assert seldom.breaches()
    assert not often.forbids(guess)
    assert not often.breaches()


@pytest.mark.parametrize(
    ("count", "broken", "mended"),
    [(40, ":o{i} a :Other .", ":o{i} a :O ."), (2100, ":o{i} a :Kind .", ":o{i} a :Kind . :Kind rdfs:subClassOf :O .")],
)
def test_earlier_habits_do_not_hide_that_an_axiom_is_now_kept(count, broken, mended):
    data = "[] sh:targetClass :S ; sh:path :p ; sh:class :O . :x a :O ." + times(count, ":s{i} a :S ; :p :o{i} .")
    earlier = Vocabulary(), Habits()
    assert not Asked(data + times(count, broken), *earlier).forbids(":s1 :p :s0")
    assert Asked(data + times(count, mended), *earlier).forbids(":s1 :p :s0")


def test_one_wrong_fact_does_not_accuse_the_other_facts_of_its_entity():
    asked = Asked(":A owl:disjointWith :B . :p rdfs:domain :A ; rdfs:range :B . :a a :A ; :p :b, :c . :d :p :a .")
    assert asked.breaches() == {":d :p :a"}
    assert asked.reason(":d :p :a") == (
        "a value of :p is a :B (rdfs:range), and nothing is both a :B and a :A (owl:disjointWith)",
        [":a a :A"],
    )


@pytest.mark.parametrize(
    "text",
    [
        ":A owl:equivalentClass :B ; rdfs:subClassOf :B . :B rdfs:subClassOf :A .",
        ":p a owl:TransitiveProperty . :a :p :b . :b :p :a .",
        DATA + SHAPE.format("sh:maxCount 0 ; sh:deactivated true"),
        DATA + SHAPE.format('sh:maxCount "few", -1, :b'),
        DATA + ':shape sh:targetClass :A ; sh:path ( :p :q ), "p" ; sh:maxCount 0 .',
        DATA
        + ':p owl:inverseOf "q" ; rdfs:domain 3 . [] a owl:AllDisjointClasses ; owl:members _:l . _:l rdf:rest _:l .',
    ],
)
def test_what_is_lawful_or_malformed_is_no_breach(text):
    assert not Asked(text).breaches()
