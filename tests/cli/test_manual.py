import re
import shlex
import shutil

import pytest

from boxql.cli import main
from tests.needs import ROOT

PAGE = (ROOT / "docs/command-line.md").read_text()


def examples(language, page=PAGE):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL))


def test_the_examples_work(boxql, films_file, monkeypatch, capsys):
    shutil.copy(films_file, "films.ttl")
    monkeypatch.setenv("BOXQL_BUDGET", "1")
    commands = re.split(r"^boxql ", examples("sh"), flags=re.MULTILINE)[1:]
    outputs = [boxql(*shlex.split(command)).stdout for command in commands]
    assert re.search(r":film10 :genre :\w+ \.", outputs[-1])
    exec(examples("python"), {})
    assert re.match(r"http://example.org/\w+ 0\.\d", capsys.readouterr().out)


def test_the_readme_s_examples_work(boxql, films_file, capsys):
    readme = (ROOT / "README.md").read_text()
    shutil.copy(films_file, "films.ttl")
    exec(examples("python", readme), {})
    assert re.match(r"http://example.org/Comedy 0\.\d", capsys.readouterr().out)
    assert "Assumed: “Film 10” :genre “Comedy”" in boxql("query", examples("sparql", readme)).stdout


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor.replace("-", " ") in re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)


@pytest.mark.parametrize("name", main.commands)
def test_the_manual_and_the_help_cover_each_command(name):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    command = main.commands[name]
    assert f"`boxql {name}" in PAGE
    assert f"  boxql {name}" in command.help
    for option in (parameter for parameter in command.params if parameter.param_type_name == "option"):
        assert option.envvar.startswith("BOXQL_")
        assert any(spelling in manual for spelling in (*option.opts, *option.secondary_opts)), option
