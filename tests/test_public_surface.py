import inspect
import re

import pytest

import curator
from docs import reference
from tests import public_surface


@pytest.mark.usefixtures("no_child_process")
def test_nothing_that_a_manual_showed_is_lost():
    assert sorted(public_surface.pinned() - public_surface.current()) == []


def test_every_exported_name_can_be_imported():
    assert [name for name in curator.__all__ if getattr(curator, name).__name__ != name] == []


def test_whatever_a_method_returns_can_be_imported_from_curator():
    methods = [member for member in reference.methods().values() if callable(member)]
    hints = [inspect.get_annotations(method).get("return") for method in methods]
    named = {name for hint in hints for name in re.findall(r"\b[A-Z]\w+", str(hint))}
    assert "Plan" in named
    for name in named - {"DataFrame", "None", "Path", "Self", "Any", "Optional", "Union"}:
        assert getattr(curator, name).__name__ == name
