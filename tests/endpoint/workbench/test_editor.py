from urllib.parse import urlencode

from playwright.sync_api import expect


def test_a_query_is_completed_from_the_store_and_run_by_keyboard_alone(visit, films_server):
    bench = visit(films_server)
    page, keyboard = bench.page, bench.page.keyboard
    offered = page.get_by_role("option", selected=True)

    def complete(typed, name):
        keyboard.type(typed)
        expect(offered).to_contain_text(name)
        page.wait_for_timeout(100)  # The editor ignores keys for a moment after its list opens.
        keyboard.press("Tab")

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

    page.get_by_role("searchbox").fill("lond")
    keyboard.press("Enter")
    page.get_by_role("link", name="London").wait_for()
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(page.get_by_label("Stored facts that point here")).to_contain_text("Person 6")
    expect(page.get_by_label("Probably missing")).to_contain_text("no model")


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
