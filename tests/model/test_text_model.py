import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from pyoxigraph import RdfFormat, parse

import boxql
from boxql.errors import FolderError, InvalidInput
from boxql.model.card import current_model
from boxql.model.options import TrainingOptions
from boxql.model.passages import LONGEST_PASSAGE, passages
from boxql.model.text_model import CACHE, TextModel
from boxql.model.train import train
from boxql.model.vocabulary import Vocabulary
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES
from tests.needs import require

pytestmark = pytest.mark.filterwarnings("ignore::boxql.Notice")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WORDS = {
    "Animal": "dog cat horse lion tiger bear wolf fox deer rabbit mouse goat sheep cow pig monkey camel otter panda",
    "Food": "bread rice pasta cheese soup salad pizza cake butter honey yogurt noodles pie stew jam curry bacon toast",
    "Vehicle": "car bus truck train tram bicycle van taxi ship boat ferry airplane scooter tractor jeep wagon yacht",
    "Country": "France Spain Italy Peru Chile Japan China India Kenya Egypt Norway Poland Canada Cuba Iran Mali Nepal",
}
UNSEEN = {
    "Animal": "giraffe leopard",
    "Food": "sandwich sausage",
    "Vehicle": "helicopter lorry",
    "Country": "Brazil Sweden",
}


@pytest.fixture(scope="module")
def words_folder(tmp_path_factory):
    """Each thing has one word, which only a text model can tie to its kind."""
    folder, lines = tmp_path_factory.mktemp("words"), []
    try:
        TextModel(MODEL, folder).verify()
    except InvalidInput as error:
        require(False, str(error))
    for group, (kind, words) in enumerate(WORDS.items()):
        for n, word in enumerate(words.split()):
            near = f":t{group}_{(n + 1) % 17}, :t{group}_{(n + 5) % 17}"
            lines.append(f':t{group}_{n} rdfs:label "{word}" ; :kind :{kind} ; :near {near} .')
    with boxql.open(folder / "data") as db:
        db.update(f"{PREFIXES} INSERT DATA {{ {' '.join(lines)} }}")
        db.train(text_model=MODEL, budget=3)
    return folder / "data"


@pytest.fixture
def words_copy(words_folder, tmp_path):
    return shutil.copytree(words_folder, tmp_path / "data")


@pytest.fixture
def encoded(monkeypatch):
    """The texts that reach the model."""
    texts, encode = [], TextModel._encode
    monkeypatch.setattr(TextModel, "_encode", lambda model, some: texts.extend(some) or encode(model, some))
    return texts


def kind(db, entity, dataset=""):
    query = f"{PREFIXES} SELECT * {dataset} {{ APPROX TOP 1 MIN 0 EVIDENCE ?why {{ {entity} :kind ?x }} }}"
    (row,) = db.query(query)
    return row.x.removeprefix("http://example.org/"), row.confidence.value, str(row.why)


def test_a_new_entity_finds_its_place_by_meaning_and_an_edit_counts_at_once(words_copy):
    unseen = {word: name for name, words in UNSEEN.items() for word in words.split()}
    with boxql.open(words_copy) as db:
        found = {}
        for word in unseen:
            db.update(f'{PREFIXES} DELETE WHERE {{ :x1 ?p ?o }} ; INSERT DATA {{ :x1 rdfs:label "{word}" }}')
            found[word] = kind(db, ":x1")
    assert sum(found[word][0] == name for word, name in unseen.items()) >= 7
    assert any("closest in meaning to “giraffe”" in why for _, _, why in found.values())


def test_a_text_outside_the_dataset_does_not_count(words_copy):
    with boxql.open(words_copy) as db:
        db.update(PREFIXES + "INSERT { GRAPH :open { ?s ?p ?o . :x1 :weight 5 } } WHERE { ?s ?p ?o }")
        before = kind(db, ":x1", "FROM :open")
        db.update(PREFIXES + 'INSERT DATA { GRAPH :secret { :x1 rdfs:label "giraffe" } }')
        assert "closest in meaning" in kind(db, ":x1", "FROM :open FROM :secret")[2]
        assert kind(db, ":x1", "FROM :open") == (before[0], pytest.approx(before[1]), before[2])


def test_only_changed_texts_are_encoded_and_once(words_copy, encoded, monkeypatch):
    monkeypatch.setattr("boxql.model.encoding.TEXTS_AT_ONCE", 1)
    before = current_model(words_copy)
    with boxql.open(words_copy) as db:
        kind(db, ":Animal")
        assert not encoded
        db.update(PREFIXES + 'INSERT DATA { :t0_0 rdfs:comment "It barks." . :x1 rdfs:label "zebra" }')
        kind(db, ":x1")
        assert encoded == ["dog: It barks."]
    card = train(words_copy, newest(words_copy), TrainingOptions.read(words_copy), resume=True)
    assert [text for text in encoded if "model" not in text] == ["dog: It barks.", "zebra"]
    assert card.version != before.version
    assert not card.follows(TrainingOptions())


def test_the_cache_is_dropped_for_a_changed_model_and_named_when_damaged(words_copy, encoded):
    model = TextModel(MODEL, words_copy)
    with closing(sqlite3.connect(words_copy / CACHE)) as cache, cache:
        cache.execute("UPDATE vectors SET vector = zeroblob(length(vector))")
    model.verify()
    assert model.vectors(["dog"])["dog"].any()
    assert TextModel(MODEL, words_copy / "absent").vectors(["dog"])["dog"].any()
    (words_copy / CACHE).write_text("Not a database. " * 99)
    with pytest.raises(FolderError, match=f"{CACHE} .* Delete it"):
        model.vectors(["dog"])


def test_what_is_no_model_is_refused_and_not_saved(words_copy, tmp_path):
    (tmp_path / "empty").mkdir()
    with boxql.open(words_copy) as db:
        for name in ("empty", "absent"):
            with pytest.raises(InvalidInput, match=f"--text-model .*{name}"):
                db.train(text_model=tmp_path / name)
    assert TrainingOptions.read(words_copy).text_model == MODEL


def test_without_the_extra_the_error_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    for use in (lambda: TrainingOptions().updated(text_model=MODEL), TextModel(MODEL, tmp_path).verify):
        with pytest.raises(InvalidInput, match=r"boxql\[text\]"):
            use()


@pytest.mark.parametrize(
    ("turtle", "passage"),
    [
        ('rdfs:label "Hund"@de, "Dog"@en-GB ; :note "It  barks.", "Er bellt."@de ; :legs 4', "Dog: It barks."),
        ('rdfs:label "Hund"@de, "犬"@ja ; :page "https://example.org/dog" ; :code "12-3"', "Hund"),
        (f':note "{"bark " * 300_000}"', ("bark " * LONGEST_PASSAGE)[: LONGEST_PASSAGE - 1]),
    ],
    ids=["English first", "one language", "megabytes"],
)
def test_a_passage_is_short_and_in_one_language(turtle, passage):
    quads, vocabulary = list(parse(f"{PREFIXES} :dog {turtle} .", RdfFormat.TURTLE)), Vocabulary()
    for quad in quads:
        if quad.predicate.value.endswith("label"):
            vocabulary.names.add(quad.predicate)
    assert [*passages(quads, vocabulary).values()] == [passage]
