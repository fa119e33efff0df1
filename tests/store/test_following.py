"""An edit of a file changes the store by no more than itself, and verdicts outlast it."""

import random

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from boxql.answer.status import folder_status
from boxql.errors import FolderError, SourceError
from boxql.sources.refresh import Sources
from boxql.store.changes import changes_between
from boxql.store.commit import LoadOptions
from boxql.store.documents import documents
from boxql.store.files import load_files
from boxql.store.following import plan_following
from boxql.store.rebuild import scratch
from boxql.store.snapshot import newest
from boxql.store.verdicts import ACCEPTED, REJECTED
from boxql.store.writer import Writer
from tests.sources.mirror import PROLOGUE, canonical, sample

VERDICT = Quad(NamedNode("urn:s"), NamedNode("urn:p"), Literal("01", datatype=Literal(1).datatype), ACCEPTED)


@pytest.fixture
def edit(writer, tmp_path):
    """Saves a text, has the store take it, and returns the number of changes."""

    def save(text, replace=False, **progress):
        (path := tmp_path / "a.trig").write_text(text)
        before = writer.version
        list(load_files(writer, [path], replace=True) if replace else Sources([path]).follow(writer, **progress))
        return changes_between(before, writer.version)

    return save


def written(writer):
    return list(writer.snapshot.as_written(writer.snapshot.store))


@pytest.mark.parametrize("replace", [False, True])
def test_one_more_line_is_one_change(writer, edit, replace):
    text = sample(links=3000, blanks=50)
    edit(text)
    text = text.replace(":size 7 ;", ":size 7 ; :checked true ;")
    assert edit(text, replace) == 1
    assert edit(text.replace(":e9 :next :e10 .", ""), replace) == 1
    assert not writer.snapshot.commit.edited


def test_after_any_edits_the_store_is_the_file(writer, edit):
    rng = random.Random(0)
    nodes, values = [":a", ":b", "_:x", "_:y", "_:z"], ["1", "01", "1.0", '"1"^^xsd:int', '"_:x"', "<<( _:x :p 01 )>>"]
    lines = set()
    for _ in range(15):
        for _ in range(4):
            lines.add(f"{rng.choice(['', ':g', '_:x'])} {{ {rng.choice(nodes)} :p {rng.choice(nodes + values)} }}")
        lines -= set(rng.sample(sorted(lines), len(lines) // 3))
        edit(text := PROLOGUE + "\n".join(sorted(lines)))
        assert canonical(written(writer)) == canonical(text)


def test_an_edit_that_changes_no_triple_keeps_the_version_and_is_recorded(writer, edit):
    edit(sample())
    before = writer.snapshot.commit
    edit("# A comment\n" + sample())
    after = newest(writer.folder).commit
    assert after.version == before.version
    assert after.files != before.files


def test_a_graph_that_is_gone_from_the_file_is_gone(writer, edit):
    edit(f"{PROLOGUE} :g {{ :a :b :c }} :a :b :c .")
    edit("PREFIX ex: <http://example.org/> ex:a ex:b ex:c .")
    assert list(writer.snapshot.store.named_graphs()) == []
    assert list(writer.snapshot.prefixes) == ["ex"]


def test_a_file_that_is_emptied_or_still_being_written_is_refused(writer, edit, tmp_path):
    edit(f"{PROLOGUE} :a :b 1 .")
    with pytest.raises(SourceError, match="suddenly empty"):
        edit("")
    with pytest.raises(SourceError, match="changed while"):
        edit(f"{PROLOGUE} :a :b 2 .", progress=lambda document, _: document.path.write_text(f"{PROLOGUE} :a :b 3 ."))
    assert [quad.object.value for quad in written(writer)] == ["1"]
    assert edit("", replace=True) == 1


def test_a_write_that_comes_after_the_comparison_is_not_lost(writer, edit, tmp_path):
    edit(f"{PROLOGUE} :a :b 1 .")
    (path := tmp_path / "a.trig").write_text(f"{PROLOGUE} :a :b 2 .")
    with scratch(writer.folder) as directory:
        plan = plan_following(writer.snapshot, documents([path]), [], LoadOptions(), directory, lambda *_: None)
        with writer.transaction() as transaction:
            transaction.add([Quad(VERDICT.subject, VERDICT.predicate, Literal(3))])
        with pytest.raises(FolderError, match="other writes"), writer.transaction() as transaction:
            plan.apply(transaction)
    assert sorted(quad.object.value for quad in written(writer)) == ["1", "3"]


def test_a_model_is_one_change_behind_a_new_line(trained_copy, films_file, tmp_path):
    with Writer(trained_copy) as writer:
        for line in ("", "\n<urn:a> <urn:b> <urn:c> ."):
            (path := tmp_path / "films.ttl").write_text(films_file.read_text() + line)
            list(Sources([path]).follow(writer))
    assert folder_status(trained_copy)["model"]["changes_behind"] == 1


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("size", [5, 2100])
def test_verdicts_outlast_other_data_and_never_block_it(writer, edit, tmp_path, replace, size):
    edit(sample(links=size))
    with writer.transaction() as transaction:
        transaction.add([VERDICT])
    (file := tmp_path / "rejected.nt").write_text("".join(f"<urn:s> <urn:p> <urn:{n}> .\n" for n in range(size)))
    list(load_files(writer, [file], LoadOptions(REJECTED.value)))
    edit(sample(links=size + 1), replace)
    edit(f"{PROLOGUE} :a :b :c .", replace)
    assert writer.triples == size + 2
    assert VERDICT in written(writer)


def test_a_verdict_on_a_blank_node_stays_on_it(writer, edit):
    edit(f"{PROLOGUE} :a :part [ :size 1 ], [ :size 2 ] .")
    (size,) = writer.snapshot.store.quads_for_pattern(None, None, Literal(2))
    with writer.transaction() as transaction:
        transaction.add([Quad(size.subject, size.predicate, size.object, REJECTED)])
    edit(f"{PROLOGUE} :a :part [ :size 0 ], [ :size 2 ; :unit :metre ], [ :size 1 ] .")
    assert writer.snapshot.store.query(f"{PROLOGUE} ASK {{ ?b :unit :metre GRAPH {REJECTED} {{ ?b :size 2 }} }}")


def test_replacing_the_only_graph_keeps_the_verdicts(writer, tmp_path):
    (file := tmp_path / "a.ttl").write_text("<urn:a> <urn:b> 1 .")
    with writer.transaction() as transaction:
        transaction.add([VERDICT])
    for _ in range(2):
        list(load_files(writer, [file], LoadOptions("urn:g"), replace=True))
    assert VERDICT in written(writer)
    assert not writer.snapshot.commit.edited
