"""Seeded properties over generated graphs and queries."""

import random
import shutil
from collections import Counter

import pytest

from tests.answer.blocks.asking import EX, PROLOGUE, Asker, guesses, rows_of
from tests.answer.blocks.generated import Queries, graph, hinted, unhinted
from tests.grammar.fuzzing import CASES

GRAPHS = 6


@pytest.fixture(scope="module")
def asker(tmp_path_factory, trained_folder):
    asker = Asker(shutil.copytree(trained_folder, tmp_path_factory.mktemp("generated") / "data"))
    names = [*(f":g{number}" for number in range(GRAPHS)), ":other"]
    asker.update(f"INSERT DATA {{ {' '.join(f'GRAPH {name} {{ {graph(random.Random(name))} }}' for name in names)} }}")
    return asker


def generated(count, *, everything):
    """Each generator, with the dataset for its queries. A few seeds in a row share a graph."""
    for seed in range(count):
        yield Queries(random.Random(seed), everything=everything), f"FROM :g{seed * GRAPHS // count} FROM NAMED :other"


def oxigraph(asker, text):
    return rows_of(asker.snapshot.store.query(PROLOGUE + text))


def bag(rows):
    """Without the confidences."""
    return Counter(frozenset(cell for cell in row.items() if not cell[0].startswith("k")) for row in rows)


def ranking(rows):
    return {frozenset(row.items() - {("confidence", row["confidence"])}): row["confidence"] for row in guesses(rows)}


def is_stored(row):
    return all(value == 1 for name, value in row.items() if name.startswith("k"))


def test_with_top_zero_any_query_gives_the_answer_of_oxigraph(asker):
    answered = 0
    for queries, dataset in generated(2 * CASES, everything=True):
        template = queries.select(dataset)
        expected = bag(oxigraph(asker, unhinted(template)))
        assert bag(asker.rows(query := hinted(template, "TOP 0 MIN 0"))) == expected, query
        answered += bool(expected)
    assert answered > CASES / 2


def test_with_joins_union_and_filter_the_rows_at_one_are_the_answer_of_oxigraph(asker):
    guessed = 0
    for queries, dataset in generated(CASES // 2, everything=False):
        template = queries.select(dataset)
        rows = asker.rows(query := hinted(template, f"TOP {queries.rng.choice([1, 3, 50])} MIN 0"))
        assert bag(filter(is_stored, rows)) == bag(oxigraph(asker, unhinted(template))), query
        guessed += not all(map(is_stored, rows))
    assert guessed > CASES / 10


def test_top_takes_the_best_of_the_rows_that_match_the_context(asker):
    cut = 0
    for queries, dataset in generated(CASES // 3, everything=True):
        before, after = (queries.element(1, "exact") for _ in range(2))
        block = f"{queries.triple('predicted')} {queries.element(1, 'predicted')}"
        around = queries.rng.choice(["{} {} {}", "{} {} {}", "{{ {} }} OPTIONAL {{ {} {} }}"])
        text = f"SELECT * {dataset} {{ {around.format(before, f'APPROX MIN 0 % {{ {block} }}', after)} }}"
        deep, top = (ranking(asker.rows(text.replace("%", option))) for option in ("", "TOP 2"))
        assert top == pytest.approx({row: deep.get(row) for row in top}, rel=1e-3), text
        worst = min(top.values(), default=0)
        assert all(row in top for row, confidence in deep.items() if confidence > 1.01 * worst), text
        assert len(top) >= min(2, len(deep)), text
        cut += len(top) < len(deep)
    assert cut > CASES / 30


def test_all_spellings_agree(asker):
    fallback, guessed = Asker(asker.engine.folder, fallback=True), 0
    for queries, dataset in generated(CASES // 6, everything=True):
        where, names = queries.group(1, "predicted"), queries.some()
        plain, head = f"SELECT {names} {dataset} {where}", f"SELECT {names} ?confidence {dataset}"
        expected = asker.rows(f"{head} {{ APPROX TOP 3 MIN 0 {where} }}")
        assert asker.rows(f"SELECT APPROX TOP 3 MIN 0 {names} {dataset} {where}") == expected, plain
        service = f"SERVICE <urn:boxql:approx> {{ [] <urn:boxql:top> 3 ; <urn:boxql:min> 0 . {where[1:]}"
        assert asker.rows(f"{head} {{ {service} }}") == expected, plain
        guessed += bool(guesses(expected))

        expected = asker.rows(f"{head} {{ APPROX {where} }}")
        assert asker.rows(plain, approx=True) == expected, plain
        assert fallback.rows(plain) == (oxigraph(asker, plain) or expected), plain
    assert guessed


@pytest.mark.parametrize(
    "decoy",
    [
        "FILTER('APPROX { ?a ?b ?c }' != '''\nSELECT APPROX TOP 1 \\''' ''')",
        'FILTER("\\" APPROX {" != "SERVICE <urn:boxql:approx> {}")',
        f"FILTER(<{EX}#APPROX> != <urn:boxql:approx>)",
        "# APPROX TOP 1 {\n",
        "FILTER(:APPROX != APPROX:APPROX && !BOUND(?APPROX))",
        "MINUS { _:APPROX APPROX: 'x'@APPROX }",
    ],
)
def test_the_word_in_a_string_iri_comment_or_name_is_no_hint(asker, decoy):
    for queries, dataset in generated(CASES // 15, everything=True):
        where = unhinted(queries.group(2, "outside"))
        text = f"PREFIX APPROX: <{EX}> SELECT * {dataset} {{ {where} {decoy} }}"
        answer = asker.answer(text)
        assert (answer.model, bag(rows_of(answer.results))) == (None, bag(oxigraph(asker, text))), text


def test_a_predicted_negation_keeps_the_rows_of_the_exact_one_and_only_lowers_them(asker):
    lowered = 0
    for queries, dataset in generated(CASES // 2, everything=True):
        kind, names = queries.rng.choice(["MINUS", "FILTER NOT EXISTS"]), queries.some()
        kept = f"{queries.triple('predicted')} {queries.element(1, 'predicted')}"
        body = f"{kept} {kind} {{ % {queries.group(1, 'predicted')} }}"
        text = f"SELECT {names} ?confidence {dataset} {{ APPROX TOP 0 MIN 0 {{ {body} }} }}"
        exact, predicted = (asker.rows(text.replace("%", hint)) for hint in ("", "APPROX"))
        assert bag(row | {"confidence": 1} for row in predicted) == bag(exact), text
        lowered += bool(guesses(predicted))
        assert all(0 < row["confidence"] <= 1 for row in asker.rows(text.replace("%", "APPROX").replace("P 0", "P 3")))
    assert lowered


def test_a_row_with_existential_variables_has_a_way_that_passes_the_exact_patterns(asker):
    guessed = 0
    for queries, dataset in generated(CASES // 4, everything=True):
        body = f":film1 :actor ?a . ?a :knows ?b . {queries.element(1, 'exact')} {queries.element(1, 'exact')}"
        text = f"SELECT DISTINCT % {dataset} {{ APPROX MIN 0 {{ {body} }} }}"
        ways, rows = (asker.rows(text.replace("%", names)) for names in ("*", "?b ?confidence"))
        assert {row["b"] for row in rows} <= {way["b"] for way in ways}, text
        assert len({row["b"] for row in rows}) == len(rows), text
        guessed += bool(guesses(rows))
    assert guessed > CASES / 10
