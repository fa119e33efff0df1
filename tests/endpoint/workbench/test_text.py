import pytest
from playwright.sync_api import expect

from tests.endpoint.workbench.conftest import MARKUP, opened_in_spreadsheet


def test_data_stays_text_and_only_web_addresses_are_links(visit, odd_server):
    bench = visit(odd_server)
    page = bench.page
    bench.run("SELECT ?s ?o { GRAPH ?g { ?s :knows ?o } } ORDER BY ?s ?o")
    expect(bench.answer.get_by_role("link")).to_have_text([MARKUP] * 3)
    bench.button("javascript:alert(3)").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("javascript:alert(3)")
    page.locator("#other-page").get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator("#other-page .literal")).to_have_text(MARKUP)
    outward = page.locator("a:not([href^='#'])").all()
    assert [link.get_attribute("href") for link in outward] == ["http://example.org/?a=1&b='a"]
    assert page.locator("body :is(script, img[src=x])").count() == 0


def test_entities_are_found_by_any_name_in_any_graph_and_told_apart(visit, odd_server):
    bench = visit(odd_server)
    page = bench.page
    for words in ("mzansi", "w:ZA", "<http://example.org/world/ZA>", "http://example.org/world/ZA"):
        expect(bench.search(words).get_by_role("link")).to_have_text(["South Africa"])
    found = bench.search("mint")
    expect(page.get_by_role("status")).to_have_text("130 found")
    bench.button("Show more").click()
    expect(found).to_have_count(130)
    assert len(set(found.all_inner_texts())) == 130

    bench.search("emile").get_by_role("link").click()
    page.get_by_role("link", name="Office _:").click()
    expect(page.get_by_label("Stored facts", exact=True)).to_contain_text("1891")
    expect(page.get_by_label("Stored facts that point here")).to_contain_text("Émile Zola")

    page.get_by_role("link", name="Query").click()
    bench.run("SELECT ?place { ?person w:P19 ?place } ORDER BY ?place")
    bench.button("Read all graphs").click()
    expect(bench.answer.get_by_role("cell")).to_have_text(["Parisparis", "Paristexas"])


@pytest.mark.parametrize(("locale", "separator", "language"), [("en-US", ",", 1033), ("de-DE", ";", 1031)])
def test_a_spreadsheet_opens_the_download_with_its_text_and_no_formula(
    visit, odd_server, tmp_path, locale, separator, language
):
    bench = visit(odd_server, locale=locale)
    cells = r""""=1+1" "+1" " -x" "@A1" "a;=1+1" "a; - b,=1+1" "né, \"so\"" -5.5 "=2"^^xsd:integer w:ZA"""
    bench.run(f"SELECT ?first ?cell {{ BIND('x' AS ?first) VALUES ?cell {{ {cells} }} }}")
    with bench.page.expect_download() as download:
        bench.button("CSV").click()
    rows = opened_in_spreadsheet(download.value, tmp_path, separator, language)
    assert not any(name.endswith("formula") for row in rows for cell in row for name in cell.attrib)
    shown = ["".join(text.strip("\n") for text in row[1].find("{*}p").itertext()) for row in rows]
    texts = ["cell", "'=1+1", "'+1", "' -x", "'@A1", "a;=1+1", "a; - b,=1+1", 'né, "so"']
    assert shown[:8] + shown[9:] == [*texts, "'=2", "http://example.org/world/ZA"]
    assert {"float", "-5.5"} <= set(rows[8][1].attrib.values())


def test_the_page_may_run_only_its_own_scripts(films_server):
    policy = films_server.request("GET", "/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'", "frame-ancestors 'none'"} <= set(policy)
