import re
import shutil

from playwright.sync_api import expect

import boxql
from boxql.store.folder import training_lock


def test_a_newcomer_runs_the_examples_reads_evidence_and_visits_an_entity(visit, trained_server):
    bench = visit(trained_server)
    page, examples = bench.page, bench.page.locator("#examples button")
    expect(bench.editor).to_contain_text("APPROX")
    expect(page.locator("#status")).to_contain_text(re.compile(r"Ready.*\d+% of the answers"))
    expect(examples).to_have_count(5)
    for example in examples.all():
        example.click()
        expect(bench.answer.locator("tbody tr").first).to_be_visible()

    bench.button("A review queue").click()
    expect(bench.button("Evidence").first).to_have_attribute("aria-expanded", "true")
    row = bench.answer.locator(".predicted").nth(1)
    subject, answer = row.get_by_role("link").all_inner_texts()
    expect(row.get_by_role("meter")).to_be_visible()
    row.get_by_role("button", name="Evidence").click()
    expect(row.locator("+ tr")).to_contain_text(re.compile(f"Assumed.*{subject}.*{answer}"))

    bench.run("SELECT ?film { ?film rdfs:label 'Film 10' }")
    bench.answer.get_by_role("link", name="Film 10").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Film 10")
    missing, stored = page.get_by_label("Probably missing"), page.get_by_label("Stored facts", exact=True)
    guess = missing.locator(".predicted", has_text=":genre").first
    expect(guess).to_contain_text("Comedy")
    for verdict, graph in (("Reject", "rejected"), ("Accept", "accepted")):
        guess.get_by_role("button", name=verdict).click()
        expect(guess.get_by_role("button", pressed=True)).to_have_text(verdict)
        assert trained_server.query("SELECT * { GRAPH ?g { :film10 :genre :Comedy } }").rows == [
            {"g": f"urn:boxql:{graph}"}
        ]
    guess.get_by_role("button", name="Accept").click()
    expect(guess.get_by_role("button", pressed=True)).to_have_count(0)
    expect(stored.get_by_role("row").filter(has_text=":director")).to_contain_text("Person 1")
    expect(stored).not_to_contain_text(":genre")
    page.go_back()
    expect(bench.answer.get_by_role("link", name="Film 10")).to_be_visible()


def test_a_guess_never_looks_like_a_stored_row(visit, trained_server):
    bench = visit(trained_server)
    for hinted in (
        "APPROX TOP 2 MIN 0 CONFIDENCE ?p { :film1 :genre ?genre }",
        "SERVICE <urn:boxql:approx> { [] b:top 2 ; b:min 0 ; b:confidence ?p . :film1 :genre ?genre }",
    ):
        bench.run(f"PREFIX b: <urn:boxql:> SELECT * {{ {hinted} BIND(0.5 AS ?confidence) }} # CONFIDENCE ?confidence")
        expect(bench.answer.get_by_role("status")).to_contain_text("1 stored, 2 predicted")
        expect(bench.answer.locator("tbody tr:not(.predicted, .reasons)")).to_contain_text("Thriller")
    bench.button("Predicted").click()
    expect(bench.answer.locator("tbody tr:not(.reasons)")).to_have_class(["predicted", "predicted"])

    block = "APPROX TOP 2 MIN 0 { :film1 :genre ?genre }"
    for marked in (
        f"SELECT ?genre (?confidence AS ?c) {{ {block} }}",
        f"SELECT ?genre {{ {block} }}",
        f"SELECT ?genre ?other {{ {block} APPROX TOP 0 CONFIDENCE ?other {{ :film1 :director ?who }} }}",
    ):
        bench.run(marked)
        expect(bench.answer.get_by_role("status")).to_contain_text("1 stored, 2 predicted")
        expect(bench.answer.locator(".predicted").get_by_role("meter")).to_have_count(2)
        expect(bench.answer.locator(".predicted .stored")).to_have_count(0)
        expect(bench.answer.locator(".predicted").get_by_role("button", name="Accept")).to_have_count(2)

    bench.run(f"SELECT DISTINCT ?genre {{ {block} }}")
    expect(bench.answer).to_contain_text("may rest on predictions")
    bench.run("SELECT * { BIND(0.5e0 AS ?confidence) }")
    expect(bench.answer.get_by_role("status")).to_contain_text("1 row")

    bench.run("SELECT ?genre { :film10 :genre ?genre }")
    bench.button("Predict the answers").click()
    expect(bench.answer.locator(".predicted").first).to_contain_text("Comedy")


def test_the_plan_draws_the_dag_and_all_fits_a_narrow_screen(visit, trained_server):
    bench = visit(trained_server)
    bench.page.set_viewport_size({"width": 360, "height": 700})
    bench.run("SELECT APPROX EVIDENCE ?why ?film { ?film :director [ :bornIn :Paris ] ; :genre :Drama ; :year 1967 }")
    assert bench.overflow() == 0
    bench.button("Plan").click()
    expect(bench.answer.locator("svg .anchor")).to_have_count(2)
    expect(bench.answer.locator("svg .middle")).to_have_count(1)
    expect(bench.answer.locator("svg .target")).to_contain_text("?film")
    expect(bench.answer.get_by_role("img")).to_have_accessible_name(re.compile(r"\?film :genre Drama"))
    expect(bench.answer).to_contain_text(re.compile("1967.* stays exact"))
    assert bench.overflow() == 0


def test_a_query_waits_for_the_model_that_is_training(visit, serve, films_copy, trained_folder, tmp_path):
    with training_lock(films_copy):
        bench = visit(serve(films_copy, "--no-train", "--readers", "1"))
        expect(bench.page.locator("#status")).to_contain_text("Training")
        bench.run("SELECT APPROX ?genre { :film10 :genre ?genre }")
        expect(bench.answer).to_contain_text("will run as soon as it is ready")
        bench.refused(503)
    with bench.page.expect_request(lambda request: ":film10" in (request.post_data or "")):
        shutil.copytree(trained_folder / "models", tmp_path / "models").rename(films_copy / "models")
    expect(bench.page.locator("#status")).to_contain_text("Ready")


def test_a_query_that_waits_hears_when_training_fails(visit, serve, tmp_path):
    with boxql.open(tmp_path) as db:
        db.update("INSERT DATA { <urn:a> <urn:b> <urn:c> }")
    with training_lock(tmp_path):
        bench = visit(serve(tmp_path, "--readers", "1"))
        bench.run("SELECT APPROX ?o { <urn:a> <urn:b> ?o }")
        expect(bench.answer).to_contain_text("still training")
        bench.refused(503)
    expect(bench.answer.get_by_role("alert")).to_contain_text("There is no model.")
    expect(bench.page.locator("#status")).to_contain_text("Training failed")
