import pytest
from pyoxigraph import Literal, NamedNode, Quad

from boxql.answer.backup import backup
from boxql.errors import FolderError, InvalidInput
from boxql.sources.refresh import Sources
from boxql.store.commit import LoadOptions
from boxql.store.files import load_files
from boxql.store.writer import Writer


@pytest.fixture
def file(tmp_path):
    def write(name, *values):
        path = tmp_path / "rdf" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"_:b <urn:p> {value} .\n" for value in values))
        return path

    return write


def values(writer):
    return sorted(int(quad.object.value) for quad in writer.snapshot.store)


def follow(writer, *paths, **options):
    list(Sources(paths, LoadOptions(**options)).follow(writer))
    return values(writer)


def test_a_folder_gives_its_rdf_files_each_with_its_own_blank_nodes(writer, file):
    for name in ("a.ttl", "deep/b.TTL", "notes.txt", ".git/c.ttl", "._a.ttl"):
        path = file(name, 1)
    assert [loaded.added for loaded in load_files(writer, [path.parent, path.parent / "a.ttl"])] == [1, 1]


def test_a_missing_file_stops_a_load_before_it_starts(writer, file):
    with pytest.raises(InvalidInput, match="no such file"):
        list(load_files(writer, [file("a.ttl", 1), writer.folder / "none.ttl"]))
    assert values(writer) == []


def test_a_load_can_be_run_again_after_a_faulty_file(writer, file):
    with pytest.raises(InvalidInput):
        list(load_files(writer, [file("a.ttl", 1), file("b.ttl", 2, "oops")]))
    assert values(writer) == [1]
    list(load_files(writer, [file("a.ttl", 1), file("b.ttl", 2, "oops")], LoadOptions(lenient=True)))
    assert values(writer) == [1, 2]


def test_replace_keeps_the_old_data_unless_every_file_loads(writer, file):
    follow(writer, file("a.ttl", 1))
    with pytest.raises(InvalidInput):
        list(load_files(writer, [file("b.ttl", 2), file("c.ttl", "oops")], replace=True))
    assert values(writer) == [1]
    list(load_files(writer, [file("b.ttl", 2), file("c.ttl", 3)], replace=True))
    assert values(writer) == [2, 3]


def test_replace_with_a_graph_leaves_the_other_graphs(writer, file):
    follow(writer, file("a.ttl", 1))
    for value in (2, 3, 3):
        list(load_files(writer, [file("b.ttl", value)], LoadOptions("urn:g"), replace=True))
        assert values(writer) == [1, value]


def test_served_files_are_loaded_once_and_followed_when_they_change(writer, file):
    a = file("a.ttl", 1)
    follow(writer, a)
    version = writer.version
    assert (follow(writer, a), writer.version) == ([1], version)
    assert follow(writer, a, file("b.ttl", 2)) == [1, 2]
    assert follow(writer, file("a.ttl", 3), file("b.ttl", 2)) == [2, 3]
    a.unlink()
    assert follow(writer, a.parent) == [2]


def test_a_broken_edit_keeps_what_was_served(writer, file):
    follow(writer, file("a.ttl", 1))
    with pytest.raises(InvalidInput):
        follow(writer, file("a.ttl", 2, "oops"))
    assert values(writer) == [1]
    assert follow(writer, file("a.ttl", 2)) == [2]


def test_a_moved_file_is_still_the_same_file(writer, file):
    follow(writer, a := file("a.ttl", 1))
    assert follow(writer, a.rename(a.with_name("b.ttl"))) == [1]
    assert follow(writer, file("b.ttl", 2)) == [2]


def test_a_rebuild_keeps_the_options_that_a_file_was_loaded_with(writer, file):
    list(load_files(writer, [file("a.ttl", 1)], LoadOptions("urn:g")))
    follow(writer, file("a.ttl", 2))
    assert [(quad.object.value, quad.graph_name.value) for quad in writer.snapshot.store] == [("2", "urn:g")]


@pytest.mark.parametrize("other_write", ["update", "load"])
def test_no_rebuild_loses_other_writes(writer, file, other_write):
    follow(writer, file("a.ttl", 1))
    if other_write == "load":
        list(load_files(writer, [file("b.ttl", 9)]))
    else:
        with writer.transaction() as transaction:
            transaction.add([Quad(NamedNode("urn:s"), NamedNode("urn:p"), Literal(9))])
    assert follow(writer, file("a.ttl", 1)) == [1, 9]
    with pytest.raises(FolderError, match="boxql load --replace"):
        follow(writer, file("a.ttl", 2))
    assert values(writer) == [1, 9]
    list(load_files(writer, [file("a.ttl", 2)], replace=True))
    assert follow(writer, file("a.ttl", 3)) == [3]


@pytest.mark.parametrize(("target", "served"), [("", ""), ("", "a.ttl"), ("a.ttl", "")])
def test_a_link_that_is_pointed_at_a_new_release_is_an_edit(writer, file, tmp_path, target, served):
    link = tmp_path / "current.ttl"
    for release in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(file(f"{release}/a.ttl", release).parent / target)
        assert follow(writer, link / served) == [release]


def test_a_file_is_the_same_file_through_a_link(writer, file, tmp_path):
    (link := tmp_path / "link.ttl").symlink_to(a := file("a.ttl", 1))
    follow(writer, a)
    assert [loaded.added for loaded in load_files(writer, [link])] == [0]
    file("a.ttl", 2)
    assert follow(writer, link) == [2]
    assert follow(writer, file("a.ttl", 3)) == [3]


def load(writer, *paths, **options):
    list(load_files(writer, paths, LoadOptions(**options)))
    return values(writer)


def test_no_data_folder_is_a_source(tmp_path, file):
    folder = file("a.ttl", 1).parent
    with Writer(folder / "data") as writer:
        assert follow(writer, folder) == [1]
        backup(writer.folder, folder / "backups" / "monday")
        own = [file(f"{data}/models/1/terms.nt", '"2"') for data in ("data", "backups/monday")]
        (folder / "link").symlink_to(own[0].parent)
        assert follow(writer, folder) == load(writer, folder) == [1]
        for path in (writer.folder, own[0], own[1].parent):
            with pytest.raises(InvalidInput, match="is a data folder"):
                load(writer, path)


def test_each_file_keeps_the_options_that_are_not_given_again(writer, file):
    load(writer, public := file("public.ttl", 1))
    load(writer, draft := file("draft.ttl", 2), graph="urn:g")
    for value, again in enumerate([follow, follow, load], 2):
        again(writer, public, file("draft.ttl", *range(2, value + 1)), lenient=True, base=f"urn:b{value}")
        assert {row[0].value for row in writer.snapshot.store.query("SELECT ?o { ?s ?p ?o }")} == {"1"}
    follow_again = list(load_files(writer, [draft]))
    assert "stays in the graph <urn:g>" in follow_again[0].notices[0]


def test_loading_again_doubles_no_blank_node(writer, tmp_path):
    def append(name, text):
        with (tmp_path / name).open("a") as rdf:
            rdf.write(text)
        list(load_files(writer, [tmp_path]))
        return next(writer.snapshot.store.query("SELECT (SUM(?n) AS ?sum) { ?s <urn:p> ?n }"))[0].value

    ten, cycle = "[] <urn:p> 010 ; <urn:list> (0 0 [] []) .\n", "_:x <urn:q> _:y . _:y <urn:q> _:x ; <urn:p> 1 .\n"
    assert [append("a.ttl", ten), append("b.ttl", ten + cycle)] == ["10", "21"]
    assert [append("b.ttl", f"<urn:a> <urn:b> {n} .\n") for n in range(2)] == ["21", "21"]
    assert append("b.ttl", "_:x <urn:note> [] .\n") == "21"
    assert append("b.ttl", ten) == "31"
    with writer.transaction() as transaction:
        transaction.remove(transaction.store.quads_for_pattern(None, NamedNode("urn:b"), None))
    assert (append("a.ttl", ""), bool(writer.snapshot.store.query("ASK { <urn:a> <urn:b> 0 }"))) == ("31", True)
    (tmp_path / "a.ttl").rename(tmp_path / "c.ttl")
    assert append("b.ttl", "") == "31"


def test_a_file_that_is_loaded_again_with_other_values_merges_no_blank_nodes(writer, file):
    for value in (2, 3):
        load(writer, file("daily.ttl", 1, value))
    assert (values(writer), len({quad.subject for quad in writer.snapshot.store})) == ([1, 1, 2, 3], 2)


def test_linked_folders_are_followed_once(writer, file, tmp_path):
    folder = file("served/a.ttl", 1).parent
    (folder / "more").symlink_to(file("elsewhere/b.turtle", 2).parent)
    (folder / "more" / "back").symlink_to(folder)
    assert load(writer, folder) == [1, 2]


@pytest.mark.parametrize("name", ["gone.ttl", "gone", "packed.nt.zst"])
def test_what_cannot_be_read_in_a_folder_is_refused_by_name(writer, file, name):
    folder = file("a.ttl", 1).parent
    (folder / name).symlink_to("nowhere")
    with pytest.raises(InvalidInput, match=name):
        load(writer, folder)
