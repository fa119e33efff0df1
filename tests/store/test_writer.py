import os
import random
import resource
import shutil
import threading
from contextlib import contextmanager

import pytest
from pyoxigraph import BlankNode, DefaultGraph, Literal, NamedNode, Quad, Triple

from boxql.errors import FolderError, InvalidInput
from boxql.store import changes
from boxql.store import writer as writer_module
from boxql.store.changes import Change, changes_between
from boxql.store.snapshot import newest
from boxql.store.writer import Writer

P, G = NamedNode("urn:p"), NamedNode("urn:g")


def quad(n):
    return Quad(NamedNode(f"urn:s{n}"), P, Literal(n))


def add(writer, *quads):
    with writer.transaction() as transaction:
        transaction.add(quads)


def fail(transaction):
    transaction.add([quad(-1)])
    raise InvalidInput("no")


@pytest.mark.parametrize("few", [0, 10])
def test_a_snapshot_stays_as_it_was_and_goes_once_nobody_reads_it(writer, monkeypatch, few):
    monkeypatch.setattr("boxql.store.transaction.FEW_TRIPLES", few)
    add(writer, quad(1))
    old = newest(writer.folder)
    assert newest(writer.folder, old) is old
    with writer.transaction() as transaction:
        transaction.drop_all()
    add(writer, quad(2))
    assert list(old.store) == [quad(1)]
    assert list(newest(writer.folder, old).store) == [quad(2)]
    path, old = old.path, None
    add(writer, quad(3))
    assert not path.exists()


def test_random_histories_agree_with_a_set_across_rollbacks_and_restarts(tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "COMMITS_PER_OPENING", 3)
    rng, expected, states = random.Random(0), set(), {}
    for _ in range(3):
        with Writer(tmp_path) as writer:
            for _ in range(6):
                states[writer.version] = set(expected)
                added, removed = ({quad(rng.randrange(12)) for _ in range(4)} for _ in range(2))

                def change(transaction, added=added, removed=removed):
                    transaction.remove(removed)
                    transaction.add(added)

                outcomes = writer.commit_together([change, fail] if rng.random() < 0.3 else [change])
                assert outcomes[0] is None
                expected = expected - removed | added
    snapshot = newest(tmp_path)
    assert set(snapshot.store) == expected
    assert snapshot.triples == len(expected)
    for version, state in states.items():
        log = snapshot.changes_since(version)
        assert changes_between(version, snapshot.version) == len(log)
        for added, changed in log:
            (state.add if added else state.remove)(changed)
        assert state == expected


def test_the_log_keeps_every_kind_of_term(writer):
    version, blank = writer.version, BlankNode()
    odd = [
        Quad(blank, P, Literal('a\nV 0\r\u2028"', language="en"), G),
        Quad(P, P, Triple(blank, P, P), BlankNode("g")),
    ]
    add(writer, *odd)
    assert writer.snapshot.changes_since(version) == [Change(True, quad) for quad in odd]


def test_the_log_says_when_it_cannot_tell(writer, monkeypatch):
    first = writer.version
    with writer.transaction() as transaction:
        transaction.add(map(quad, range(5)), few=2)
    loaded = writer.snapshot
    assert loaded.changes_since(first) is None
    assert changes_between(first, loaded.version) == 5

    add(writer, quad(5))
    logged = writer.snapshot
    monkeypatch.setattr(changes, "LOG_BYTES", 10)
    add(writer, quad(6))
    assert writer.snapshot.changes_since(loaded.version) is None
    assert logged.changes_since(loaded.version) == [Change(True, quad(5))]


@pytest.mark.parametrize("graph", [DefaultGraph(), G], ids=str)
def test_changes_too_many_to_log_are_still_counted(writer, monkeypatch, graph):
    monkeypatch.setattr("boxql.store.transaction.LOGGED_CHANGES", 3)
    other, quads = Quad(P, P, P, P), [Quad(*quad(n).triple, graph) for n in range(9)]
    add(writer, other, *quads[4:6])
    version = writer.version
    with writer.transaction() as transaction:
        transaction.add(quads[6:])
        transaction.clear_graph(graph)
        transaction.add(quads[:7])
    assert set(writer.snapshot.store) == {other, *quads[:7]}
    assert (writer.triples, changes_between(version, writer.version)) == (8, 3 + 5 + 7)
    assert writer.snapshot.changes_since(version) is None


def test_copies_that_diverge_share_no_version(tmp_path):
    Writer(tmp_path / "a").close()
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with Writer(tmp_path / "a") as a, Writer(tmp_path / "b") as b:
        assert a.version == b.version
        add(a, quad(1))
        add(b, quad(1))
        assert a.version != b.version
        assert a.snapshot.changes_since(b.version) is None


def test_a_state_that_was_read_but_not_committed_is_undone(writer):
    def read_then_fail(transaction):
        transaction.add([quad(1)])
        assert list(transaction.snapshot().store) == [quad(1)]
        raise InvalidInput("no")

    version = writer.version
    assert isinstance(writer.commit_together([read_then_fail])[0], InvalidInput)
    add(writer, quad(2))
    assert list(writer.snapshot.store) == [quad(2)]
    assert writer.snapshot.changes_since(version) == [Change(True, quad(2))]


def test_an_empty_graph_outlasts_a_restart(tmp_path):
    with Writer(tmp_path) as writer, writer.transaction() as transaction:
        transaction.create_graph(G)
    with Writer(tmp_path) as writer:
        assert list(writer.snapshot.store.named_graphs()) == [G]


def test_threads_take_turns_while_a_reader_follows(writer):
    def increment(transaction):
        transaction.add([quad(len(transaction.store))])

    threads = [threading.Thread(target=writer.commit_together, args=[[increment] * 3]) for _ in range(8)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert len(newest(writer.folder).store) % 3 == 0
    assert set(writer.snapshot.store) == set(map(quad, range(24)))


def test_a_second_writer_is_refused_until_the_first_closes(writer, monkeypatch):
    monkeypatch.setattr("boxql.store.folder.LOCK_SECONDS", 0)
    with pytest.raises(FolderError, match=rf"in use by another writer \(process {os.getpid()}\)"):
        Writer(writer.folder)
    writer.close()
    Writer(writer.folder).close()


def test_a_folder_of_other_files_or_another_format_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(FolderError, match="holds other files"):
        Writer(tmp_path)
    with pytest.raises(FolderError, match="no boxql data"):
        newest(tmp_path)
    (tmp_path / "format").write_text("boxql 99")
    with pytest.raises(FolderError, match="format 'boxql 99'"):
        Writer(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["format", "notes.txt"]


@pytest.mark.parametrize("pattern", ["current", "*/commit.json", "*/CURRENT", "*/MANIFEST*", "*/*.sst"])
@pytest.mark.parametrize("damage", [os.unlink, lambda path: os.truncate(path, 0)])
def test_a_damaged_store_is_reported_and_nothing_more_is_removed(films_copy, pattern, damage):
    damage(next((films_copy / "store").glob(pattern)))
    left = set((films_copy / "store").rglob("*"))
    with pytest.raises(FolderError), Writer(films_copy) as writer:
        add(writer, quad(1))
    assert left <= set((films_copy / "store").rglob("*"))


def test_a_damaged_log_costs_only_the_log(films_copy):
    os.truncate(next(films_copy.glob("store/*/changes")), 0)
    with Writer(films_copy) as writer:
        before = writer.snapshot
        assert before.changes_since("0-0") is None
        add(writer, quad(1))
        assert writer.snapshot.changes_since(before.version) is None
        assert len(writer.snapshot.store) == before.triples + 1


@contextmanager
def files_limited_to(size):
    """Writes fail as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("room", [0, 1000, 3000])
def test_a_write_that_finds_no_room_loses_nothing_and_works_once_there_is(writer, room):
    add(writer, quad(0))
    more = list(map(quad, range(1, 30)))
    with pytest.raises(FolderError, match="too large"), files_limited_to(room):
        add(writer, *more)
    assert list(newest(writer.folder).store) == [quad(0)]
    add(writer, *more)
    assert len(newest(writer.folder).store) == writer.triples == 30


@pytest.mark.parametrize("step", ["folder.sync", "writer.remove_unless_read"])
def test_a_fault_after_the_commit_applies_no_write_twice(writer, monkeypatch, step):
    def broken(path):
        if path.is_dir():
            raise OSError("Input/output error")

    monkeypatch.setattr(f"boxql.store.{step}", broken)
    outcomes = writer.commit_together([lambda transaction: transaction.add([Quad(BlankNode(), P, G)])] * 2)
    assert newest(writer.folder).triples == 2
    assert all("was applied" in str(outcome) if step == "folder.sync" else outcome is None for outcome in outcomes)
