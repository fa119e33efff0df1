"""The lists, and what verdicts do to them and to APPROX."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from pyoxigraph import NamedNode
from rdflib import RDF, Namespace

import boxql
from boxql.answer.lists.evidence import evidence
from boxql.answer.lists.listing import AUDIT, Listing
from boxql.answer.lists.pages import Lists
from boxql.answer.predictor import Predictors
from boxql.embed.evidence.source import Name, Reason
from boxql.embed.graph import Graph
from boxql.embed.predict import survey
from boxql.embed.predict.link_predictor import ENTAILED
from boxql.embed.predict.verdicts import Correction, group_of
from boxql.errors import InvalidInput, NotReady
from boxql.model.card import current_model
from boxql.model.files import Saved
from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from tests.graphs import PREFIXES

EX = Namespace("http://example.org/")
ACCEPTED, REJECTED = "<urn:boxql:accepted>", "<urn:boxql:rejected>"
COMEDY, THRILLER = (EX.film10, EX.genre, EX.Comedy), (EX.film1, EX.genre, EX.Thriller)


@pytest.fixture(scope="module")
def films(flawed_folder):
    with boxql.open(flawed_folder) as db:
        yield db


@pytest.fixture
def db(flawed_copy):
    with boxql.open(flawed_copy) as db:
        yield db


def facts(rows):
    return {row[:3]: row.confidence.value for row in rows}


def written(*some):
    return " ".join(" ".join(term.n3() for term in fact) + " ." for fact in some)


def judge(db, graph, *some, verb="INSERT"):
    db.update(f"{verb} DATA {{ GRAPH {graph} {{ {written(*some)} }} }}")


def approx(db, pattern, dataset=""):
    rows = db.query(f"{PREFIXES} SELECT ?x ?confidence {dataset} {{ APPROX MIN 0 {{ {pattern} }} }}")
    return {row.x: row.confidence.value for row in rows}


def confidence(db, fact):
    return approx(db, f"{fact[0].n3()} {fact[1].n3()} ?x").get(fact[2], 0)


def test_suggestions_are_the_missing_facts_in_order_with_the_confidences_of_approx(films):
    found = facts(rows := films.suggest(min=0))
    assert [*map(str, rows.vars)] == ["subject", "predicate", "object", "confidence", "evidence", "group"]
    assert len(found) == 100
    assert [*found.values()] == sorted(found.values(), reverse=True)
    assert not any(films.query(f"ASK {{ {written(fact)} }}") for fact in found)
    for fact in [*found][::10]:
        assert confidence(films, fact) == pytest.approx(found[fact], rel=1e-4)
    genres = facts(films.suggest(predicate=":genre", min=0, top=12))
    assert {fact[0] for fact in genres} == {EX[f"film{n}"] for n in range(0, 120, 10)}
    assert COMEDY in genres
    assert (EX.person0, RDF.type, EX.Person) not in facts(films.suggest(entity=EX.person0, min=0))


@pytest.mark.parametrize(("name", "bound"), [("suggest", {"min": 0}), ("audit", {"max": 1})])
def test_each_filter_gives_just_the_rows_of_the_whole_list_that_match(films, name, bound):
    def ask(**options):
        return [*getattr(films, name)(**{"top": 5000, **bound, **options})]

    whole = ask()
    people = {EX[f"person{n}"] for n in range(90)}
    ((group, _),) = Counter(row.group for row in whole).most_common(1)
    assert ask(top=7, offset=5) == whole[5:12]
    assert ask(group=group, offset=1) == [row for row in whole if row.group == group][1:]
    assert ask(predicate=[EX.genre, ":actor"]) == [row for row in whole if row.predicate in (EX.genre, EX.actor)]
    assert ask(class_=":Person") == [row for row in whole if row.subject in people]
    own = facts(ask(entity=":film10"))
    assert all(EX.film10 in fact for fact in own)
    assert own.keys() >= {row[:3] for row in whole if EX.film10 in row[:3]}
    limit = whole[0].confidence.value
    assert ask(**dict.fromkeys(bound, limit)) == [row for row in whole if row.confidence.value == limit]
    with pytest.warns(boxql.Notice, match="knows no predicate"):
        assert ask(predicate=":nothing") == []
    for wrong in ({"top": -1}, {"offset": 10**6}, dict.fromkeys(bound, float("nan")), {"entity": "no iri"}):
        with pytest.raises(InvalidInput):
            ask(**wrong)


def test_a_filter_takes_a_blank_node_of_a_result_and_none_is_no_filter(db):
    db.update(f"{PREFIXES} INSERT DATA {{ [] :director :person1 ; :actor :person24 }}")
    ((node,),) = db.query(f"{PREFIXES} SELECT ?film {{ ?film :director [] FILTER(isBlank(?film)) }}")
    found = facts(db.audit(entity=node, predicate=None, max=1))
    assert found.keys() == {(node, EX.director, EX.person1), (node, EX.actor, EX.person24)}


def test_the_evidence_gives_a_stored_fact_no_chance_once_it_is_rejected(db):
    def told():
        terms = tuple(term.n3() for term in (EX.film11, EX.genre, EX.Comedy))
        found = evidence(Predictors(db.folder).at(newest(db.folder), None), terms)
        return found["stored"], found["confidence"] > 0

    assert told() == (True, True)
    judge(db, REJECTED, (EX.film11, EX.genre, EX.Comedy))
    assert told() == (True, False)


def test_the_audit_follows_writes_puts_breaches_first_and_offers_a_likelier_object(db):
    db.audit()
    loop = EX.person3, EX.knows, EX.person3
    axiom = ":knows a <http://www.w3.org/2002/07/owl#IrreflexiveProperty>"
    db.update(f"{PREFIXES} INSERT DATA {{ {written(loop)} {axiom} }}")
    db.update(f"{PREFIXES} INSERT DATA {{ :person0 :citizenOf :France }}")
    first, *_ = db.audit()
    assert (first[:3], first.confidence.value) == (loop, 0)
    assert "owl:IrreflexiveProperty" in first.evidence
    first, *_ = db.audit(predicate=":citizenOf", entity=":France", max=1)
    assert (first.subject, first.object, first.instead) == (EX.person0, EX.France, EX.UK)
    judge(db, ACCEPTED, loop)
    judge(db, REJECTED, first[:3])
    assert not {loop, first[:3]} & facts(db.audit(top=5000, max=1)).keys()


def test_a_fact_and_its_inverse_are_one_row_and_share_their_verdict(db):
    def turned(fact):
        return fact[2], fact[1], fact[0]

    db.update(f"{PREFIXES} INSERT {{ ?b :knows ?a }} WHERE {{ ?a :knows ?b }}")
    found = facts(db.suggest(predicate=":knows", min=0))
    assert found
    assert not found.keys() & map(turned, found)
    first, second, *_ = found
    judge(db, REJECTED, first)
    judge(db, ACCEPTED, second)
    left = facts(db.suggest(predicate=":knows", min=0, top=5000))
    assert left
    assert not left.keys() & {first, second, turned(first), turned(second)}


def test_an_accepted_fact_is_nearly_sure_in_every_dataset_and_is_evidence(db):
    unlikely = EX.film10, EX.genre, EX.Western
    before = confidence(db, unlikely)
    judge(db, ACCEPTED, unlikely, COMEDY, (EX.new, EX.director, EX.person2))
    db.update(f"{PREFIXES} INSERT {{ GRAPH :part {{ ?s ?p ?o }} }} WHERE {{ ?s ?p ?o FILTER(?p != :actor) }}")
    for dataset in ("", "FROM :part", "FROM <urn:boxql:union>"):
        assert approx(db, ":film10 :genre ?x", dataset)[EX.Western] == ENTAILED
        assert approx(db, "?x :genre :Western ; :director :person1", dataset)[EX.film10] == ENTAILED
    assert approx(db, ":film10 :genre ?x", f"FROM {ACCEPTED}")[EX.Western] == 1
    genres = approx(db, ":new :genre ?x")
    assert max(genres, key=genres.get) == EX.Drama
    assert not facts(db.suggest(entity=":film10", min=0)).keys() & {unlikely, COMEDY}
    db.update(f"DROP GRAPH {ACCEPTED}")
    assert confidence(db, unlikely) == pytest.approx(before, rel=0.1)


def test_a_rejected_fact_is_never_predicted_assumed_or_cited_even_if_it_is_stored_or_accepted(db):
    directed = EX.film10, EX.director, EX.person1
    block = "APPROX TOP 999 MIN 0 EVIDENCE ?why { ?f :director :person1 ; :genre ?x }"
    why = f"{PREFIXES} SELECT * {{ {block} FILTER(?confidence < 1) }}"
    cited = "“Film 10” :director “Person 1”"
    assert any(cited in row.why for row in db.query(why))
    judge(db, ACCEPTED, COMEDY)
    judge(db, REJECTED, COMEDY, directed)
    assert confidence(db, COMEDY) == 0
    assert EX.film10 not in approx(db, "?x :genre :Comedy")
    assert not any(cited in row.why or "“Film 10” :genre “Comedy”" in row.why for row in db.query(why))
    assert db.query(f"ASK {{ {written(directed)} }}")
    assert not facts(db.suggest(entity=":film10", min=0)).keys() & {COMEDY, directed}


def test_after_a_few_verdicts_the_rest_of_a_group_follows_until_they_are_withdrawn(db):
    def rest():
        found = facts(db.suggest(predicate=":genre", min=0))
        assert confidence(db, others[0]) == pytest.approx(found[others[0]], rel=1e-4)
        return sum(map(found.get, others))

    ((group, _),) = Counter(row.group for row in db.suggest(predicate=":genre")).most_common(1)
    members = [*facts(db.suggest(group=group))]
    others = members[7:]
    before = rest()
    judge(db, REJECTED, *members[:3])
    sunk = rest()
    judge(db, ACCEPTED, *members[3:7])
    assert sunk < before / 2
    assert rest() > 1.5 * sunk
    db.update(f"DROP GRAPH {ACCEPTED} ; DROP GRAPH {REJECTED}")
    assert rest() == pytest.approx(before, rel=1e-4)


def test_when_a_few_audited_facts_are_kept_the_rest_of_their_group_is_doubted_less(db):
    odd = [(EX[f"film{n}"], EX.genre, EX.Western) for n in (1, 7, 13, 25, 31, 37, 49, 55)]
    db.update(f"INSERT DATA {{ {written(*odd)} }}")
    ((group, _),) = Counter(row.group for row in db.audit(predicate=":genre", max=0.97)).most_common(1)
    *kept, (last, before) = facts(db.audit(group=group, max=0.97)).items()
    judge(db, ACCEPTED, *dict(kept))
    assert 1 - facts(db.audit(entity=last[0], max=1))[last] < 0.8 * (1 - before)


def test_rivals_that_verdicts_raise_still_share_their_probability(db):
    class Raising(Correction):
        def shifted(self, facts, chances):
            return np.full(len(facts), 0.8)

    judge(db, ACCEPTED, COMEDY)
    predictor = Predictors(db.folder).at(newest(db.folder), None)
    links, (film,) = predictor.search.links, predictor.entities([NamedNode(EX.film20)])
    links = replace(links, verdicts=links.verdicts._replace(missing=Raising(**vars(links.verdicts.missing))))
    (genre,) = predictor.predicates([NamedNode(EX.genre)])
    genres = predictor.entities([NamedNode(EX.Comedy), NamedNode(EX.Thriller)])
    assert 0 < links.confidence(np.c_[[film, film], [genre, genre], genres]).sum() <= 1


def test_verdicts_outlast_training_which_learns_the_accepted_facts_and_not_the_rejected(db):
    guess, withdrawn = (EX.film20, EX.genre, EX.Western), (EX.film30, EX.genre, EX.Comedy)
    assert guess in facts(db.suggest(min=0))
    judge(db, ACCEPTED, COMEDY, withdrawn)
    judge(db, REJECTED, guess, THRILLER)
    options = TrainingOptions(budget=1, missing_rate=0.3)
    for resume in (False, True):
        train(db.folder, newest(db.folder), options, resume=resume)
        saved = Saved.read(current_model(db.folder).path)
        learned = {str(saved.vocabulary.triple(*fact)) + " ." for fact in saved.graph.facts().tolist()}
        assert written(COMEDY) in learned
        assert written(THRILLER) not in learned
        assert (confidence(db, COMEDY), confidence(db, guess)) == (ENTAILED, 0)
        listed = facts(db.suggest(min=0, predicate=":genre"))
        assert listed
        assert not listed.keys() & {COMEDY, guess}
        judge(db, ACCEPTED, withdrawn, verb="DELETE")
    assert 0 < confidence(db, withdrawn) < ENTAILED
    judge(db, REJECTED, THRILLER, verb="DELETE")
    assert THRILLER in facts(db.audit(entity=":film1", max=1))


def test_the_next_model_learns_from_verdicts_which_facts_are_false(db):
    def of_the_model_alone(some):
        predictor = Predictors(db.folder).at(newest(db.folder), None)
        subjects, predicates, objects = ([NamedNode(str(term)) for term in terms] for terms in zip(*some, strict=True))
        ids = np.c_[predictor.entities(subjects), predictor.predicates(predicates), predictor.entities(objects)]
        return replace(predictor.search.links, verdicts=None).confidence(ids).mean()

    genres, citizens = ([*facts(db.suggest(predicate=name, min=0, top=10))] for name in (":genre", ":citizenOf"))
    before = of_the_model_alone(genres[1::2]), of_the_model_alone(citizens[1::2])
    judge(db, REJECTED, *genres[::2])
    judge(db, ACCEPTED, *citizens[::2])
    train(db.folder, newest(db.folder), TrainingOptions.read(db.folder), resume=True)
    assert of_the_model_alone(genres[1::2]) < 0.7 * before[0]
    assert of_the_model_alone(citizens[1::2]) > 0.7 * before[1]


def test_a_group_names_only_common_entities_so_that_like_rules_share_one():
    hub, graph = 0, Graph.of(np.array([(n, 0, 0) for n in range(1, 1000)]), 1000, 1)

    def group(*parts):
        return group_of([Reason(True, 0.9, (), parts)], graph, supports=True)

    assert group(Name("entity", 1), Name("entity", hub)) == ("X", Name("entity", hub))
    assert group(Name("word", 7), Name("entity", 1)) == group(Name("word", 8), Name("entity", 2))


def test_a_likely_gap_is_searched_on_though_its_first_candidates_are_poor(flawed_folder, monkeypatch):
    monkeypatch.setattr(survey, "PROMISING", 1)
    links = Predictors(flawed_folder).at(newest(flawed_folder), None).search.links
    questions = survey.open_questions(links)
    gaps = links.gaps(*np.ascontiguousarray(questions.T))
    likely, unlikely = (len(survey.likely_facts(links, questions[[row]])[0]) for row in (gaps.argmax(), gaps.argmin()))
    assert likely > survey.DEPTHS[0] >= unlikely


def test_a_list_that_is_paused_at_every_step_comes_out_the_same(flawed_folder, monkeypatch):
    monkeypatch.setattr("boxql.answer.lists.kinds.Wrong.at_once", 100)
    monkeypatch.setattr("boxql.answer.lists.shortlist.SCORED_AT_ONCE", 100)
    asked, heard = (Predictors(flawed_folder), newest(flawed_folder), Listing(AUDIT, 1, top=700)), []

    def pause(progress):
        if progress not in heard:
            heard.append(progress)
            raise NotReady(progress.stage, progress.done)

    lists, page = Lists(), None
    while not page:
        with suppress(NotReady):
            page = lists.page(*asked, pause)
    assert len({progress.stage for progress in heard}) == 3
    assert len(heard) > 20
    assert page == Lists().page(*asked, lambda _: None)
