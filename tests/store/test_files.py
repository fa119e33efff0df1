import pytest
from pyoxigraph import Literal, NamedNode, Quad

from boxql.errors import FolderError, InvalidInput
from boxql.store.commit import LoadOptions
from boxql.store.files import follow_files, load_files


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
    list(follow_files(writer, paths, LoadOptions(**options)))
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
