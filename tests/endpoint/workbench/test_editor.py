from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.server import eventually


def test_a_query_is_completed_from_the_store_and_run_by_keyboard_alone(visit, films_server):
    bench = visit(films_server)
    page, keyboard = bench.page, bench.page.keyboard
    offered = page.get_by_role("option").first

    def complete(typed, name):
        keyboard.type(typed)
        expect(offered).to_contain_text(name)
        keyboard.press("Tab")
        expect(bench.editor).to_contain_text(name)

    expect(bench.answer).to_contain_text(":director")
    bench.editor.fill("")
    complete("sel", "SELECT")
    keyboard.type(" * {")
    complete(" ?city :locat", ":locatedIn")
    complete(" ital", ":Italy")
    complete(" ; rdfs", "rdfs:")
    complete("lab", "rdfs:label")
    keyboard.type(' "Rome"')
    expect(bench.editor).to_contain_text("PREFIX : <http://example.org/>")
    expect(bench.editor).to_contain_text('SELECT * { ?city :locatedIn :Italy ; rdfs:label "Rome"}')
    keyboard.press("Tab")
    expect(bench.button("Run")).to_be_focused()
    keyboard.press("Enter")
    expect(bench.answer.get_by_role("link")).to_have_text(["Rome"])

    bench.search("lond")
    page.get_by_role("link", name="London").wait_for()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(page.get_by_label("Stored facts that point here")).to_contain_text("Person 6")
    expect(page.get_by_label("Probably missing")).to_contain_text("no model")


def test_tab_gives_what_was_meant_and_enter_leaves_what_was_typed(visit, odd_server):
    bench = visit(odd_server)
    meant = {
        "?s ?p South Africa": "?s ?p w:ZA",
        "emile": "w:zola",
        "?s ?p O'Connor": "?s ?p w:sinead",
        "?s place of birth": "?s w:P19",
        "?s a langu": "?s a w:Language",
        "?s langu": "?s w:language",
        "?s ?p w:language": "?s ?p w:language",
        "?s a w:Language": "?s a w:Language",
        "?id ?i": "?id ?id",
    }
    for typed, completed in meant.items():
        bench.editor.fill("ASK { ")
        bench.page.keyboard.type(typed)
        bench.page.get_by_role("listbox").wait_for()
        bench.page.keyboard.press("Tab")
        bench.page.get_by_role("listbox").wait_for(state="hidden")
        expect(bench.editor.locator(".cm-line").last).to_have_text(f"ASK {{ {completed}")

    bench.editor.fill("SELECT ")
    bench.page.keyboard.type("?con")
    expect(bench.page.get_by_role("option")).to_have_text(["?confidence"])
    bench.page.keyboard.type("\nWHERE")
    expect(bench.editor.locator(".cm-line")).to_have_text(["SELECT ?con", "WHERE"])


def test_a_draft_outlasts_a_reload_a_visit_and_an_example(visit, odd_server):
    bench = visit(odd_server)
    page = bench.page
    bench.editor.press("Control+End")
    page.keyboard.type(" # mine")
    page.reload()
    expect(bench.editor).to_contain_text("# mine")
    bench.search("Africa")
    page.go_back()
    expect(bench.editor).to_contain_text("# mine")
    bench.button("The named graphs").click()
    expect(bench.editor).not_to_contain_text("# mine")
    page.reload()
    page.locator("#drafts button").first.click()
    expect(bench.editor).to_contain_text("# mine")


def test_a_long_query_shows_its_time_and_stop_ends_its_worker(visit, odd_server):
    bench = visit(odd_server)
    bench.editor.fill("SELECT (COUNT(*) AS ?n) { GRAPH ?g { ?a ?b ?c . ?d ?e ?f . ?h ?i ?j . ?k ?l ?m . ?o ?p ?q } }")
    bench.button("Run").click()
    expect(bench.answer.get_by_role("timer")).to_contain_text("s of at most 30")
    bench.button("Stop").click()
    expect(bench.answer).to_contain_text("add a LIMIT")
    eventually(lambda: "stopped by its user" in odd_server.log)


def test_every_kind_of_answer_is_shown_and_an_error_moves_the_cursor_to_its_place(visit, films_server):
    bench = visit(films_server)
    bench.run("ASK { :film1 :genre :Comedy }")
    expect(bench.answer).to_contain_text("false")
    bench.run("DESCRIBE :Rome")
    expect(bench.answer.locator("pre")).to_contain_text("locatedIn")
    bench.run("SELECT * { ?film :year ?date }")
    expect(bench.answer.get_by_role("columnheader")).to_have_text(["film", "date"])
    expect(bench.answer.get_by_role("link")).to_have_count(100)
    bench.button("Show more").click()
    expect(bench.answer.get_by_role("link")).to_have_count(120)

    bench.run("SELECT * {\n  ?s ?p ?o ?extra\n}")
    expect(bench.answer.get_by_role("alert")).to_contain_text("line 2, column 12")
    bench.refused(400)
    bench.page.keyboard.type("#")
    expect(bench.editor).to_contain_text("?o #?extra")


def test_an_update_in_a_link_runs_only_when_the_user_runs_it(visit, trained_server):
    fact = "GRAPH <urn:workbench> { <urn:a> <urn:b> <urn:c> }"
    bench = visit(trained_server, "/#" + urlencode({"query": f"INSERT DATA {{ {fact} }}"}))
    expect(bench.editor).to_contain_text(fact)
    assert not trained_server.ask(fact)
    bench.button("Run").click()
    expect(bench.answer).to_contain_text("done")
    assert trained_server.ask(fact)
    trained_server.update("DROP GRAPH <urn:workbench>")
