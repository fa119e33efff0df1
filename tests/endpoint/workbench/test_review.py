"""The Review page on real lists, by keys and clicks."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from boxql.model.options import TrainingOptions
from boxql.model.train import train
from boxql.store.snapshot import newest
from tests.endpoint.workbench.conftest import opened_in_spreadsheet
from tests.server import Server, eventually

TOKEN = "sésame"
AUTHORISED = {"Authorization": "Basic OnPDqXNhbWU="}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory, flawed_folder):
    folder = shutil.copytree(flawed_folder, tmp_path_factory.mktemp("review") / "data")
    with Server(
        folder, "--writable", "--no-train", "--readers", "1", env={**os.environ, "BOXQL_TOKEN": TOKEN}
    ) as server:
        for name in ("suggest", "audit"):
            eventually(lambda: server.request("GET", f"/{name}").status == 200)  # noqa: B023
        yield server


@pytest.fixture
def server(guarded):
    yield guarded
    dropping = "DROP SILENT GRAPH <urn:boxql:accepted> ; DROP SILENT GRAPH <urn:boxql:rejected>"
    assert guarded.update(dropping, AUTHORISED).status == 204


def verdicts(server, graph):
    return server.query(f"SELECT * {{ GRAPH <urn:boxql:{graph}> {{ ?s ?p ?o }} }}").rows


def give_token(bench, token=TOKEN):
    bench.page.get_by_label("Token", exact=True).fill(token)
    bench.refused(401)
    bench.page.keyboard.press("Enter")


def test_a_newcomer_lands_on_the_review_gives_the_token_and_judges_by_key(visit, server):
    bench = visit(server, "/")
    page, keys, rows = bench.page, bench.page.keyboard, bench.page.locator(".row")
    expect(rows.first).to_have_attribute("aria-current", "true")
    expect(page.get_by_label("Evidence").get_by_role("figure").first).to_be_visible()
    first = rows.first.locator(".fact").inner_text()

    keys.press("a")
    bench.button("Cancel").click()
    bench.refused(401)
    expect(page.locator("#alerts")).to_contain_text("not saved")
    expect(rows.first).to_have_attribute("data-state", "")
    keys.press("ArrowUp")
    keys.press("a")
    give_token(bench, "wrong")
    page.get_by_text("That was not the token.").wait_for()
    assert not verdicts(server, "accepted")
    give_token(bench)
    expect(rows.first).to_have_attribute("data-state", "accept")

    for key, row, state in (("r", 1, "reject"), ("s", 2, "skip"), ("u", 2, ""), ("u", 1, "")):
        keys.press(key)
        expect(rows.nth(row)).to_have_attribute("data-state", state)
    assert (len(verdicts(server, "accepted")), verdicts(server, "rejected")) == (1, [])

    group = page.locator(".groups section", has=page.locator("[aria-current]"))
    group = page.get_by_label(group.get_attribute("aria-label"), exact=True)
    left = group.locator("[data-state='']").count()
    keys.press("Shift+R")
    expect(group.locator("[data-state=reject]")).to_have_count(left)
    assert len(verdicts(server, "rejected")) == left
    keys.press("u")
    expect(group.locator("[data-state='']")).to_have_count(left)
    assert not verdicts(server, "rejected")

    bench.button("Refresh").click()
    expect(rows.first).to_have_attribute("data-state", "")
    assert first not in rows.locator(".fact").all_inner_texts()


def test_filters_narrow_a_list_which_fits_a_phone_and_opens_in_a_spreadsheet(visit, server, tmp_path):
    bench = visit(server, "/#review=suggest", viewport={"width": 360, "height": 700})
    page, rows = bench.page, bench.page.locator(".row")
    expect(rows.first.get_by_role("figure").first).to_be_visible()
    assert bench.overflow() == 0
    page.get_by_label("Class", exact=True).select_option(label="Film")
    expect(rows.filter(has_text="citizen of")).to_have_count(0)
    page.get_by_label("Predicate", exact=True).select_option(label="genre")
    wanted = server.request("GET", "/suggest", **{"class": ":Film", "predicate": ":genre"}).rows
    expect(rows).to_have_count(len(wanted))

    with page.expect_download() as download:
        bench.button("CSV").click()
    sheet = opened_in_spreadsheet(download.value, tmp_path)
    shown = {row[0].find("{*}p").text: row[3].attrib for row in sheet[1:]}
    assert shown.keys() == {row["subject"].replace(":", "http://example.org/") for row in wanted}
    assert all("float" in cell.values() for cell in shown.values())

    page.locator(".groups h2 a").first.click()
    expect(page.locator(".groups > section")).to_have_count(1)
    page.get_by_label("Entity", exact=True).fill("Film 1")
    page.keyboard.press("Enter")
    expect(page.locator(".queue")).to_contain_text("No missing fact seems likely.")


def test_data_in_a_named_graph_is_predicted_and_a_new_model_moves_nothing(visit, server):
    label = "“Italy”, “Rome”. Stored: ; and"
    moving = (
        f'INSERT DATA {{ :Italy <http://www.w3.org/2004/02/skos/core#prefLabel> "{label}" }} ; MOVE DEFAULT TO :all'
    )
    assert server.update(moving, AUTHORISED).status == 204
    bench = visit(server)
    page = bench.page
    expect(bench.answer.locator(".predicted").first).to_be_in_viewport()
    page.goto(f"{server.url}/#entity=http://example.org/person0")
    expect(page.get_by_label("Probably missing").locator(".predicted").first).to_contain_text("UK")
    page.goto(f"{server.url}/#entity=http://example.org/person9")
    page.get_by_role("link", name="Check its stored facts").click()
    expect(page.get_by_label("Evidence").get_by_role("link", name=label, exact=True).first).to_be_visible()

    page.goto(f"{server.url}/#review=suggest")
    page.locator(".row").nth(2).locator(".verb").click()
    before = page.locator(".groups").inner_html()
    train(server.folder, newest(server.folder), TrainingOptions.read(server.folder), resume=True)
    expect(page.locator(".news")).to_have_text("The model has learned more.")
    assert page.locator(".groups").inner_html() == before
    restoring = f'MOVE :all TO DEFAULT ; DELETE WHERE {{ :Italy ?named "{label}" }}'
    assert server.update(restoring, AUTHORISED).status == 204


def test_a_wrong_fact_is_replaced_and_the_patch_is_taken_home_and_applied(visit, server):
    bench = visit(server, "/#review=suggest&entity=http://example.org/person9")
    page = bench.page
    page.get_by_role("link", name="Probably wrong").click()
    expect(page.get_by_label("Confidence", exact=True)).to_contain_text("At most")
    page.get_by_label("Confidence", exact=True).select_option(label="At most 100%")
    row = page.locator(".row", has_text=re.compile("Person 9 citizen of Italy.*Fits better: France"))
    row.get_by_role("button", name="Replace").click()
    give_token(bench)
    expect(row).to_have_attribute("data-state", "reject")

    page.get_by_role("link", name="Verdicts and patch").click()
    expect(page.get_by_label("All verdicts").get_by_role("button", pressed=True)).to_have_text(["Accept", "Reject"])
    expect(page.get_by_label("Your verdicts against the confidences")).to_contain_text("0 of 1")
    with page.expect_download() as download:
        bench.button("Download the patch").click()
    assert download.value.path().read_text() == server.request("GET", "/patch").text
    bench.button("Apply to this store").click()
    expect(page.get_by_label("Patch", exact=True)).to_contain_text("nothing to patch")
    assert server.query("SELECT * { :person9 :citizenOf ?country }").rows == [{"country": ":France"}]
