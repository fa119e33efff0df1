import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner

import boxql as api
from boxql.cli import main
from tests.graphs import PREFIXES
from tests.needs import ROOT

SCRIPT = "<script>alert(1)</script>"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory, trained_folder):
    """The JSON, the page, and the data folder's files before and after."""
    folder = shutil.copytree(trained_folder, tmp_path_factory.mktemp("evaluated") / "data")
    with api.open(folder) as db:
        db.update(f'{PREFIXES} INSERT DATA {{ :actor rdfs:label "{SCRIPT}" }}')
    before, page = contents(folder), folder.parent / "report.html"
    arguments = ["evaluate", "--data", str(folder), "--json", "--report", str(page)]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    return json.loads(result.stdout), page.read_text(), before, contents(folder)


def test_the_data_folder_and_its_model_stay_as_they_were(evaluated):
    *_, before, after = evaluated
    assert any(path.suffix == ".safetensors" for path in before)
    assert after == before


def test_python_gives_what_the_command_prints(evaluated):
    report, *_, files = evaluated
    (marker,) = (path for path in files if path.name == "format")
    with api.open(marker.parent) as db:
        found = db.evaluate(budget=0.5)
    assert json.loads(json.dumps(found)) == found
    assert found.keys() == report.keys()
    assert (found["hidden_links"], found["baseline_mrr"]) == (report["hidden_links"], report["baseline_mrr"])


def test_it_says_which_predicates_can_be_predicted(evaluated):
    report = evaluated[0]
    predicates = {row["name"]: row for row in report["predicates"]}
    assert report["mrr"] > report["baseline_mrr"] + 0.1
    assert list(report["shapes"]) == list(report["intersection"]) == ["1p", "2p", "3p", "2i", "3i", "pi", "ip"]
    assert predicates["rdf:type"]["objects"]["verdict"] == "well"
    assert predicates[":locatedIn"]["objects"]["verdict"] == "unknown"
    assert any(re.fullmatch(r"It predicts the objects of these well: .*rdf:type.*", line) for line in report["summary"])
    assert report["calibration"]["bands"]


def test_the_manual_names_every_key(evaluated):
    assert set(evaluated[0]) <= set(re.findall(r"`(.*?)`", (ROOT / "docs/evaluate.md").read_text()))


def test_the_page_has_three_plots_fetches_nothing_and_keeps_labels_as_text(evaluated):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(evaluated[1])
    assert [attributes["id"] for tag, attributes in tags if tag == "svg"] == ["predicates", "reliability", "boxes"]
    assert not [tag for tag, attributes in tags if tag == "script" or attributes.keys() & {"src", "href"}]
    assert f"“{SCRIPT}”" in texts


def test_it_ranks_as_the_endpoint_does_in_each_direction(trained_folder):
    from boxql.answer.predictor import Predictors
    from boxql.embed.ranks import fact_questions, ranks
    from boxql.store.snapshot import newest

    predictor = Predictors(trained_folder).at(newest(trained_folder), None)
    vocabulary, search = predictor.vocabulary, predictor.search
    ids = {
        term.value: number
        for number, term in [*enumerate(vocabulary.entities.terms), *enumerate(vocabulary.predicates.terms)]
    }
    person, knows = ids["http://example.org/person7"], ids["http://example.org/knows"]
    with api.open(trained_folder) as db:
        for relation, pattern in enumerate([":person7 :knows ?x", "?x :knows :person7"], 2 * knows):
            rows = db.query(f"{PREFIXES} SELECT * {{ APPROX TOP 100 MIN 0 {{ {pattern} }} FILTER(?confidence < 1) }}")
            edges = np.array([(person, relation, ids[str(row.x)]) for row in rows])[:5]
            # An answer that the graph lacks ties with itself, which counts half.
            found = ranks(search.scorer, fact_questions(edges), search.links.graph) - 0.5
            assert found.tolist() == [1, 2, 3, 4, 5]


def test_a_published_model_gets_tables_but_no_invented_confidences(boxql, films_folder):
    output = boxql("evaluate", "--data", films_folder, "--model", "gqe", "--budget", 0.2, "--report", "a.html").stdout
    assert re.search(r"^ :genre +\d+ +[01]\.\d{3} ", output, re.MULTILINE)
    assert "This model gives no confidences." in output
    assert "intersect" not in output


def test_the_box_papers_model_serves_and_takes_in_new_entities(boxql, films_copy):
    boxql("train", "--data", films_copy, "--model", "box-paper", "--readout", "sum", "--budget", 1)
    boxql("update", "--data", films_copy, f"{PREFIXES} INSERT DATA {{ :new :director :person1 }}")
    query = f"{PREFIXES} SELECT * {{ APPROX TOP 2 MIN 0 {{ :new :director/:bornIn/:locatedIn ?x }} }}"
    rows = boxql("query", "--data", films_copy, "--format", "csv", query).stdout.splitlines()[1:]
    assert len(rows) == 3

    from boxql.model.card import serving_model
    from boxql.model.files import Saved

    model = Saved.read(serving_model(films_copy).path).learned.boxes
    assert (model.readout, model.score) == ("sum", "volume")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "transe"], "--model must be box, box-paper, page-transe, page-se, gqe or mpqe, not 'transe'"),
        (["--model", "mpqe", "--readout", "mean"], "--readout must be sum, max, tm or mlp"),
        (["--model", "gqe", "--score", "volume"], "--model gqe has no --score"),
        (["--budget", "0"], "--budget must be a positive number"),
        (["--report", "nowhere/report.html"], "--report needs a file that can be written"),
        (["--report", "."], "--report needs a file that can be written"),
    ],
)
def test_a_bad_option_is_refused(boxql, films_folder, arguments, message):
    assert message in boxql("evaluate", "--data", films_folder, *arguments, code=1).stderr


@pytest.mark.parametrize("count", [0, 20])
def test_too_few_links_get_plain_words_and_no_figure(boxql, tmp_path, count):
    (tmp_path / "few.ttl").write_text(PREFIXES + "".join(f":s{n} :p :o{n} .\n" for n in range(count)))
    boxql("load", "few.ttl")
    result = boxql("evaluate", "--json", code=1)
    assert f"too little to learn from and to measure on: the graph has {count} links" in result.stderr
    assert not result.stdout
