"""The names that the manual shows, and so that a program may rely on. Run this module to pin the new."""

import contextlib
import inspect
import io
import json
import re
import shlex
import tempfile
from pathlib import Path

import polars as pl

import curator
from curator.cli.app import declared_commands, main
from curator.cli.builder import all_options
from curator_datasets.demo import make_demo
from docs import reference

PINNED = Path(__file__).with_suffix(".txt")
NAMED_BY_DATA = ("groups", "predicates", "libraries", "versions", "models", "group_margins")
RUNS = """
    import demo-tasks.csv --into other.duckdb
    attributes other.duckdb demo-tasks.csv --side items --id task_id
    exclude demo.duckdb --side users --id r001
    audit demo.duckdb --rank 3 --group region --completability
    audit demo.duckdb
    tails demo.duckdb
    waiting demo.duckdb --rank 10 --coverage 0.7
    worlds demo.duckdb --rank 2 --worlds 3
    explain demo.duckdb --rank 10 --user-id r006
    plan identify demo.duckdb --rank 3
    plan connect demo.duckdb --budget 100
    plan curve demo.duckdb --rank 10 --budgets 50
    plan grow demo.duckdb --rank 10 --budget 99 --response-rate 0.8 --group age --group-floor 0 --rounds 1
    export demo.duckdb --format csv --out round.csv
    plan check demo.duckdb round.csv
    collect demo.duckdb round.csv
    status demo.duckdb
    expire demo.duckdb
    links demo.duckdb --base-url http://127.0.0.1:8000 --everyone --out links.csv
    results demo.duckdb --group region
    results demo.duckdb --method dawid-skene
    rank demo.duckdb
    split demo.duckdb --rank 5 --out parts
    verdict demo-test/tested.duckdb --predictions demo-test/cautious.npz demo-test/bold.npz --group region
    simulate demo.duckdb --rank 10 --budget 50 --rounds 1 --runs 1
    plan test demo-test/tested.duckdb --budget 50
    plan settle demo-test/tested.duckdb --budget 50
    doctor
"""


def python_names():
    yield from (f"python {name}" for name in curator.__all__)
    for name, member in reference.methods().items():
        yield f"python Project has {name}"
        for place, parameter in enumerate(
            inspect.signature(member).parameters.values() if callable(member) else ()
        ):
            position = f"@{place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            if parameter.name != "self" and parameter.kind is not parameter.VAR_KEYWORD:
                yield f"python Project.{name} takes {parameter.name}{position}"


def result_attributes():
    project = curator.Project("demo.duckdb")
    results = {
        "audit": project.audit(10),
        "plan": project.stored_plan(),
        "plan_check": project.plan_check([]),
        "status": project.status(),
        "stored_worlds": project.stored_worlds(),
    }
    for method, result in results.items():
        yield from (f"attribute {method}() {name}" for name in dir(result) if not name.startswith("_"))
    for method, frame in (
        ("plan().tasks", results["plan"].tasks),
        ("dump()", project.dump()),
        ("export csv", pl.read_csv("round.csv")),
    ):
        yield from (f"column {method} {column}" for column in frame.columns)


def flags():
    for command in declared_commands():
        for option in all_options(command).values():
            if not option.positional:
                yield from (f"flag {command.name} {flag}" for flag in option.flag.split("/"))


def _keys(value, path):
    if isinstance(value, list):
        yield from _keys(value[0], f"{path}[]") if value else ()
    elif isinstance(value, dict):
        for key, inner in value.items():
            inner_path = f"{path}.{'*' if path.endswith(NAMED_BY_DATA) else key}"
            yield inner_path
            yield from _keys(inner, inner_path)


def json_keys():
    for words in map(shlex.split, RUNS.strip().splitlines()):
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(SystemExit):
            main([*words, "--json"])
        yield from _keys(
            json.loads(printed.getvalue()), f"json {' '.join(words[: 1 + (words[0] == 'plan')])} "
        )


def current():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make_demo(Path())
        return {*python_names(), *flags(), *json_keys(), *result_attributes()}


def is_shown(fact, manual):
    """The reference shows every flag and keyword. A JSON key or an attribute counts if a page names it."""
    if not fact.startswith(("json", "attribute")):
        return True
    return set(re.findall(r"\w+", fact.split()[-1])) <= manual


def words_in_code(folder):
    pages = (page for page in (folder / "README.md", *folder.glob("docs/*.md")) if page.stem != "reference")
    code = (span for page in pages for span in re.findall(r"```.*?```|`.*?`", page.read_text("utf-8"), re.S))
    return set(re.findall(r"\w+", " ".join(code)))


def pinned():
    lines = (line.partition(": ") for line in PINNED.read_text(encoding="utf-8").splitlines())
    return {f"{subject} {name}" for subject, _, names in lines for name in names.split()}


def pin(facts):
    names = {}
    for subject, _, name in sorted(fact.rpartition(" ") for fact in facts):
        names.setdefault(subject, []).append(name)
    PINNED.write_text("".join(f"{key}: {' '.join(own)}\n" for key, own in names.items()), encoding="utf-8")


if __name__ == "__main__":
    manual = words_in_code(Path(__file__).parents[1])
    pin(pinned() | {fact for fact in current() if is_shown(fact, manual)})
