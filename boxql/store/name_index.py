"""The index of names behind search and completion: every label and local name of every graph, in SQLite."""

import json
import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from boxql.store.labels import SUB_PROPERTY, Entity, Label, Rank, Tier, labels_of
from boxql.store.names import local_name
from boxql.store.snapshot import Snapshot
from boxql.store.verdicts import VERDICTS

# Following this many changes one by one takes about as long as indexing a large graph anew.
FOLLOWED_CHANGES = 10_000
# Letters that Unicode does not take apart into a plain letter and a mark.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe", "þ": "th"})
APOSTROPHES = "'`\u2018\u2019\u02bb\u02bc"
# How a row's name stands to its entity. Among equally good matches, the first wins.
PROPER, OTHER, LOCAL = range(3)

# A saved index of another layout is made anew. Raise it when the tables, the folding or the choice of labels changes.
LAYOUT = 1
# A folded name has a space before each word, the first too.
SCHEMA = """
CREATE TABLE about (json TEXT);
CREATE TABLE entities (id INTEGER PRIMARY KEY, term TEXT, is_predicate INTEGER);
CREATE TABLE names (folded TEXT, entity INTEGER, kind INTEGER, name TEXT);
"""
INDEXES = "CREATE UNIQUE INDEX by_term ON entities (term); CREATE INDEX by_entity ON names (entity);"
# A name that is the words comes first, then one that starts with them, one with a word that does, and any other.
# Each step weighs more than all that follow it, down to the name's length.
SCORE = """
    (term != :term) * 8e6
    + (CASE WHEN folded = :words THEN 0 WHEN instr(folded, :words) = 1 THEN 1
            WHEN instr(folded, :words) THEN 2 ELSE 3 END) * 1e6
    + (is_predicate != :predicates) * 1e5 + kind * 1e4 + (name != :typed) * 1e3 + min(length(folded), 999)
"""


class _Folding(dict[int, str]):
    """What each character counts as in a search: in lower case, without accents, and punctuation as a space."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", chr(code)).casefold().translate(PLAIN_LETTERS)
        kept = (letter for letter in plain if not unicodedata.combining(letter) and letter not in APOSTROPHES)
        self[code] = "".join(" " if unicodedata.category(letter)[0] in "PC" else letter for letter in kept)
        return self[code]


_FOLDING = _Folding()


def fold(text: str) -> str:
    return " ".join(text.translate(_FOLDING).split())


class Search(NamedTuple):
    """Asks for the entities that have every word in one of their names, and an IRI that starts with `namespace`.

    `iri` is what the words may stand for as a whole. `predicates` puts those first among equally good matches.
    """

    words: str
    namespace: str = ""
    iri: str = ""
    predicates: bool = False
    top: int = 30
    offset: int = 0


class Match(NamedTuple):
    entity: Entity
    name: str


class NameIndex:
    version: str
    _tiers: dict[NamedNode, Tier | None]

    def __init__(self, snapshot: Snapshot, chosen: tuple[str, ...] = (), file: Path | None = None) -> None:
        """The file keeps a copy for the next start. If that is missing, damaged or too old, it is made anew."""
        self.chosen = chosen
        if not (file and self._restore(file) and self.follow(snapshot)):
            self._build(snapshot)
            if file:
                self._save(file)

    def follow(self, snapshot: Snapshot) -> bool:
        """Takes in what has changed. False if that cannot be done, and the index has to be made anew."""
        changes = snapshot.changes_since(self.version)
        if changes is None or len(changes) > FOLLOWED_CHANGES:
            return False
        quads = [quad for _, quad in changes if quad.graph_name not in VERDICTS]
        labels, facts = labels_of(snapshot, self.chosen), snapshot.store.quads_for_pattern
        predicates = {quad.predicate for quad in quads}
        for predicate in [*self._tiers, *predicates] if SUB_PROPERTY in predicates else predicates:
            tier = _tier(labels.rank(predicate))
            if self._tiers.setdefault(predicate, tier) != tier:
                return False
        entities = {term for quad in quads for term in quad.triple if isinstance(term, Entity)}
        for entity in entities:
            for (number,) in self._database.execute("DELETE FROM entities WHERE term = ? RETURNING id", [str(entity)]):
                self._database.execute("DELETE FROM names WHERE entity = ?", [number])
        for entity in entities:
            is_predicate = isinstance(entity, NamedNode) and _any_data(facts(None, entity, None))
            if is_predicate or _any_data(chain(facts(entity, None, None), facts(None, None, entity))):
                self._add(entity, is_predicate, labels.all(entity))
        self.version = snapshot.version
        return True

    def find(self, search: Search) -> tuple[int, list[Match]]:
        """How many entities match, and a page of them, the best first."""
        words = fold(search.words)
        if not words and not search.namespace:
            return 0, []
        # The longest word rules out the most names. Past a handful, more words narrow nothing.
        longest = sorted(set(words.split()), key=len, reverse=True)[:16]
        # One or two Latin letters are inside nearly every name, so they have to start a word.
        parts = {
            f"word{at}": f" {word}" if len(word) < 3 and word.isascii() else word for at, word in enumerate(longest)
        }
        tests = [f"instr(folded, :{part})" for part in parts]
        tests += ["instr(term, :start) = 1"] * bool(search.namespace)
        given = {"words": f" {words}", "typed": search.words}
        given |= {"term": f"<{search.iri}>", "start": f"<{search.namespace}"}
        rows = self._database.execute(
            f"""
            WITH matches AS MATERIALIZED (
                SELECT term, name, min({SCORE}) AS score FROM (
                    SELECT * FROM names CROSS JOIN entities ON id = entity WHERE {" AND ".join(tests)}
                    UNION ALL SELECT names.*, entities.* FROM entities JOIN names ON id = entity WHERE term = :term
                ) GROUP BY id
            )
            SELECT count(*), NULL FROM matches
            UNION ALL SELECT * FROM (SELECT term, name FROM matches ORDER BY score, term LIMIT :top OFFSET :offset)
            """,
            search._asdict() | parts | given,
        )
        (count, _), *page = rows
        return count, [Match(BlankNode(t[2:]) if t[0] == "_" else NamedNode(t[1:-1]), name) for t, name in page]

    def _open(self) -> None:
        # Without a file name, the database is private, stays in memory while it is small, and is deleted at the end.
        self._database = sqlite3.connect("")
        self._database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -131072;")

    def _restore(self, file: Path) -> bool:
        self._open()
        try:
            with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as saved:
                saved.backup(self._database)
            layout, chosen, self.version, tiers = json.loads(
                self._database.execute("SELECT * FROM about").fetchone()[0]
            )
            is_whole = self._database.execute("PRAGMA quick_check").fetchone() == ("ok",)
        except sqlite3.Error, ValueError, TypeError:
            return False
        self._tiers = {NamedNode(iri): tier for iri, tier in tiers.items()}
        return is_whole and (layout, tuple(chosen)) == (LAYOUT, self.chosen)

    def _save(self, file: Path) -> None:
        """A full disk costs only the time of the next start."""
        about = LAYOUT, self.chosen, self.version, {predicate.value: tier for predicate, tier in self._tiers.items()}
        self._database.execute("INSERT INTO about VALUES (?)", [json.dumps(about)])
        self._database.commit()
        with suppress(sqlite3.Error, OSError):
            file.unlink(missing_ok=True)
            with closing(sqlite3.connect(file)) as copy:
                self._database.backup(copy)

    def _build(self, snapshot: Snapshot) -> None:
        self._open()
        self._database.executescript(SCHEMA)
        self.version, labels = snapshot.version, labels_of(snapshot, self.chosen)
        predicates = dict.fromkeys(_distinct(snapshot, "?s ?term ?o"))
        self._tiers = {predicate: _tier(labels.rank(predicate)) for predicate in predicates}
        found: dict[Any, list[Label]] = defaultdict(list)
        for predicate in predicates:
            if rank := labels.rank(predicate):
                for subject, _, value, graph in snapshot.store.quads_for_pattern(None, predicate, None):
                    if isinstance(value, Literal) and graph not in VERDICTS:
                        found[subject].append(Label(rank, value))
        # Literals are passed over here. A FILTER would read each term from the disk every time that it occurs.
        for term in _distinct(snapshot, "{ ?term ?p ?o } UNION { ?s ?p ?term }"):
            if isinstance(term, Entity) and term not in predicates:
                self._add(term, False, found.pop(term, []))
        for predicate in predicates:
            self._add(predicate, True, found.pop(predicate, []))
        self._database.executescript(INDEXES)

    def _add(self, entity: Entity, is_predicate: bool, labels: list[Label]) -> None:
        insert = self._database.execute
        number = insert("INSERT INTO entities VALUES (NULL, ?, ?)", (str(entity), is_predicate)).lastrowid
        for name, kind in _names(entity, labels).items():
            insert("INSERT INTO names VALUES (?, ?, ?, ?)", (f" {fold(name)}", number, kind, name))


def _names(entity: Entity, labels: list[Label]) -> dict[str, int]:
    """A text that is merely like a name counts only where there is no better one."""
    names: dict[str, int] = {}
    labels.sort(key=lambda label: label.rank)
    for label in labels:
        tier = label.rank.tier
        if tier <= Tier.CALLED_SO or tier == Tier.ALTERNATIVE or label.rank == labels[0].rank:
            names.setdefault(label.text, PROPER if tier <= Tier.CALLED_SO else OTHER)
    if isinstance(entity, NamedNode):
        names.setdefault(unquote(local_name(entity.value)), LOCAL)
    return names


def _distinct(snapshot: Snapshot, pattern: str) -> Iterator[Any]:
    """The values of ?term, in every graph but those of the verdicts."""
    named = f"GRAPH ?graph {{ {pattern} }} FILTER(?graph NOT IN ({', '.join(map(str, VERDICTS))}))"
    rows: Any = snapshot.store.query(f"SELECT DISTINCT ?term {{ {{ {pattern} }} UNION {{ {named} }} }}")
    return (row[0] for row in rows)


def _any_data(quads: Iterable[Quad]) -> bool:
    return any(quad.graph_name not in VERDICTS for quad in quads)


def _tier(rank: Rank | None) -> Tier | None:
    return rank.tier if rank else None
