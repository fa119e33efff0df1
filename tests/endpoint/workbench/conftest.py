import pytest
from playwright.sync_api import expect, sync_playwright

from tests.needs import program
from tests.server import PATIENCE


class Workbench:
    """The page in a browser. `faults` gathers its console errors, its dialogs and its requests to other servers."""

    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        self.editor = page.get_by_role("textbox", name="SPARQL query")
        self.answer = page.get_by_role("region", name="Answer", exact=True)
        page.set_default_timeout(1000 * PATIENCE)
        page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: url in request.url or self.faults.append(request.url))

    def run(self, text):
        self.editor.fill(text)
        self.editor.press("Control+Enter")
        expect(self.answer).not_to_contain_text("Running…")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def refused(self, status):
        """Chromium logs each refused request as an error."""
        assert [str(status) in fault for fault in self.faults] == [True]
        self.faults.clear()


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser, serve):
    """Opens a server's workbench, once its examples are there. The test fails if the page has had a fault.

    It asks for `serve` so that pages close before their servers stop.
    """
    context, opened = browser.new_context(), []

    def visit(server, path="/"):
        opened.append(bench := Workbench(context.new_page(), server.url))
        bench.page.goto(server.url + path)
        bench.page.locator("#examples button").first.wait_for()
        return bench

    yield visit
    context.close()
    assert [fault for bench in opened for fault in bench.faults] == []
