import re
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import program
from tests.server import PATIENCE, Server

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
# All of it is in named graphs.
ODD = f"""
@prefix : <http://example.org/?a=1&b='> .
@prefix w: <http://example.org/world/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
w:markup {{
    :a rdfs:label "{MARKUP}" ; :knows <javascript:alert(3)>, <urn:x:b> .
    <urn:x:b> :knows :a .
}}
w:names {{
    w:ZA rdfs:label "South Africa" ; w:language w:zu ; <http://www.w3.org/2004/02/skos/core#altLabel> "Mzansi" .
    w:Africa rdfs:label "Africa" . w:zu a w:Language . w:P19 rdfs:label "place of birth" .
    w:zola rdfs:label "Émile Zola" ; w:P19 w:paris ; w:office [ a w:Office ; w:since 1891 ] .
    w:sinead rdfs:label "Sinéad O'Connor" ; w:P19 w:texas . w:paris rdfs:label "Paris" . w:texas rdfs:label "Paris" .
    {" ".join(f'w:mint{n} rdfs:label "Mint {n}" .' for n in range(130))}
}}
"""


class Workbench:
    """The page in a browser. `faults` gathers its console errors, its dialogs and its requests to other servers."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.editor = page.get_by_role("textbox", name="SPARQL query")
        self.answer = page.get_by_role("region", name="Answer", exact=True)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", self._heard)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: url in request.url or self.faults.append(request.url))

    def _heard(self, message):
        is_list_in_the_making = "503" in message.text and re.search(r"/(suggest|audit)\?", message.location["url"])
        if message.type == "error" and not is_list_in_the_making:
            self.faults.append(message.text)

    def run(self, text):
        self.editor.fill(text)
        self.editor.press("Control+Enter")
        expect(self.answer).not_to_contain_text("Running…")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def search(self, words):
        self.page.get_by_role("searchbox").fill(words)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("heading", level=1)).to_contain_text(words)
        return self.page.locator(".found li")

    def overflow(self):
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")

    def refused(self, status):
        """Chromium logs each refused request as an error."""
        assert [str(status) in fault for fault in self.faults] == [True]
        self.faults.clear()


def opened_in_spreadsheet(download, tmp_path, separator=",", language=1033):
    """The rows that LibreOffice reads from a CSV file."""
    download.save_as(tmp_path / "results.csv")

    # The last option has LibreOffice evaluate formulas, as Excel does.
    reading = f"--infilter=CSV:{ord(separator)},34,76,1,,{language},false,false,,,,,true"
    profile = f"-env:UserInstallation={(tmp_path.parent / 'office').as_uri()}"
    command = [program("soffice"), profile, "--headless", reading, "--convert-to", "fods", "results.csv"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    return ElementTree.parse(tmp_path / "results.fods").findall(".//{*}table-row")


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(scope="session")
def odd_server(tmp_path_factory):
    """With names of every kind, no default graph, and no model."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "odd.trig").write_text(ODD)
    with Server(folder / "data", folder / "odd.trig", "--no-train", "--readers", "1") as server:
        yield server


@pytest.fixture
def visit(browser, serve):
    """Opens a server's workbench, by default on the query page once its first example has run.

    The test fails if the page has had a fault. It asks for `serve` so that pages close before their servers stop.
    """
    opened = []

    def visit(server, path="/#query=", **context):
        opened.append(bench := Workbench(browser.new_page(**context), server.url))
        bench.page.goto(server.url + path)
        if path == "/#query=":
            bench.answer.get_by_role("status").wait_for()
        return bench

    yield visit
    for bench in opened:
        bench.page.close()
    assert [fault for bench in opened for fault in bench.faults] == []
