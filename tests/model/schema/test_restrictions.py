import pytest
from pyoxigraph import NamedNode

from boxql.model.schema.restrictions import derived, plumbing_in, restricted, simplified, touches_plumbing
from tests.model.schema.graphs import short, store_of

ONTOLOGY = """
:A a owl:Class ; rdfs:subClassOf :B, :named, [ a owl:Restriction ; owl:onProperty :p ; owl:someValuesFrom :C ],
    [ owl:onProperty :p ; owl:allValuesFrom :D ], [ owl:onProperty [ owl:inverseOf :p ] ; owl:someValuesFrom :D ],
    [ owl:onProperty :p ; owl:someValuesFrom [ owl:unionOf (:C :D) ] ] .
:named owl:onProperty :q ; owl:someValuesFrom :D .
:B owl:unionOf (:C :D) ; sh:property [ sh:path :p ; sh:class :C ] ; :author [ :name "Ann" ] .
[] a owl:Axiom ; owl:annotatedSource :A ; owl:annotatedProperty rdfs:subClassOf ; owl:annotatedTarget :B ; :from :book .
:shape a sh:NodeShape ; sh:targetClass :A .
:other { :E rdfs:subClassOf :named }
"""


def test_a_restriction_is_one_link_and_plumbing_is_none():
    store = store_of(ONTOLOGY)
    facts = [" ".join(map(short, quad.triple)) for quad in simplified(store, plumbing_in(store))]
    assert sorted(fact for fact in facts if "_:" not in fact) == [
        ":A a owl:Class",
        ":A rdfs:subClassOf :B",
        ":A some:p :C",
        ":A some:q :D",
    ]
    assert sorted(fact.split()[1] for fact in facts if "_:" in fact) == [":author", ":name"]


def test_a_store_without_plumbing_is_read_as_it_is():
    store = store_of(":A rdfs:subClassOf :B . :p owl:inverseOf :q . :A :p [ :q :B ] .")
    assert simplified(store, plumbing_in(store)) is store


def test_a_change_that_touches_no_plumbing_changes_just_itself():
    store, untouching = store_of(ONTOLOGY), 0
    whole = set(simplified(store, plumbing_in(store)))
    for quad in list(store):
        store.remove(quad)
        without, removing = set(simplified(store, plumbing_in(store))), touches_plumbing(store, [quad])
        store.add(quad)
        if not (removing and touches_plumbing(store, [quad])):
            assert whole ^ without == {quad}
            untouching += 1
    assert untouching == 4


@pytest.mark.parametrize("iri", ["http://example.org/p#a", "http://[::1]/é?x=%20", "urn:x:y"])
def test_a_derived_predicate_gives_its_property_back(iri):
    assert restricted(derived(NamedNode(iri))) == NamedNode(iri)
    assert restricted(NamedNode(iri)) is None
