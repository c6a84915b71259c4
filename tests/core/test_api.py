"""The public names against their reference page."""

import inspect
import re

import pytest

import enmhw
from tests.support import ROOT

PAGE = (ROOT / "docs" / "api.md").read_text("utf-8")


@pytest.mark.parametrize("name", enmhw.__all__)
def test_a_public_name_has_a_docstring_and_is_on_the_page(name):
    docstring = getattr(enmhw, name).__doc__
    assert docstring
    assert not docstring.startswith(f"{name}(")  # as a dataclass makes one up
    assert re.search(rf"`{name}[`(]", PAGE)


def test_the_page_gives_arguments_in_their_order():
    first_cells = "".join(re.findall(r"^\| (`[^|]*)", PAGE, re.M))
    calls = re.findall(r"`(\w+)\(([^)]*)\)`", first_cells)
    assert len(calls) > 25
    aliases = {"source": ("controller", "network"), "output": ("path",)}
    for name, arguments in calls:
        real = list(inspect.signature(getattr(enmhw, name)).parameters)
        for place, shown in enumerate(re.findall(r"\w+", arguments)):
            assert shown in (real[place], *aliases.get(real[place], ())), name
