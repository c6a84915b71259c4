"""The manual against the product."""

import re
import shlex

import pytest
import typer

import enmhw
from enmhw.cli import app
from tests.docs.pages import PAGES, blocks
from tests.support import ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_option_function_and_test_that_a_page_names_exists(page):
    text, commands = page.read_text("utf-8"), typer.main.get_command(app).commands
    for link in re.findall(r"\]\(([^)#:]+)[#)]", text):
        assert (page.parent / link).exists(), link
    for _, code in blocks(page):
        for line in re.findall(r"^(?:\$ )?enmhw (.*)", code.replace("\\\n", ""), re.M):
            name, *words = shlex.split(line, comments=True)
            known = {
                option
                for parameter in commands[name].params
                for option in (*parameter.opts, *parameter.secondary_opts)
            }
            assert {word for word in words if re.match("--?[a-z]", word)} <= known, line
    for name in re.findall(r"\benmhw\.(\w+)\(", text):
        assert name in enmhw.__all__
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").rglob("test_*.py"))
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in tests


def test_the_example_controller_file_opens(tmp_path):
    ((_, text),) = blocks(ROOT / "docs" / "controller-file.md", "json")
    (tmp_path / "example.json").write_text(text)
    assert enmhw.load(tmp_path / "example.json").parameters == 5
