from pathlib import Path

import numpy as np
import polars as pl
import pytest

from curator import InputError, Project
from tests.results.crowds import crowd


def project_of(rows, people=None, **options):
    project = Project()
    project.import_(pl.DataFrame(rows, ["user", "item", "value"], orient="row"), **options)
    if people:
        project.attributes(pl.DataFrame(people), "users", id="id")
    return project


def survey(rng, values, chances, sizes=(6, 25, 150), items=40, name="club"):
    """Everyone answers every item. `chances(group, item)` are those of the values."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    frames = [
        pl.DataFrame(
            {
                "user": np.flatnonzero(groups == group),
                "item": item,
                "value": rng.choice(values, size, p=chances(group, item)),
            }
        )
        for group, size in enumerate(sizes)
        for item in range(items)
    ]
    (project := Project()).import_(pl.concat(frames))
    project.attributes(pl.DataFrame({"id": np.arange(len(groups)), name: groups}), "users", id="id")
    return project


def test_labels_that_differ_in_letter_case_are_one():
    labels = ["Cat", "cat", "cat", "dog", "dog", "dog", "CAT"]
    project = project_of([(f"w{n}", "x", label) for n, label in enumerate(labels)])
    assert project.results().items.select("result", "share:cat").row(0) == ("cat", pytest.approx(4 / 7))
    assert project.form().scale.values == ["cat", "dog"]


def test_means_follow_the_latest_answers_and_leave_out_the_excluded(cli):
    Path("a.csv").write_text("user,item,value\na,007,1\nb,007,4\na,007,2\nc,7,5\nspam,7,1\nspam,=x,1\n")
    Path("t.csv").write_text("item,title\n007,=1+1\n")
    cli("import", "a.csv", "--into", "p.duckdb")
    cli("attributes", "p.duckdb", "t.csv", "--side", "items")
    cli("exclude", "p.duckdb", "--side", "users", "--id", "spam")
    assert "describes only those who answered" in cli("results", "p.duckdb", "--out", "r.csv").out
    table = pl.read_csv("r.csv", infer_schema=False).select("item", "title", "answers", "result", "too_few")
    assert table.rows() == [
        ("007", "'=1+1", "2", "3.0", "true"),
        ("7", None, "1", "5.0", "true"),
        ("'=x", None, "0", None, "true"),
    ]
    assert cli("results", "p.duckdb", "--json").json["items"][0]["share:4"] == 0.5


def test_each_groups_figures_are_those_of_its_members():
    project = survey(np.random.default_rng(0), [1, 2, 3, 4, 5], lambda *_: None, items=5)
    found = project.results(group="club")
    club = (pl.col("user").cast(int) >= 6).cast(int) + (pl.col("user").cast(int) >= 31).cast(int)
    plain = project.dump().group_by("item", group=club.cast(str)).agg(mean=pl.mean("value"), n=pl.len())
    both = found.by_group.join(plain, on=["item", "group"])
    assert (
        len(both) == 15 and np.allclose(both["result"], both["mean"]) and (both["answers"] == both["n"]).all()
    )
    assert found.table["result[1]"].to_list() == found.by_group.filter(group="1")["result"].to_list()
    assert found.groups["members"].to_list() == [6, 25, 150]
    assert found._repr_html_().count("<svg") == 2


@pytest.mark.parametrize(
    ("values", "chances"),
    [
        ([1, 0, -1], [0.5, 0.2, 0.3]),
        ([1, 0, -1], [0.93, 0.02, 0.05]),
        ([1, 2, 3, 4, 5], [0.05, 0, 0, 0.15, 0.8]),
    ],
)
def test_groups_that_think_alike_are_seldom_said_to_differ(values, chances):
    from dataclasses import replace

    from curator.findings.results.answers import load_answers
    from curator.findings.results.assembly import sum_up, with_groups

    rng = np.random.default_rng(0)
    snapshot = survey(rng, values, lambda *_: chances, items=10)._snapshot()
    answers, wrong = load_answers(snapshot), 0
    for _ in range(25):
        order = rng.permutation(len(answers))
        mixed = replace(answers, numbers=answers.numbers[order], classes=answers.classes[order])
        wrong += (
            "differ" in with_groups(sum_up(snapshot, mixed, "mean"), snapshot, mixed, "club").items["groups"]
        )
    assert wrong <= 2


@pytest.mark.parametrize("name", ["club", "group-id"])
def test_differences_and_common_ground_are_found_but_polis_groups_are_not_tested(name):
    def chances(group, item):
        return [0.05, 0.05, 0.9] if item < 3 and group else [0.9, 0.05, 0.05]

    project = survey(np.random.default_rng(0), [1, 0, -1], chances, (30, 60), 6, name)
    found = project.results(group=name if name == "club" else None)
    assert found.items.sort("item")["groups"].to_list() == ["differ"] * 3 + ["agree"] * 3
    assert found.tested == (name == "club") == ("beyond chance" in " ".join(found.summary))
    assert "% Agree" in found.phrase(found.items.row(0, named=True))


def test_the_groups_that_were_heard_can_agree_and_the_others_are_named():
    rows = [
        (user, item, 1 - 2 * (user == 0)) for user in range(18) for item in "ab" if item == "a" or user < 14
    ]
    people = {"id": range(18), "club": [f"c{user // 6}" for user in range(18)]}
    project = project_of([*rows, (0, "c", 0)], people)
    found = project.results(group="club")
    rows = [("agree", "Agree", 0), ("agree", "Agree", 1), ("too few", None, 3)]
    assert found.items.select("groups", "shared", "unheard").rows() == rows
    assert found.unheard == {"c2": 1} and "Not heard: “c2” on 1." in " ".join(found.summary)


def test_groups_of_items_count_each_person_once():
    project = project_of([("a", 1, 5), ("a", 2, 5), ("a", 3, 5), ("b", 1, 1), ("b", 4, 2)])
    project.attributes(pl.DataFrame({"id": [1, 2, 3, 4], "genre": list("xxxy")}), "items", id="id")
    assert project.results(group="genre").groups.select("group", "people", "result").rows() == [
        ("x", 2, 3),
        ("y", 1, 2),
    ]


def test_solicited_answers_stand_apart(tmp_path, no_child_process):
    project = project_of([("a", "x", 1), ("b", "x", 2), ("a", "y", 1)])
    with pytest.raises(InputError, match="no solicited"):
        project.results(only="solicited")
    project.plan("connect", rank=2)
    project.export("csv", sheet := tmp_path / "t.csv")
    pl.read_csv(sheet).with_columns(value=5).write_csv(sheet)
    project.collect(sheet)
    columns = "result", "passive_result", "solicited_result", "solicited_answers"
    assert project.results().table.select(columns).rows() == [(1.5, 1.5, None, 0), (3, 1, 5, 1)]
    assert project.results(only="passive").items["result"].to_list() == [1.5, 1]
    assert project.results(only="solicited").items["result"].to_list() == [None, 5]


@pytest.mark.parametrize("names", [["cat", "dog", "7"], [3, 1, 2]])
def test_labels_workers_and_gold(cli, names):
    labels, truth, accuracy = crowd(np.random.default_rng(0), each=5)
    names = pl.Series(names)
    pl.DataFrame({"worker": labels.workers, "item": labels.items, "label": names[labels.classes]}).write_csv(
        "a.csv"
    )
    pl.DataFrame({"item": range(300), "label": names[truth[:300]]}).write_csv(
        "gold.csv", include_header=names[0] == "cat"
    )
    run = "results", "a.csv", "--classes", "--gold", "gold.csv"
    assert "gold items" in cli(*run, "--out", "l.csv", "--workers", "w.csv").out
    found, workers = pl.read_csv("l.csv").sort("item"), pl.read_csv("w.csv").sort("user")
    is_right = (found["result"] == names[truth]).to_numpy()
    assert is_right.mean() > 0.9 and cli(*run, "--json").json["gold"]["right"] == is_right[:300].sum()
    own = (labels.workers == 0) & (labels.items < 300)
    assert workers["gold_accuracy"][0] == pytest.approx((labels.classes == truth[labels.items])[own].mean())
    assert np.corrcoef(workers["accuracy"], accuracy)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("gold", "cause"),
    [
        ("item,gold\nx,cow", "none of the answers"),
        ("item,gold\nz,cat", "names none"),
        ("item,gold\nx,cat\nx,Dog", "two gold"),
        ("item,a,b\nx,cat,dog", "which column"),
    ],
)
def test_a_wrong_gold_file_is_refused(tmp_path, gold, cause):
    (tmp_path / "g.csv").write_text(gold)
    with pytest.raises(InputError, match=cause):
        project_of([("a", "x", "cat"), ("b", "x", "dog")]).results(gold=tmp_path / "g.csv")


def test_gold_can_be_an_attribute_and_lone_labels_claim_nothing():
    project = project_of([("a", "x", "cat"), ("b", "y", "dog")])
    project.attributes(pl.DataFrame({"id": ["x", "y"], "gold": ["Dog", None]}), "items", id="id")
    found = project.results()
    assert found.workers.select("user", "accuracy", "gold_accuracy").rows() == [
        ("a", None, 0),
        ("b", None, None),
    ]
    assert found.items["confidence"].to_list() == [None, None] and "no confidence" in found._repr_html_()


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("user,item\na,x", [], "no answers with a value"),
        ("user,item,value\na,x,cat", ["--method", "mean"], "no mean"),
        ("user,item,value\na,x,1", ["--method", "median"], "mean, majority, dawid-skene"),
        ("user,item,value\na,x,1", ["--only", "asked"], "passive, solicited"),
        ("user,item,value\na,x,1", ["--out", "r.doc"], "format"),
        ("user,item,value\na,x,1", ["--out", "a.csv"], "inputs"),
        ("user,item,value\na,x,1", ["--out", "r.csv", "--workers", "r.csv"], "both"),
        (
            "user,item,value\n" + "".join(f"a,{n},{n}.5\n" for n in range(600)),
            ["--method", "majority"],
            "too many",
        ),
    ],
    ids=range(8),
)
def test_what_cannot_be_summed_up_says_why(cli, text, flags, cause):
    Path("a.csv").write_text(text)
    assert cause in cli("results", "a.csv", *flags, code=2).err


@pytest.mark.parametrize(("name", "least"), [("web", 0.829), ("bluebird", 0.889)])
def test_public_crowds_reach_the_published_accuracy(public_data, name, least):
    (project := Project()).import_(public_data / f"crowd-{name}/{name}_crowd.txt", item=1, user=2, value=3)
    assert project.results(gold=public_data / f"crowd-{name}/{name}_truth.txt").gold.accuracy >= least - 0.005


def test_an_undirected_answer_speaks_for_both_ends_and_counts_once():
    results = project_of([("a", "b", 1), ("b", "c", 3), ("c", "d", 5)], graph="undirected").results()
    assert results.answers == 3 and results.items["answers"].to_list() == [1, 2, 2, 1]


def test_an_undirected_graphs_nodes_get_no_accuracy(tmp_path):
    project = project_of([("a", "b", "kin"), ("b", "c", "kin"), ("c", "a", "foe")], graph="undirected")
    found = project.results()
    assert found.workers is None and "confidence" not in found.items and found.krippendorff_alpha is None
    assert found.items["result"][1] == "kin" and "accuracy" not in found._repr_html_()
    for options in ({"method": "dawid-skene"}, {"workers": tmp_path / "w.csv"}):
        with pytest.raises(InputError, match="no workers"):
            project.results(**options)


@pytest.mark.parametrize("label", ["ok", "1"])
def test_when_all_agree_it_says_so(cli, label):
    rows = "".join(f"{worker},t{item},{label}\n" for worker in "abc" for item in range(3))
    Path("a.csv").write_text("worker,item,label\n" + rows)
    printed = cli("results", "a.csv").out
    assert "Everyone gave the same label" in printed and "No item has two" not in printed


@pytest.mark.parametrize(
    ("heading", "gold"), [("label", ("True", "False")), ("vote", ("TRUE", "false")), ("label", ("1", "no"))]
)
def test_gold_labels_of_true_and_false_are_read(cli, heading, gold):
    rows = "".join(f"{worker},t{item},{item % 2 == 0}\n" for worker in "abc" for item in range(4))
    Path("a.csv").write_text(f"worker,item,{heading}\n{rows}")
    Path("g.csv").write_text("item,gold\n" + "".join(f"t{item},{gold[item % 2]}\n" for item in range(4)))
    assert cli("results", "a.csv", "--gold", "g.csv", "--json").json["gold"]["right"] == 4


def test_alpha_is_that_of_krippendorffs_own_example():
    """From "Computing Krippendorff's Alpha-Reliability": four observers and twelve units."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    rows = [
        (who, unit, int(said))
        for who, own in enumerate(observers)
        for unit, said in enumerate(own)
        if said != "."
    ]
    project = project_of(rows)
    assert project.results("majority").to_dict()["krippendorff_alpha"] == pytest.approx(0.743, abs=5e-4)
    assert project.results("mean").krippendorff_alpha == pytest.approx(0.849, abs=5e-4)


def test_rounds_on_different_scales_are_never_pooled(tmp_path, no_child_process):
    project = project_of([(user, item, 4) for user in "ab" for item in "xy"] + [("c", "x", 1)])
    project.plan("connect", rank=2)
    project.export("csv", sheet := tmp_path / "t.csv", scale="0..100")
    pl.read_csv(sheet).with_columns(value=80).write_csv(sheet)
    project.collect(sheet)
    found = project.results()
    assert found.items["result"].to_list() == [3, 4] and "leave out 1 answer on another" in found.summary[0]
    for options in ({"scale_number": 2}, {"only": "solicited"}):
        assert project.results(**options).items["result"].to_list() == [None, 80]
    assert "leave out 1 answer" in project.report(tmp_path / "r.html").markdown.read_text("utf-8")
    with pytest.raises(InputError, match="no answers on scale number 3"):
        project.results(scale_number=3)
