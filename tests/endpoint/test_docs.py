"""docs/server.md covers all that an operator can set, hit or watch."""

import re
from dataclasses import fields

import pytest

from boxql import limits
from boxql.endpoint.settings import Settings
from tests.needs import ROOT

DOCS = (ROOT / "docs/server.md").read_text()
SPELT = {"token": "`BOXQL_TOKEN`", "train": "`--no-train`"}


@pytest.mark.parametrize("name", [field.name for field in fields(Settings)])
def test_every_setting_has_a_row(name):
    assert f"\n| {SPELT.get(name) or '`--' + name.replace('_', '-')}" in DOCS


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_every_limit_has_a_row_with_its_value(name):
    value = getattr(limits, name)
    if name.endswith("_BYTES"):
        value /= 2**20 if value >= 2**20 else 2**10
    assert re.search(rf"\| {value:,.0f}( s| [KM]B)? \| `{name}` \|", DOCS)


def test_every_status_field_and_metric_is_described(films_server):
    status = films_server.status()
    names = [*status.keys() - {"model"}, *(f"model.{name}" for name in status["model"])]
    metrics = re.findall(r"# TYPE (boxql_\w+)", films_server.request("GET", "/metrics").text)
    names += [name for name in metrics if not name.endswith("_created")]
    assert [name for name in names if not re.search(f"`{name}[`{{]", DOCS)] == []
