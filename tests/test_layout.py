import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import grimp
import networkx as nx


def test_no_module_imports_itself_by_any_path():
    """Late imports and those for types count too. `curator` itself only lists names."""
    found = grimp.build_graph("curator", "curator_tui", "curator_datasets", cache_dir=None)
    imports = nx.DiGraph(
        {module: found.find_modules_directly_imported_by(module) for module in found.modules}
    )
    imports.remove_node("curator")
    assert imports.has_edge("curator_tui.app", "curator_tui.host")
    assert next(nx.simple_cycles(imports), None) is None


def test_declaring_the_commands_loads_nothing_heavy():
    code = "import sys, curator.cli.app as app; app.build_app(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "curator.project" in loaded
    assert {"duckdb", "jax", "numba", "numpy", "ortools", "polars", "textual"}.isdisjoint(loaded.split())


def test_no_class_name_stands_for_two_things():
    files = (
        file for package in ("curator", "tui") for file in (Path(__file__).parents[1] / package).rglob("*.py")
    )
    names = Counter(
        name for file in files for name in re.findall(r"(?m)^class (\w+)", file.read_text("utf-8"))
    )
    assert names["Project"] == 1
    assert [name for name, uses in names.items() if uses > 1] == []
