import csv

from playwright.sync_api import expect

LABEL = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
ODD = f"""
@prefix : <http://example.org/?a=1&b='> .
:a <http://www.w3.org/2000/01/rdf-schema#label> "{LABEL}" ; :knows <javascript:alert(3)>, <urn:x:b> .
<urn:x:b> :knows :a .
"""


def test_data_stays_text_and_only_web_addresses_are_links(visit, serve, tmp_path):
    (tmp_path / "odd.ttl").write_text(ODD)
    bench = visit(serve(tmp_path / "data", tmp_path / "odd.ttl", "--no-train", "--fallback", "--readers", "1"))
    page = bench.page
    bench.run("SELECT ?s ?o { ?s :knows ?o } ORDER BY ?s ?o")
    expect(bench.answer.get_by_role("link")).to_have_text([LABEL] * 3)
    bench.button("javascript:alert(3)").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("javascript:alert(3)")
    page.locator("#other-page").get_by_role("link", name=LABEL).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(LABEL)
    expect(page.locator("#other-page .literal")).to_have_text(LABEL)
    outward = page.locator("a:not([href^='#'])").all()
    assert [link.get_attribute("href") for link in outward] == ["http://example.org/?a=1&b='a"]
    assert page.locator("body :is(script, img[src=x])").count() == 0


def test_the_download_for_spreadsheets_holds_no_formula(visit, films_server):
    bench = visit(films_server)
    cells = r'"=1+1" "+1" " -x" "@A1" "\t=1" "a;=1" "né, \"so\"\nb" -5 "=2"^^xsd:integer :Rome'
    bench.run(f"SELECT * {{ VALUES ?cell {{ {cells} }} }}")
    with bench.page.expect_download() as download:
        bench.button("CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        found = [row["cell"] for row in csv.DictReader(file)]
    guarded = ["'=1+1", "'+1", "' -x", "'@A1", "'\t=1", "a;'=1"]
    assert found == [*guarded, 'né, "so"\nb', "-5", "'=2", "http://example.org/Rome"]


def test_the_page_may_run_only_its_own_scripts(films_server):
    policy = films_server.request("GET", "/").headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'", "frame-ancestors 'none'"} <= set(policy)
