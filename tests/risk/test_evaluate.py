import json

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import InputError, Project
from tests.worlds.cases import (
    RANK,
    THIN,
    THIN_USERS,
    WORLDS,
    cells,
    fit_errors,
    low_rank,
    observed,
    project_of,
    rank_errors,
    saved,
)

TRUTH, SEEN = low_rank() / 3, observed()
EVERY = np.ones_like(SEEN)
RANDOM = np.random.default_rng(5)
TEST = SEEN & (RANDOM.random(SEEN.shape) < 0.2)
NOISE = RANDOM.normal(size=SEEN.shape)
MODEL = (TRUTH + 0.05 * NOISE).clip(0.01, 0.99)
LOSSES = {
    "squared": lambda x, y: (x - y) ** 2,
    "absolute": lambda x, y: abs(x - y),
    "log": lambda x, y: x * np.log(x / y) + (1 - x) * np.log((1 - x) / (1 - y)),
    "kl": lambda x, y: x * np.log(x / y) - x + y,
}


def evaluate(project, models, where=EVERY, truth=TRUTH, test=TEST, **options):
    predictions = {name: cells(model, where, "prediction") for name, model in models.items()}
    return project.evaluate(predictions, cells(truth, test), rank=RANK, worlds=WORLDS, **options)


def row(found, model, part="all"):
    return found.risks.filter(model=model, part=part).row(0, named=True)


def training_core():
    core = nx.k_core(nx.Graph((f"u{user}", f"i{item}") for user, item in np.argwhere(SEEN & ~TEST)), RANK)
    return np.outer([f"u{n}" in core for n in range(60)], [f"i{n}" in core for n in range(80)])


@pytest.fixture(scope="module")
def project():
    return project_of(TRUTH, SEEN & ~TEST)


@pytest.mark.parametrize("loss", LOSSES)
def test_estimates_and_risks_follow_their_definitions(project, loss, tmp_path):
    found = evaluate(project, {"m": MODEL}, loss=loss, group="team", save=tmp_path / "w.npz")
    worlds, inside = saved(tmp_path / "w.npz"), training_core()
    losses, weights = LOSSES[loss](TRUTH, MODEL), 1 / np.outer(SEEN.sum(axis=1), SEEN.sum(axis=0))
    busy = EVERY & (np.arange(60) >= THIN_USERS)[:, None]
    for part, where in {"all": EVERY, "inside": inside, "outside": ~inside, "busy": busy}.items():
        figures, tested = row(found, "m", part), TEST & where
        risks = LOSSES[loss](worlds, MODEL)[:, where].mean(axis=1)
        assert figures["test_rows"] == tested.sum()
        assert figures["estimate"] == pytest.approx(losses[tested].mean())
        assert figures["weighted_estimate"] == pytest.approx(
            np.average(losses[tested], weights=weights[tested])
        )
        assert figures["lowest"] - 1e-8 <= risks.min() and risks.max() <= figures["highest"] + 1e-8
        assert (
            figures["within_epsilon"]
            == (abs(risks[:WORLDS] - figures["estimate"]) <= figures["epsilon"]).mean()
        )
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["worlds"] == WORLDS


def test_a_possible_world_reverses_two_models(project, tmp_path):
    # Nearly exact on the busy items and wild on the thin ones, which the test set hardly sees.
    bold = TRUTH + 0.01 * NOISE
    bold[:, :THIN] = np.where(SEEN, bold, 1 - TRUTH)[:, :THIN]
    found = evaluate(project, {"steady": MODEL, "bold": bold}, save=tmp_path / "w.npz")
    order = found.orders.row(0, named=True)
    witness = saved(tmp_path / "w.npz")[[order["world"]]]
    assert (order["better"], order["worse"], order["reversed"]) == ("bold", "steady", True)
    assert order["better_risk"] == pytest.approx(np.square(witness - bold).mean(), rel=1e-4)
    assert np.square(witness - bold).mean() > np.square(witness - MODEL).mean()
    assert rank_errors(witness) <= found.quality.rank_tolerance and fit_errors(witness, TRUTH, SEEN) < 1e-12
    assert "a possible world reverses them" in " ".join(found.summary())


def test_aimed_worlds_reach_past_random_ones(project, tmp_path):
    evaluate(project, {"m": MODEL / 2}, save=tmp_path / "w.npz")
    risks = np.square(saved(tmp_path / "w.npz") - MODEL / 2).mean(axis=(1, 2))
    assert risks[WORLDS:].min() < risks[:WORLDS].min() < risks[:WORLDS].max() < risks[WORLDS:].max()


@pytest.mark.parametrize(("seed", "noise", "predicted"), [(0, 0, 1), (1, 0, 1), (2, 0.02, 1), (3, 0, 0.5)])
def test_dense_low_rank_data_gives_a_narrow_range_that_holds_the_true_risk(seed, noise, predicted):
    random = np.random.default_rng(seed)
    truth, seen = low_rank(seed) + noise * NOISE, observed(share=0.6, thin=0, thin_users=0)
    test, model = seen & TEST, truth + random.normal(0, 0.3, truth.shape)
    where = seen | (random.random(truth.shape) < predicted)
    found = evaluate(project_of(truth, seen), {"m": model, "worse": model + 0.3}, where, truth, test)
    figures, risk = row(found, "m"), np.square(truth - model).mean()
    assert figures["lowest"] <= risk <= figures["highest"] < figures["lowest"] + 0.3 * risk
    assert (figures["sampling_margin"] > 0) == (predicted < 1)
    assert not found.orders["reversed"].any() and found.split.also_in_source == test.sum()


def test_predictions_for_the_test_rows_alone_give_no_range(project):
    found = evaluate(project, {"m": MODEL}, TEST)
    assert row(found, "m")["estimate"] > 0 and row(found, "m")["lowest"] is None and found.worlds == 0
    assert "say nothing about true risk" in " ".join(found.summary())


def test_given_propensities_weigh_the_estimate(project):
    chances = RANDOM.uniform(0.1, 1, TEST.sum())
    test = cells(TRUTH, TEST).with_columns(Propensity=chances)
    found = project.evaluate(cells(MODEL, TEST, "prediction"), test, rank=RANK)
    expected = np.average(np.square(TRUTH - MODEL)[TEST], weights=1 / chances)
    assert (
        row(found, "model 1")["weighted_estimate"] == pytest.approx(expected) and found.propensity == "given"
    )


def test_a_split_audit_lists_the_test_rows_outside_the_training_core(tmp_path, cli):
    project = project_of(TRUTH, SEEN, tmp_path / "p.duckdb")
    project.import_(pl.DataFrame({"user": ["spammer"], "item": ["i9"], "value": [0.1]}))
    project.exclude("users", ["spammer"])
    others = pl.DataFrame({"user": ["newcomer", "spammer"], "item": "i9", "value": 0.1})
    pl.concat([cells(TRUTH, TEST), others, others[:1]]).write_csv(tmp_path / "test.csv")
    result = cli(
        "evaluate", "p.duckdb", "--rank", RANK, "--test", "test.csv", "--outside", "out.csv", "--json"
    ).json
    expected = {("newcomer", "i9"), *cells(TRUTH, TEST & ~training_core()).drop("value").rows()}
    assert set(pl.read_csv(tmp_path / "out.csv").select("user", "item").rows()) == expected
    counts = {"rows": TEST.sum() + 1, "outside": len(expected), "unknown": 1, "excluded": 1, "repeats": 1}
    assert result["split"].items() >= counts.items() and result["excluded"]["users"] == 1


def test_a_test_set_with_no_header_is_read_as_the_data_was(tmp_path, cli):
    (tmp_path / "train.txt").write_text("a\tknows\tb\nb\tknows\tc\nc\tknows\ta\nd\tknows\ta\n")
    (tmp_path / "test.txt").write_text("a\tlikes\tc\nd\tlikes\td2\n")
    reading = "--user", 1, "--predicate", 2, "--item", 3, "--graph", "directed"
    split = cli("evaluate", "train.txt", *reading, "--rank", 1, "--test", "test.txt", "--json").json["split"]
    assert (split["rows"], split["outside"], split["unknown"]) == (2, 1, 1)


def test_an_undirected_pair_is_one_cell_in_either_order():
    project = Project()
    project.import_(nx.cycle_graph(8), graph="undirected")
    users, items = np.nonzero(~np.eye(8, dtype=bool))
    predictions = pl.DataFrame(
        {"user": users, "item": items, "prediction": np.where(users < items, 0.4, 0.6)}
    )
    found = project.evaluate(predictions, pl.DataFrame({"user": [1, 4], "item": [0, 0]}), rank=5, worlds=4)
    figures = row(found, "model 1")
    assert (found.split.also_in_source, figures["estimate"], found.predicted_share) == (1, 0.25, 1)
    assert figures["lowest"] < 0.25 == pytest.approx(figures["highest"])


@pytest.mark.parametrize(
    ("predictions", "options"),
    [
        ("user,item,prediction\na,x,3.5\nb,y,1\n", ""),
        ("uid,iid,r_ui,est,details\na,x,4,3.5,{}\nb,y,2,1,{}\n", ""),
        ("\ufeffUser;Item;Rating;Predicted rating\r\na;x;4;3,5\r\n\r\nb;y;2;1,0\r\n", ""),
        ("a\tx\t3.5\nb\ty\t1\nstranger\ty\t5\n", ""),
        ("user,x,y\na,3.5,\nb,,1\n", "--wide"),
    ],
)
def test_predictions_are_read_as_people_save_them(small, predictions, options):
    assert small(predictions, *options.split(), "--json").json["risks"][0]["estimate"] == (0.25 + 1) / 2


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        ("user,item,prediction\na,x,3\n", "", "no prediction for 1 test row, such as ('b', 'y')"),
        ("user,item,prediction\nA,x,3\nB,y,1\n", "", "Its own first pair is ('A', 'x')"),
        ("user,item,prediction\na,x,3\nb,y,1\na,x,2\n", "", "line 4: it predicts the same cell as line 2"),
        ("user,item,prediction\na,x,3\nb,y,high\na,y,2\n", "", "line 3: the value 'high' is not a number"),
        ("user,item\na,x\nb,y\n", "", "no column of predictions"),
        ("user,item,prediction\na,x,3\nb,y,-1\n", "--loss kl", "line 3: it holds -1"),
        ("user,item,prediction\na,x,1\nb,y,1\n", "--loss log", "needs numbers from 0 to 1"),
        ("user,item,prediction\na,x,1\nb,y,1\n", "--loss hinge", "squared, absolute, log, kl"),
        ("user,item,prediction\na,x,1\nb,y,1\n", "--epsilon -1", "at least 0"),
        ("user,item,prediction\na,x,1\nb,y,1\n", "--outside test.csv", "one of its inputs"),
    ],
)
def test_bad_input_is_named(small, predictions, options, message):
    assert message in small(predictions, *options.split(), code=2).err


def test_a_test_set_that_leaves_no_training_data_is_refused(project):
    with pytest.raises(InputError, match="No observations are left"):
        project.evaluate(None, cells(TRUTH, SEEN), rank=RANK)


@pytest.fixture
def small(cli, tmp_path):
    (tmp_path / "train.csv").write_text("user,item,value\na,y,1\nb,x,5\n")
    (tmp_path / "test.csv").write_text("user,item,value\na,x,4\nb,y,2\n")

    def run(predictions, *options, code=0):
        (tmp_path / "m.csv").write_bytes(predictions.encode())
        return cli(
            "evaluate",
            "train.csv",
            "--rank",
            1,
            "--test",
            "test.csv",
            "--predictions",
            "m.csv",
            *options,
            code=code,
        )

    return run
