"""Rules 1 to 6 of the hint: rows, the model, context, what is predicted, what stays exact, and order."""

from collections import Counter

import pytest

from boxql import limits
from boxql.answer.predictor import Predictor
from boxql.errors import LimitExceeded
from tests.answer.blocks.asking import column, guesses, rows_of

COMEDY = "APPROX TOP 1 { :film10 :genre ?genre }"


class TestRows:
    BLOCK = "APPROX TOP 3 MIN 0 { ?film :director :person1 ; :actor ?actor }"

    def test_an_unused_variable_is_existential(self, films):
        rows = films.rows(f"SELECT ?actor ?confidence {{ {self.BLOCK} }}")
        stored = films.rows("SELECT ?actor { ?film :director :person1 ; :actor ?actor }")
        assert Counter(row["actor"] for row in rows if row["confidence"] == 1) == Counter(column(stored, "actor"))
        assert len(set(column(guesses(rows), "actor")) - set(column(stored, "actor"))) == 3

    def test_under_a_star_or_an_aggregate_every_variable_counts(self, films):
        rows = films.rows(f"SELECT * {{ {self.BLOCK} }}")
        assert [row.keys() for row in guesses(rows)] == [{"film", "actor", "confidence"}] * 3
        counted = films.rows(f"SELECT ?actor (COUNT(*) AS ?n) {{ {self.BLOCK} }} GROUP BY ?actor")
        assert {row["actor"]: row["n"] for row in counted} == Counter(column(rows, "actor"))

    def test_a_binding_that_is_stored_by_way_of_a_literal_is_not_guessed(self, writable):
        writable.update("INSERT DATA { :film10 :genre 'slapstick' }")
        rows = writable.rows("SELECT * { APPROX MIN 0 { ?film :director :person1 ; :genre [] } }")
        assert [row["confidence"] for row in rows if row["film"] == ":film10"] == [1]

    def test_a_binding_that_is_stored_by_a_predicate_newer_than_the_model_is_not_guessed(self, writable):
        writable.update("INSERT DATA { :film10 :mood :Comedy }")
        rows = writable.rows("SELECT ?x ?confidence { APPROX TOP 20 MIN 0 { :film10 ?p ?x } }")
        assert [row["confidence"] for row in rows if row["x"] == ":Comedy"] == [1]

    def test_a_binding_that_two_branches_give_comes_once(self, films):
        union = "{ ?film :genre :Comedy } UNION { ?film :director :person1 } UNION { ?film :year 1975 }"
        rows = films.rows(f"SELECT * {{ APPROX TOP 40 MIN 0 {{ {union} }} }}")
        stored = {row["film"] for row in rows if row["confidence"] == 1}
        assert {":film10", ":film30"} <= stored
        assert len(set(column(guesses(rows), "film")) - stored) == 40

    def test_pages_are_slices_of_the_same_rows(self, films):
        query = f"SELECT * {{ {self.BLOCK} }}"
        pages = [row for start in range(0, 25, 5) for row in films.rows(f"{query} LIMIT 5 OFFSET {start}")]
        assert pages == films.rows(query)


class TestModel:
    def test_min_zero_scores_every_entity_whatever_its_box(self, films):
        entities = films.rows("SELECT DISTINCT ?x { { ?x ?p ?o } UNION { ?o ?p ?x } FILTER(isIRI(?x) && isIRI(?o)) }")
        scored = films.rows("SELECT * { APPROX MIN 0 { :film10 :genre ?x } }")
        assert {":film10", *column(scored, "x")} == set(column(entities, "x"))

    def test_a_fact_with_both_ends_bound_is_scored_however_odd(self, films):
        (likely,), (odd,) = (
            films.rows(f"SELECT * {{ APPROX MIN 0 {{ :film10 :genre {genre} }} }}") for genre in (":Comedy", ":Paris")
        )
        assert 1 > likely["confidence"] > 100 * odd["confidence"] > 0
        assert films.rows("SELECT * { APPROX MIN 0 { :film11 :genre :Comedy } }") == [{"confidence": 1}]


class TestContext:
    BLOCK = "APPROX TOP 1 { ?film :genre ?genre }"

    @pytest.mark.parametrize(
        "where",
        [
            "?film rdfs:label 'Film 10' . {}",
            "{} ?film rdfs:label 'Film 10'",
            "VALUES ?film {{ :film10 }} {}",
            "BIND(:film10 AS ?film) {}",
            "{{ SELECT ?film {{ ?film :year 1965 }} ORDER BY ?film LIMIT 1 }} {}",
            "?film :director :person1 {} FILTER NOT EXISTS {{ ?film :genre [] }}",
            "?film :director :person1 {} MINUS {{ ?film :genre [] }}",
            "?film rdfs:label 'Film 10' OPTIONAL {{ {} }}",
            "?film rdfs:label 'Film 10' OPTIONAL {}",
        ],
    )
    def test_it_supplies_anchors(self, films, where):
        rows = films.rows(f"SELECT ?genre ?confidence {{ {where.format(self.BLOCK)} }}")
        assert rows == films.rows(f"SELECT ?genre ?confidence {{ {COMEDY} }}")

    @pytest.mark.parametrize(
        "test",
        [
            "?x = :Paris",
            "(:Paris = $x)",
            "sameTerm(?x, :Paris)",
            "?x IN (:Paris, :nobody)",
            "?x = :nobody || isIRI(?p) && ?x = :Paris",
        ],
    )
    @pytest.mark.parametrize("where", ["{{ ?x ?p ?o }} FILTER({})", "{{ ?x ?p ?o FILTER({}) }}"])
    def test_a_filter_that_names_entities_supplies_them_as_anchors(self, films, where, test):
        rows = films.rows(f"SELECT ?p ?o ?confidence {{ APPROX TOP 2 MIN 0 {where.format(test)} }}")
        assert rows == films.rows("SELECT APPROX TOP 2 MIN 0 ?p ?o { :Paris ?p ?o }")

    @pytest.mark.parametrize("test", ["?x = :Paris || ?x != :Paris", "!(?x = :Paris)", "(?x = :Paris) = false"])
    def test_a_filter_that_lets_other_entities_pass_supplies_none(self, films, test):
        rows = films.rows(f"SELECT * {{ APPROX TOP 2 {{ ?x :genre :Drama }} FILTER({test}) }}")
        assert rows == films.rows("SELECT * { APPROX TOP 2 { ?x :genre :Drama } }")

    @pytest.mark.parametrize("where", ["{} APPROX TOP 2 PER ?film MIN 0 {{ {} }}", "APPROX TOP 6 MIN 0 {{ {} {} }}"])
    def test_a_random_sample_is_drawn_once(self, films, where):
        sample = "{ SELECT ?film { ?film :year [] } ORDER BY RAND() LIMIT 3 }"
        answer = films.answer(f"SELECT * {{ {where.format(sample, '?film :actor ?actor')} }}")
        rows = rows_of(answer.results)
        assert (len(set(column(rows, "film"))), len(guesses(rows)), answer.cacheable) == (3, 6, False)

    def test_now_is_one_moment_and_its_answer_is_not_cached(self, films):
        answer = films.answer("SELECT APPROX TOP 2 ?now { ?film :genre :Drama BIND(NOW() AS ?now) }")
        assert (len(set(column(rows_of(answer.results), "now"))), answer.cacheable) == (1, False)

    def test_values_after_the_query_supply_anchors(self, films):
        assert column(films.rows(f"SELECT * {{ {self.BLOCK} }} VALUES ?film {{ :film20 }}"), "genre") == [":Western"]

    def test_it_supplies_predicates(self, films):
        rows = films.rows("SELECT * { :film11 ?p :Comedy APPROX TOP 1 { :film20 ?p ?genre } }")
        assert [(row["p"], row["genre"]) for row in rows] == [(":genre", ":Western")]

    def test_it_does_not_cross_a_subquery(self, films):
        inner = "SELECT * { APPROX TOP 1 { ?film :genre :Drama } }"
        (best,) = column(guesses(films.rows(inner)), "film")
        assert guesses(films.rows(f"SELECT * {{ ?film :year [] FILTER(?film != {best}) {{ {inner} }} }}")) == []

    @pytest.mark.parametrize(
        "where",
        [
            "{} ?film :year ?year FILTER(?year > 2016)",
            "{} ?film :year ?year FILTER(?year > 2016 && ?year < YEAR(NOW()))",
            "{} FILTER(?confidence < 0.001)",
            "{} BIND(?confidence * 1000 AS ?permille) FILTER(?permille < 1)",
            "{} FILTER(STRENDS(STR(?film), '7'))",
            "{} OPTIONAL {{ ?film :year ?year }} FILTER(!BOUND(?year))",
            "{} ?film :director ?director . ?director :bornIn :Rome",
            "{} {{ ?film a :City }} UNION {{ ?film a :Country }}",
        ],
    )
    def test_top_counts_only_rows_that_match_it(self, films, where):
        def ranking(options):
            block = f"APPROX {options} MIN 0 {{ ?film :genre :Drama }}"
            return guesses(films.rows(f"SELECT ?film ?confidence {{ {where.format(block)} }}"))

        deep = ranking("")
        assert len(deep) > 3
        assert ranking("TOP 3") == deep[:3]

    def test_in_optional_a_pattern_counts_that_only_shares_a_name_with_the_left_side(self, films):
        right = "APPROX TOP 1 { ?film :genre :Drama } MINUS { ?film :year ?year FILTER(?year != 1990) }"
        rows = films.rows(f"SELECT * {{ :film0 :year ?year OPTIONAL {{ {right} }} }}")
        assert column(guesses(rows), "film") == [":film60"]

    def test_a_later_block_starts_from_the_rows_of_an_earlier_one(self, films):
        first = "APPROX TOP 1 CONFIDENCE ?c { :film10 :genre ?genre }"
        second = "APPROX TOP 3 CONFIDENCE ?d { ?film :genre ?genre }"
        rows = guesses(films.rows(f"SELECT * {{ {first} {second} }}"), "d")
        assert {(row["film"], row["genre"]) for row in rows} == {(f":film{n}", ":Comedy") for n in (10, 30, 80)}

    def test_all_anchors_go_to_the_model_in_one_question(self, films, monkeypatch):
        asked, predict = [], Predictor.predict
        monkeypatch.setattr(Predictor, "predict", lambda *given: asked.append(given[1]) or predict(*given))
        films.rows("SELECT * { ?film :year [] APPROX TOP 3 PER ?film MIN 0 { ?film :actor ?actor } }")
        assert [(len(question.seeds), question.top) for question in asked] == [(120, 3)]

    def test_too_many_anchors_are_refused(self, films, monkeypatch):
        monkeypatch.setattr(limits, "ANCHORS", 100)
        with pytest.raises(LimitExceeded, match=r"\?film .* limit of 100 anchors"):
            films.rows("SELECT * { ?film :year [] APPROX TOP 1 PER ?film { ?film :genre ?genre } }")

    def test_blank_nodes_are_anchors_and_answers(self, writable):
        writable.update("INSERT DATA { [] :bornIn :Paris ; :knows :person2 ; :age 99 }")
        (row,) = writable.rows("SELECT ?country { ?who :age 99 APPROX TOP 1 MIN 0 { ?who :citizenOf ?country } }")
        assert row == {"country": ":France"}
        assert 99 in column(
            writable.rows("SELECT * { APPROX TOP 9 MIN 0 { ?who :citizenOf :France } ?who :age ?n }"), "n"
        )


class TestWhatIsPredicted:
    @pytest.mark.parametrize(
        ("pattern", "same"),
        [
            (":Drama ^:genre ?x", "?x :genre :Drama"),
            ("?x :director/:citizenOf :UK", "?x :director ?d . ?d :citizenOf :UK"),
            ("?x :director [ :citizenOf :UK ]", "?x :director ?d . ?d :citizenOf :UK"),
            ("?x :director _:d . _:d :citizenOf :UK", "?x :director ?d . ?d :citizenOf :UK"),
            (":UK ^(:director/:citizenOf) ?x", "?x :director ?d . ?d :citizenOf :UK"),
            (":person0 :citizenOf|:bornIn ?x", "{ :person0 :citizenOf ?x } UNION { :person0 :bornIn ?x }"),
            ("?x a :Film", "?x rdf:type :Film"),
        ],
    )
    def test_paths_and_blank_nodes_mean_their_triples(self, films, pattern, same):
        one, other = (films.rows(f"SELECT APPROX TOP 4 MIN 0 ?x {{ {text} }}") for text in (pattern, same))
        assert column(one, "x") == column(other, "x")
        assert column(one, "confidence") == pytest.approx(column(other, "confidence"), rel=1e-3)
        assert len(guesses(one)) == 4

    def test_a_fact_is_predicted_in_its_own_direction(self, films):
        assert column(films.rows("SELECT APPROX TOP 1 ?x { :person0 :citizenOf ?x }"), "x") == [":UK"]
        assert films.rows("SELECT APPROX MIN 0.1 ?x { ?x :citizenOf :person0 }") == []
        for pattern, fact in [
            (":person0 :knows ?x", "“Person 0” :knows “{}”"),
            ("?x :knows :person0", "“{}” :knows “Person 0”"),
        ]:
            (row,) = guesses(
                films.rows(f"SELECT * {{ APPROX TOP 1 MIN 0 EVIDENCE ?why {{ {pattern} }} ?x rdfs:label ?name }}")
            )
            assert row["why"].startswith(f"Assumed: {fact.format(row['name'])}")

    def test_a_variable_may_be_a_predicate_in_one_branch_and_an_entity_in_another(self, films):
        union = "{ :film10 ?x :Comedy } UNION { :person0 :citizenOf ?x }"
        assert set(column(films.rows(f"SELECT APPROX TOP 2 * {{ {union} }}"), "x")) == {":genre", ":UK"}

    def test_a_cycle_is_closed_by_a_scored_fact(self, films):
        cycle = ":person0 :bornIn ?city . ?city :locatedIn ?country . ?who :citizenOf ?country ; :bornIn ?city"
        rows = guesses(films.rows(f"SELECT * {{ APPROX TOP 5 MIN 0 {{ {cycle} }} }}"))
        assert {(row["who"], row["country"]) for row in rows} == {(f":person{n}", ":UK") for n in range(0, 90, 18)}

    def test_with_no_anchor_the_search_starts_from_the_domain(self, films):
        rows = guesses(films.rows("SELECT * { APPROX TOP 10 { ?who :citizenOf ?country } }"))
        assert set(column(rows, "who")) == {f":person{n}" for n in range(0, 90, 9)}

    @pytest.mark.parametrize(
        ("pattern", "limit"),
        [
            (" ".join(f":film1 :actor ?a{n} ." for n in range(limits.BLOCK_PATTERNS + 1)), limits.BLOCK_PATTERNS),
            (":film1 :actor|:director ?a . " * 7, limits.BLOCK_BRANCHES),
        ],
        ids=["patterns", "branches"],
    )
    def test_a_block_past_a_size_limit_is_refused(self, films, pattern, limit):
        with pytest.raises(LimitExceeded, match=f"block at line 2, column 12 .* limit of {limit}"):
            films.rows(f"SELECT * {{ APPROX {{ {pattern} }} }}")


class TestWhatStaysExact:
    @pytest.mark.parametrize(
        ("pattern", "reason"),
        [
            ("?x :year 1960", "literals are not predicted"),
            (":person1 :age ?x", "literals are not predicted"),
            (":nobody :genre ?x", "the model does not know :nobody"),
            (":film1 :nothing ?x", "no link between entities by :nothing"),
            (":person1 :knows+ ?x", "paths with *, + or ?"),
            (":Director rdfs:subClassOf* ?x", "paths with *, + or ?"),
            (":film1 !:actor ?x", "negated paths"),
            ("?x :actor (1 2)", "lists"),
            (":film1 ?x ?x", "is a predicate of the block"),
            ("?x ?p ?o", "three variables are all free"),
        ],
    )
    def test_such_a_pattern_gives_its_stored_rows_and_a_notice(self, films, pattern, reason):
        query = f"SELECT APPROX MIN 0 ?x {{ {pattern} }}"
        expected = films.rows(f"SELECT ?x (1e0 AS ?confidence) {{ {pattern} }}")
        assert Counter(map(str, films.rows(query))) == Counter(map(str, expected))
        assert films.notices(query).startswith(f"{pattern} stays exact: ")
        assert reason in films.notices(query)

    def test_a_block_that_is_all_predicted_has_no_notice(self, films):
        assert films.notices(f"SELECT * {{ {COMEDY} }}") == ""

    def test_what_is_said_about_a_predicate_selects_it(self, writable):
        writable.update("INSERT DATA { :genre a :Topic }")
        query = "SELECT APPROX TOP 1 MIN 0 * { :film10 ?p ?o . ?p a ?kind }"
        assert [(row["p"], row["o"], row["kind"]) for row in writable.rows(query)] == [(":genre", ":Comedy", ":Topic")]
        assert writable.notices(query).startswith("?p a ?kind stays exact")

    @pytest.mark.parametrize("where", ["{} APPROX TOP 1 {{ {} }}", "APPROX TOP 1 {{ {} {} }}"])
    @pytest.mark.parametrize(
        ("anchors", "genres"), [("VALUES ?film { :film10 :nobody 7 }", [":Comedy"]), ("BIND(:nobody AS ?film)", [])]
    )
    def test_an_anchor_that_the_model_does_not_know_is_named(self, films, where, anchors, genres):
        query = f"SELECT * {{ {where.format(anchors, '?film :genre ?genre')} }}"
        assert column(films.rows(query), "genre") == genres
        assert "<http://example.org/nobody>" in films.notices(query)

    def test_a_scan_of_the_store_is_not_sorted_before_its_first_page(self, films):
        assert films.rows("SELECT APPROX * { ?s ?p ?o } LIMIT 2") == [
            {**row, "confidence": 1} for row in films.rows("SELECT * { ?s ?p ?o } LIMIT 2")
        ]

    @pytest.mark.parametrize(
        ("rest", "expected"),
        [
            ("?film :year 1990", {"film": ":film60"}),
            ("FILTER(?film = :film110)", {"film": ":film110"}),
            ("MINUS { ?film :year ?year FILTER(?year != 1980) } ?film a :Film", {"film": ":film40"}),
            ("?film :year 1990 OPTIONAL { ?film rdfs:label ?x }", {"film": ":film60", "x": "Film 60"}),
            ("?film :year 1990 OPTIONAL { ?film :genre ?x }", {"film": ":film60"}),
            ("?film :year 1990 BIND(IF(?confidence < 1, 'guess', 'fact') AS ?x)", {"film": ":film60", "x": "guess"}),
            (
                "?film :year 1990 OPTIONAL { ?film rdfs:label ?x FILTER(?confidence < 1) }",
                {"film": ":film60", "x": "Film 60"},
            ),
            ("FILTER(STRSTARTS(?why, 'Assumed: “Film 110'))", {"film": ":film110"}),
        ],
    )
    def test_it_applies_to_the_rows_before_the_cut(self, films, rest, expected):
        query = f"SELECT ?film ?x ?confidence {{ APPROX TOP 1 EVIDENCE ?why {{ ?film :genre :Drama . {rest} }} }}"
        (row,) = guesses(films.rows(query))
        del row["confidence"]
        assert row == expected

    def test_the_confidence_is_in_scope_for_stored_rows_too(self, films):
        query = "SELECT * {{ APPROX TOP 2 {{ ?film :genre :Drama FILTER(?confidence {} 1) }} }}"
        assert column(films.rows(query.format("=")), "confidence") == [1] * 27
        assert len(guesses(rows := films.rows(query.format("<")))) == len(rows) == 2

    def test_patterns_in_optional_and_minus_are_named(self, films):
        rest = "OPTIONAL { ?film :actor ?actor } MINUS { ?film :director :person2 }"
        assert films.notices(f"SELECT APPROX ?film {{ ?film :genre :Drama {rest} }}").splitlines() == [
            "?film :actor ?actor stays exact: it stands in OPTIONAL",
            "?film :director :person2 stays exact: it stands in MINUS",
        ]


class TestOrder:
    QUERY = "SELECT ?year ?film ?confidence { APPROX TOP 30 MIN 0 { ?film :genre :Drama } ?film :year ?year }"

    def test_rows_go_by_falling_confidence_then_by_their_columns(self, films):
        rows = films.rows(self.QUERY)
        assert rows == sorted(rows, key=lambda row: (-row["confidence"], row["year"], row["film"]))

    def test_the_own_order_comes_first(self, films):
        rows = films.rows(self.QUERY + " ORDER BY DESC(?year)")
        assert rows == sorted(rows, key=lambda row: (-row["year"], -row["confidence"], row["film"]))

    def test_a_confidence_that_is_not_selected_still_orders(self, films):
        hidden = self.QUERY.replace("?year ?film ?confidence", "DISTINCT ?year ?film")
        assert column(films.rows(hidden), "film") == column(films.rows(self.QUERY), "film")
