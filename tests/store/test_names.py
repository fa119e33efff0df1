"""Labels, and the index of names."""

import random

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from boxql.model.naming import name
from boxql.store.files import load_files
from boxql.store.name_index import NameIndex, Search
from boxql.store.verdicts import REJECTED
from boxql.store.writer import Writer
from tests.graphs import PREFIXES

EX = "http://example.org/"
LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")
WORDS = ["Anker", "Birke", "Dachs", "Eiche", "Falke", "Gämse", "Hirsch", "Igel"]
DATA = f"""{PREFIXES} PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
:zola rdfs:label "Émile Zola" ; :code "EZ" . :sinead rdfs:label "Sinéad O’Connor" ; :bornIn :Dublin .
:bornIn rdfs:label "place of birth" . :Language a :Class . :zola :language :French .
:hiv skos:prefLabel "Sida"@fr, "AIDS"@en ; skos:altLabel "Acquired immunodeficiency" ; rdfs:comment "A disease" .
:callSign rdfs:subPropertyOf :tag . :tag rdfs:subPropertyOf rdfs:label . :ship :callSign "K-19" .
:paris rdfs:label "Paris"@en . :texas rdfs:label "Paris" . <urn:other:texas> rdfs:label "Paris" .
:places {{ :tokyo rdfs:label "東京都" . [] rdfs:label "Łódź" }}
<urn:boxql:rejected> {{ :Dublin rdfs:label "Cork" . :unheard :bornIn :Dublin }}
""" + "".join(  # noqa: RUF001
    f""":t{n} :heisst "{word}" ; :status "draft" ; :phone "+49 721 {n}" ; :page "http://example.org/{word}" ;
        :text "{f"{word} and so on. " * 20}" . :u{n} :status "final" ; :phone "+49 30 {n}" .\n"""
    for n, word in enumerate(WORDS)
)


@pytest.fixture
def writer(tmp_path):
    (tmp_path / "data.trig").write_text(DATA)
    with Writer(tmp_path / "data") as writer:
        list(load_files(writer, [tmp_path / "data.trig"]))
        yield writer


def found(index, words, **options):
    return [match.entity.value.removeprefix(EX) for match in index.find(Search(words, **options))[1]]


def test_labels_are_found_from_the_data(writer):
    def named(local, *chosen):
        return name(writer.snapshot, lambda _: True, NamedNode(EX + local), chosen)

    assert [*map(named, ["hiv", "ship", "t5", "tokyo"])] == ["“AIDS”", "“K-19”", "“Gämse”", "“東京都”"]
    assert [*map(named, ["u1", "Dublin"])] == [":u1", ":Dublin"]
    assert (named("zola"), named("zola", EX + "code")) == ("“Émile Zola”", "“EZ”")
    assert (named("paris"), named("texas")) == ("“Paris” (paris)", f"“Paris” ({EX}texas)")


def test_any_name_is_found_however_it_is_typed(writer):
    index = NameIndex(writer.snapshot)
    wanted = {"emile": "zola", "ZOLA émi": "zola", "O'Connor": "sinead", "immuno": "hiv", "sida": "hiv", "京": "tokyo"}
    wanted |= {"place of b": "bornIn", "dublin": "Dublin", "gamse": "t5", "k-19": "ship"}
    assert {words: found(index, words) for words in wanted} == {words: [entity] for words, entity in wanted.items()}
    assert index.find(Search("lodz"))[0] == 1
    assert [found(index, words) for words in ("cork", "unheard", "draft", "disease", "%", "")] == [[]] * 6
    assert found(index, "language") == ["Language", "language"]
    assert found(index, "language", predicates=True) == found(index, "language", iri=EX + "language")
    assert found(index, "language", predicates=True) == ["language", "Language"]
    assert found(index, "paris", namespace="urn:") == ["urn:other:texas"]
    count, page = index.find(Search("paris", top=2, offset=2))
    assert (count, len(page)) == (3, 1)


def test_an_index_that_follows_changes_equals_a_new_one(writer):
    index, rng = NameIndex(writer.snapshot), random.Random(0)
    nodes = [NamedNode(f"{EX}new{n}") for n in range(5)]
    for _ in range(10):
        with writer.transaction() as transaction:
            for _ in range(4):
                fact = rng.choice([(LABEL, Literal(f"new {rng.choice('xy')}")), (nodes[0], rng.choice(nodes))])
                quad = Quad(rng.choice(nodes), *fact, rng.choice([None, nodes[1], REJECTED]))
                transaction.add([quad])
            transaction.remove(list(transaction.store.quads_for_pattern(rng.choice(nodes), None, None)))
        assert index.follow(writer.snapshot)
        fresh = NameIndex(writer.snapshot)
        for search in (Search("new"), Search("new x"), Search("new", predicates=True)):
            assert index.find(search) == fresh.find(search)


def test_a_saved_index_is_used_again_unless_it_is_damaged_or_of_other_labels(writer, tmp_path):
    file = tmp_path / "names.sqlite"
    NameIndex(writer.snapshot, file=file)
    saved = file.read_bytes()
    with writer.transaction() as transaction:
        transaction.add([Quad(NamedNode(EX + "new"), LABEL, Literal("Novel"))])
    assert found(NameIndex(writer.snapshot, file=file), "novel") == ["new"]
    assert file.read_bytes() == saved
    assert found(NameIndex(writer.snapshot, (EX + "status",), file), "draft") != []
    for damaged in (b"", saved[: len(saved) // 2], saved[::-1]):
        file.write_bytes(damaged)
        assert found(NameIndex(writer.snapshot, file=file), "novel") == ["new"]
