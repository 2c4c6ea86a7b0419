import re
from collections import Counter
from pathlib import Path

import grimp
import networkx as nx


def test_no_module_of_the_ui_imports_itself_by_any_path():
    """Late imports and those for types count too."""
    found = grimp.build_graph("tui", cache_dir=None)
    imports = nx.DiGraph(
        {module: found.find_modules_directly_imported_by(module) for module in found.modules}
    )
    assert imports.has_edge("curator_tui.app", "curator_tui.host")
    assert not next(nx.simple_cycles(imports), None)


def test_no_class_name_stands_for_two_things():
    files = (
        file for package in ("curator", "tui") for file in (Path(__file__).parents[1] / package).rglob("*.py")
    )
    names = Counter(
        name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))
    )
    assert names["Project"] == 1
    assert [name for name, uses in names.items() if uses > 1] == []
