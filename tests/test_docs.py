import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from curator_datasets.demo import make_demo
from docs import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```(console|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    make_demo(folder)
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
@pytest.mark.usefixtures("no_child_process")
def test_the_examples_run(page, cli, demo_folder, tmp_path):
    shutil.copytree(demo_folder, tmp_path, dirs_exist_ok=True)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            runs = re.findall(r"^\$ curator (.*)\n((?:[^$\n].*\n|\n)*)", code.replace("\\\n", " "), re.M)
            assert runs
            for line, shown in runs:
                run = cli(*shlex.split(line, comments=True))
                assert stands_in(shown, run.err + run.out), f"curator {line}\n{run.err}{run.out}"


def stands_in(shown, printed):
    """Each line that a page shows was printed, in that order. `...` stands for what is left out."""
    rest = " ".join(printed.split())
    for part in filter(None, (" ".join(part.split()) for part in re.split(r"\n|\.\.\.", shown))):
        _, found, rest = rest.partition(part)
        if not found:
            return False
    return True


def test_a_wrong_line_of_output_is_noticed():
    assert stands_in("gains ... 3\nNext", "It gains about 3.\n\nNext: more")
    assert not stands_in("gains 4", "It gains 3.")
    assert not stands_in("Next\ngains", "It gains 3.\nNext: more")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_is_fresh():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render()


def test_the_version_is_the_distributions(cli):
    declared = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").out == f"curator {declared}\n"


@pytest.mark.usefixtures("no_child_process")
def test_the_readmes_table_is_the_demos(cli):
    def figures(text, model):
        return re.findall(r"\d\.\d+", re.search(rf"(?m)^\W*(Model )?`?{model}`? +[|\d].*", text)[0])

    printed = cli("demo").out
    for model in ("cautious", "bold"):
        assert figures(PAGES[0].read_text(encoding="utf-8"), model) == figures(printed, model) != []
