import random

import pytest
import rdflib
from rdflib.compare import isomorphic

import boxql
from boxql.answer.patch import patch
from boxql.store.snapshot import newest

PREFIXES = "PREFIX : <http://example.org/> PREFIX b: <urn:boxql:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>\n"


@pytest.fixture
def judged(tmp_path):
    """Loads TriG, and records verdicts by an update. Gives the patch, and the user's own store with it applied."""

    def judged(data, verdicts):
        (file := tmp_path / "data.trig").write_text(PREFIXES + data)
        with boxql.open(tmp_path / "data") as db:
            db.load(file, replace=True)
            db.update(PREFIXES + verdicts)
            made = patch(db.folder, newest(db.folder))
            db.update(made.text)
            assert patch(db.folder, newest(db.folder)).text.startswith("# Facts to delete: 0. Facts to insert: 0.\n")
        theirs = dataset(data)
        for _ in range(2):
            theirs.update(made.text)
        return made, theirs

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(rdflib, "NORMALIZE_LITERALS", False)
        patched.setattr("rdflib.plugins.sparql.SPARQL_DEFAULT_GRAPH_UNION", False)
        yield judged


def dataset(data):
    theirs = rdflib.ConjunctiveGraph(identifier="urn:default")
    theirs.default_context.parse(data=PREFIXES + data, format="trig")
    return theirs


def same(theirs, data):
    wanted = dataset(data)
    names = {graph.identifier for store in (theirs, wanted) for graph in store.contexts()}
    return all(isomorphic(theirs.get_context(name), wanted.get_context(name)) for name in names)


pytestmark = pytest.mark.filterwarnings("ignore::boxql.Notice", "ignore::DeprecationWarning")


def test_a_fact_is_deleted_from_every_graph_and_inserted_beside_its_like(judged):
    made, theirs = judged(
        ":a :wrong :x ; :kept :x . :people { :a :knows :b ; :wrong :x . :c :age 5 } :places { :d :in :e }",
        """INSERT DATA {
            GRAPH b:accepted { :a :knows :c ; :kept :x ; :both :x . :c :likes :a . :f :in :e . :g :new "a\\"b" }
            GRAPH b:rejected { :a :wrong :x ; :both :x ; :never :x }
        }""",
    )
    assert made.text.startswith("# Facts to delete: 2. Facts to insert: 4.\n")
    assert same(
        theirs,
        """:a :kept :x . :g :new 'a"b' .
        :people { :a :knows :b, :c . :c :age 5 ; :likes :a } :places { :d :in :e . :f :in :e }""",
    )


def test_a_blank_node_is_found_by_its_facts_and_a_twin_is_left_out(judged):
    data = """:a :member [ :role :king ; :of :x ], [ :role :queen ; :of :x ], [ :at [ :year 1 ] ], [ :at [ :year 2 ] ] .
        :b :member [ :role :twin ], [ :role :twin ] ."""
    made, theirs = judged(
        data,
        """INSERT { GRAPH b:rejected { ?m :of :x } GRAPH b:accepted { ?m :of :y } } WHERE { ?m :role :king } ;
        INSERT { GRAPH b:accepted { ?m :of :z } } WHERE { ?m :at [ :year 2 ] } ;
        INSERT { GRAPH b:accepted { ?m :of :z } } WHERE { SELECT ?m { ?m :role :twin } LIMIT 1 } ;
        INSERT DATA { GRAPH b:accepted { [] :of :nowhere } }""",
    )
    assert same(theirs, data.replace(":king ; :of :x", ":king ; :of :y").replace(":year 2 ]", ":year 2 ] ; :of :z"))
    assert made.text.count("# Left out") == 2
    assert "leaves out 2" in made.notices[0]


def test_a_patch_of_random_verdicts_changes_just_those_facts(judged):
    rng = random.Random(0)
    facts = [f":s{rng.randrange(9)} :p{rng.randrange(3)} :o{rng.randrange(9)} ." for _ in range(200)]
    stored, accepted, rejected = (set(rng.sample(facts, 60)) for _ in range(3))
    verdicts = (
        f"INSERT DATA {{ GRAPH b:accepted {{ {' '.join(accepted)} }} GRAPH b:rejected {{ {' '.join(rejected)} }} }}"
    )
    _, theirs = judged(" ".join(stored), verdicts)
    assert same(theirs, " ".join((stored | accepted) - rejected))


def test_a_verdict_on_a_restriction_is_written_as_one(judged):
    def some(filler):
        owl = "http://www.w3.org/2002/07/owl#"
        return f"a <{owl}Restriction> ; <{owl}onProperty> :p ; <{owl}someValuesFrom> {filler}"

    under, link = f"<{rdflib.RDFS.subClassOf}>", "<urn:boxql:subClassOf-some:http://example.org/p>"
    shared = f"_:shared {some(':Y')} . :B {under} _:shared ."
    made, theirs = judged(
        f":A {under} [ {some(':X')} ], [ {some(':Kept')} ], _:shared . {shared} :g {{ :C {under} :B }}",
        f"""INSERT DATA {{
            GRAPH b:accepted {{ :A {link} :Kept . :C {link} :New }} GRAPH b:rejected {{ :A {link} :X, :Y, :Never }}
        }}""",
    )
    assert made.text.startswith("# Facts to delete: 2. Facts to insert: 1.\n")
    assert same(theirs, f":A {under} [ {some(':Kept')} ] . {shared} :g {{ :C {under} :B, [ {some(':New')} ] }}")


def test_literals_are_written_as_they_came(judged):
    made, theirs = judged(
        ':a :size "07"^^xsd:int, "8"^^xsd:int .',
        'INSERT DATA { GRAPH b:rejected { :a :size 7 } GRAPH b:accepted { :a :size "09"^^xsd:short } }',
    )
    assert '"07"^^<http://www.w3.org/2001/XMLSchema#int>' in made.text
    assert same(theirs, ':a :size "8"^^xsd:int, "09"^^xsd:short .')
