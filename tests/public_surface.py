"""Everything that a program may rely on, one fact to a line. Run this module to pin what is new."""

import contextlib
import inspect
import io
import json
import shlex
import tempfile
from pathlib import Path

import polars as pl

import curator
from curator.cli.app import main
from curator.planning.options import declared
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
    explain demo.duckdb --rank 10 --user-id r004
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
    yield from (f"python plan option {name}" for name in ("objective", *declared()))
    for name, member in reference.methods().items():
        yield f"python Project.{name}"
        for place, parameter in enumerate(
            inspect.signature(member).parameters.values() if callable(member) else ()
        ):
            position = f" at {place}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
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
        yield from (f"python {method}().{name}" for name in dir(result) if not name.startswith("_"))
    for method, frame in (
        ("plan().tasks", results["plan"].tasks),
        ("dump()", project.dump()),
        ("export csv", pl.read_csv("round.csv")),
    ):
        yield from (f"column {method} {column}" for column in frame.columns)


def flags():
    for name, command in reference.commands():
        for parameter in command.params:
            yield from (
                f"flag {name} {flag}"
                for flag in parameter.opts + parameter.secondary_opts
                if flag.startswith("-")
            )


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


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    PINNED.write_text("\n".join(sorted(pinned() | current())) + "\n", encoding="utf-8")
