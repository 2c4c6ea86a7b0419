"""Predictions as other tools write them are judged rightly, or refused with the cause."""

import json
from functools import cache

import numpy as np
import polars as pl
import pytest

from curator import InputError, Project

USERS, ITEMS = 9, 11
_random = np.random.default_rng(3)
STARS = _random.integers(1, 6, (USERS, ITEMS))
IS_TEST = _random.permuted(np.tile(np.arange(ITEMS) < 6, (USERS, 1)), axis=1)
GUESS = (STARS + _random.normal(0, 1, STARS.shape)).clip(0.5, 5.5).round(4)
RANKS = np.argsort(np.argsort(np.where(IS_TEST, -GUESS, np.inf)), axis=1) + 1
CLASSES = np.array(["heron", "kite", "wren"])
KINDS = STARS % 3
GUESSED_KINDS = np.where(_random.random(STARS.shape) < 0.7, KINDS, (KINDS + 1) % 3)
RIGHT = {
    "squared": np.square(GUESS - STARS)[IS_TEST].mean(),
    "precision@2": (STARS >= 4)[RANKS <= 2].mean(),
    "accuracy": (GUESSED_KINDS == KINDS)[IS_TEST].mean(),
}


def cells(where=IS_TEST, **columns):
    """Each user's rows, best first."""
    users, items = np.nonzero(where)
    order = np.lexsort((RANKS[users, items], users))
    users, items = users[order], items[order]
    given = {name: each[users, items] for name, each in columns.items()}
    return pl.DataFrame({"user": users + 1, "item": items + 1} | given)


def project_of(**columns):
    project = Project()
    project.import_(cells(~IS_TEST, **columns))
    project.attributes(pl.DataFrame({"item": np.arange(ITEMS) + 1, "shelf": "a"}), "items", id="item")
    return project


@cache
def by_stars():
    return project_of(value=STARS)


@pytest.fixture(scope="module")
def judge():
    """By stars, by words or by numbered classes."""
    truths = {"stars": STARS, "words": CLASSES[KINDS], "codes": KINDS + 1}
    projects = {name: project_of(value=truth) for name, truth in truths.items()}

    def judged(model, loss=None, by="stars"):
        test = cells(value=truths[by])
        return (
            projects[by].verdict({"m": model}, test=test, design="uniform", loss=loss).models["m"]["estimate"]
        )

    return judged


@pytest.fixture
def saved(tmp_path):
    def save(header, row, name="m.csv", where=IS_TEST):
        columns = {"star": STARS, "guess": GUESS, "rank": RANKS, "kind": KINDS, "said": GUESSED_KINDS}
        columns |= {"word": CLASSES[GUESSED_KINDS], "true": CLASSES[KINDS], "sure": GUESS / 6}
        columns |= {"masked": np.where(IS_TEST, GUESS, -np.inf), "far": 9 - GUESS, "code": GUESSED_KINDS + 1}
        columns |= {"upper": np.char.upper(CLASSES[GUESSED_KINDS]), "gap": 2 * RANKS, "whole": GUESS.round()}
        columns |= {"liked": (STARS >= 4).astype(int), "back": 7 - RANKS}
        lines = [row.format(**each) for each in cells(where, **columns).iter_rows(named=True)]
        (tmp_path / name).write_text("\n".join([header, *lines]).strip() + "\n")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("header", "row", "loss"),
    [
        ("uid,iid,r_ui,est,details", "{user},{item},{star},{guess},{{}}", "squared"),
        ("user_id,item_id,score,rating", "{user},{item},{guess},{star}", "squared"),
        ("col_user,col_item,col_rating,col_prediction", "{user},{item},{star},{guess}", "squared"),
        ("userId,movieId,rating,svd", "{user},{item},{star},{guess}", "squared"),
        ("userId,movieId,score,svd,timestamp", "{user},{item},{star},{guess},1500000000", "squared"),
        (",user,item,y_true,y_pred,error", "7,{user},{item},{star},{guess},{sure}", "squared"),
        ("user,item,rating,als", "{user}.0,{item}.0,{star}.0,{guess}", "squared"),
        ("user,item,title,rating", "{user},{item},{word},{guess}", "squared"),
        ("user,item,prediction_std,prediction", "{user},{item},{sure},{guess}", "squared"),
        ("", "{user} {item} {star} {guess}", "squared"),
        ("", "{user}\t{item}\t{guess}\t1500000000", "squared"),
        ("user,item,rank", "{user},{item},{rank}", "precision@2"),
        ("user,item,rating,predictedRank", "{user},{item},{star},{gap}", "precision@2"),
        ("user,item,fold,score", "{user},{item},1,{guess}", "precision@2"),
        ("user,item,distance", "{user},{item},{far}", "precision@2"),
        ("user,item,rank,score", "{user},{item},{rank},{whole}", "precision@2"),
        ("user_id:token,item_id:token,score:float", "{user},{item},{sure}", "precision@2"),
        ("", "{user}\t{item}\t{rank}", "precision@2"),
        ("user,item,predicted_at,n_predictions,svd", "{user},{item},1500000000,{whole},{guess}", "squared"),
        ("user,item,prediction_id,predictionTime,score", "{user},{item},{gap},{sure},{guess}", "squared"),
        ("user,item,rank_pred", "{user},{item},{rank}", "precision@2"),
        ("user,item,distance_score", "{user},{item},{far}", "precision@2"),
        ("user,item,score", "{user},{item},{back}", "precision@2"),
        ("user,item,label,score", "{user},{item},{liked},{sure}", "precision@2"),
        ("qid,docid,docno,rank,score", "{user},1{item},{item},{rank},{guess}", "precision@2"),
        ("", "{user} Q0 {item} {rank} {guess} bm25", "precision@2"),
    ],
)
def test_the_predictions_are_found_among_other_columns(judge, saved, header, row, loss):
    assert judge(saved(header, row), loss) == pytest.approx(RIGHT[loss])


@pytest.mark.parametrize(
    ("header", "row", "by"),
    [
        ("user,item,prediction", "{user},{item},{upper}", "words"),
        ("user,item,label,score", "{user},{item},{word},{sure}", "words"),
        ("user,item,text,label,score", "{user},{item},a {true},{word},{sure}", "words"),
        ("user,item,label,bert", "{user},{item},{true},{word}", "words"),
        ("user,item,prediction_score,prediction_label", "{user},{item},{sure},{word}", "words"),
        ("user,item,score,label", "{user},{item},{sure},{code}", "codes"),
    ],
)
def test_labels_are_found_in_any_letter_case(judge, saved, header, row, by):
    assert judge(saved(header, row), "accuracy", by) == pytest.approx(RIGHT["accuracy"])


@pytest.mark.parametrize(
    ("header", "row", "loss", "by", "cause"),
    [
        (
            "user,item,prediction",
            "{user},{item},LABEL_{said}",
            None,
            "words",
            "'LABEL_0', which is none.*heron",
        ),
        ("user,item,prediction", "{user},{item},{said}", None, "words", "none of the classes"),
        ("user,item,prediction", "{user},{item},{word:.4}", None, "words", "'hero', which is none"),
        ("user,item,prediction", "{user},{item},{said}", "accuracy", "codes", "'0', which is none"),
        ("user,item,score", "{user},{item},{sure}", "accuracy", "codes", "may only order"),
        ("user,item,prediction", "{user},{item},{word}", None, "stars", "needs finite numbers"),
        ("user,item,rating", "{user},{item},{star}", None, "stars", "the test's own answers"),
        ("", "{user},{item},{star}", None, "stars", "the test's own answers"),
        ("user,item,svd,confidence", "{user},{item},{guess},{far}", None, "stars", "svd, confidence"),
        ("user,item,label,score", "{user},{item},LABEL_{said},{guess}", None, "codes", "label, score"),
        ("user,item,label,score", "{user},{item},LABEL_{said},{guess}", "accuracy", "codes", "LABEL_0"),
        ("user,item,prediction", "{user},{item},{sure}", "accuracy", "codes", "none of the classes"),
        ("user,item,y_true", "{user},{item},{star}", None, "stars", "no column of predictions"),
        ("user,item,rating,svd,knn", "{user},{item},{star},{guess},{far}", None, "stars", "svd, knn"),
        ("user,item,pred_a,pred_b", "{user},{item},{guess},{far}", None, "stars", "pred_a, pred_b"),
        ("user,item,rank", "{user},{item},{rank}", None, "stars", "holds ranks"),
        ("", "{user},{item},{rank}", None, "stars", "holds ranks"),
        ("user,item,score", "{user},{item},{sure}", None, "stars", "may only order"),
        ("", "{user} Q0 {item} {rank} {guess} bm25", None, "stars", "may only order"),
        ("", "{user},{item},{gap}", "precision@2", "stars", "runs like ranks"),
        ("user,item,score", "{user},{item},{rank}", "precision@2", "stars", "runs like ranks"),
        ("user,item,prediction", "{user},{item},{rank}", "precision@2", "stars", "runs like ranks"),
        ("user,item,nearness", "{user},{item},{far}", "precision@2", "stars", "runs like ranks"),
        ("", "{user},{rank},{item}", "precision@2", "stars", "runs like ranks"),
        ("user,item,rank", "{user},{item},{guess}", "precision@2", "stars", "no whole numbers"),
        ("user,item,rank", "{user},{item},#{rank}", "precision@2", "stars", "no whole numbers"),
        ("user,item,clicked", "{user},{item},{liked}", "precision@2", "stars", "the test's own answers"),
        ("user,item,rating,fold,count", "{user},{item},{star},{kind},{code}", None, "stars", "own answers"),
        ("user,item,rank,score", "{user},{item},{rank},{far}", "precision@2", "stars", "different orders"),
    ],
)
def test_what_could_be_read_two_ways_or_does_not_fit_the_data_is_refused(
    judge, saved, header, row, loss, by, cause
):
    with pytest.raises(InputError, match=cause):
        judge(saved(header, row), loss, by)


def test_a_column_can_be_named(judge, saved):
    path = saved("user,item,rating,svd,knn,rank", "{user},{item},{star},{guess},{far},{rank}")
    assert judge(f"{path}:svd") == pytest.approx(RIGHT["squared"])
    assert judge(f"{path}:rank", "precision@2") == pytest.approx(RIGHT["precision@2"])
    both = by_stars().evaluate([f"{path}:svd", f"{path}:knn"], cells(value=STARS), rank=1).risks
    assert both.filter(part="all").select("model", "estimate").row(0) == (
        "svd",
        pytest.approx(RIGHT["squared"]),
    )
    with pytest.raises(InputError, match="no column 'als'"):
        judge(f"{path}:als")


def test_shuffled_ranks_are_not_taken_for_scores(judge, tmp_path):
    ranks = cells(score=RANKS).sort("item")
    ranks.write_csv(path := tmp_path / "m.csv")
    with pytest.raises(InputError, match="runs like ranks"):
        judge(path, "precision@2")
    with pytest.raises(InputError, match="like a list of items or their ranks"):
        judge(ranks.pivot("item", index="user"), "precision@2")
    assert judge(f"{path}:score", "precision@2") < RIGHT["precision@2"]


def test_a_test_whose_labels_are_spelled_another_way_is_refused():
    project, model = project_of(value=CLASSES[KINDS]), cells(prediction=CLASSES[GUESSED_KINDS])
    for answers in (KINDS, CLASSES.astype("U1")[KINDS]):
        with pytest.raises(InputError, match="no class in common"):
            project.verdict(model, test=cells(value=answers), design="uniform")


def test_a_stray_label_of_a_model_that_knows_every_class_is_wrong(judge):
    labels = CLASSES[GUESSED_KINDS].astype("U9")
    labels[tuple(np.argwhere(IS_TEST & (GUESSED_KINDS == KINDS))[0])] = "unsure"
    expected = RIGHT["accuracy"] - 1 / IS_TEST.sum()
    assert judge(cells(prediction=labels), by="words") == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["squared", "precision@2"])
def test_masked_cells_have_no_prediction(judge, saved, loss):
    path = saved("user_id,item_id,score", "{user},{item},{masked}", where=np.ones_like(IS_TEST))
    assert judge(path, loss) == pytest.approx(RIGHT[loss])
    risks = by_stars().evaluate(path, cells(value=STARS), rank=1, worlds=2).risks
    assert risks["estimate"][0] == pytest.approx(RIGHT["squared"])


def test_lists_in_one_cell_and_nested_runs_are_read(judge, tmp_path):
    best = cells(RANKS <= 3, score=GUESS).cast({"item": pl.String})
    lists = best.group_by("user", maintain_order=True).agg("item", "score")
    lists.select(customer_id="user", prediction=pl.col("item").list.join(" ")).write_csv(
        tmp_path / "kaggle.csv"
    )
    lists.select("user", items="item").write_ndjson(tmp_path / "lists.jsonl")
    run = {user: dict(zip(items, scores, strict=True)) for user, items, scores in lists.rows()}
    (tmp_path / "run.json").write_text(json.dumps(run, indent=1))
    (tmp_path / "best.json").write_text(json.dumps({user: list(own) for user, own in run.items()}))
    for path in tmp_path.iterdir():
        assert judge(path, "precision@2") == pytest.approx(RIGHT["precision@2"]), path


def test_a_matrix_of_recommended_items_is_not_taken_for_scores(judge):
    best = np.argsort(-GUESS, axis=1)
    wide = pl.DataFrame(best[:, :5] + 1, list("12345")).insert_column(
        0, pl.Series("user", np.arange(USERS) + 1)
    )
    for model in (best, wide):
        with pytest.raises(InputError, match="like a list of items"):
            judge(model, "precision@2")


def test_a_plan_is_aimed_by_ranks_as_by_their_scores(saved):
    project = by_stars()
    plans = (
        project.plan("test", budget=2 * USERS, loss="precision@2", predictions=saved(*each))
        for each in [("user,item,rank", "{user},{item},{rank}"), ("", "{user} {item} {guess}")]
    )
    for plan in plans:
        asked = plan.tasks.select("user", "item").cast(pl.Int64)
        assert set(asked.rows()) == set(cells(RANKS <= 2).rows())


def test_word_labels_on_a_project_that_has_none_yet(saved, tmp_path):
    project, model = project_of(), saved("user,item,prediction", "{user},{item},{word}")
    found = project.verdict(model, test=cells(value=CLASSES[KINDS]), design="uniform")
    assert found.models["m"]["estimate"] == pytest.approx(RIGHT["accuracy"])
    project.plan("test", budget=int(IS_TEST.sum()), predictions=model)
    project.export(format="csv", out=tmp_path / "tasks.csv", scale="Heron,Kite,Wren")
    tasks = (
        pl.read_csv(tmp_path / "tasks.csv")
        .drop("value")
        .join(cells(value=CLASSES[KINDS]), on=["user", "item"])
    )
    tasks.write_csv(tmp_path / "answers.csv")
    project.collect(tmp_path / "answers.csv")
    assert project.verdict(model).models["m"]["estimate"] == pytest.approx(RIGHT["accuracy"])


def test_labels_that_look_like_numbers_keep_their_spelling(tmp_path):
    sections = np.array(["1.1", "1.10", "007"])
    tested = IS_TEST & (KINDS == 1)
    cells(tested, label=sections[KINDS]).write_csv(tmp_path / "test.csv")
    cells(prediction=sections[GUESSED_KINDS]).write_csv(tmp_path / "m.csv")
    found = project_of(label=sections[KINDS]).verdict(
        tmp_path / "m.csv", test=tmp_path / "test.csv", design="uniform"
    )
    assert found.models["m"]["estimate"] == pytest.approx((GUESSED_KINDS == 1)[tested].mean())


def test_one_file_can_hold_the_test_and_the_model(saved):
    path = saved("user,item,score,label", "{user},{item},{guess},{star}")
    found = by_stars().verdict(path, test=path, design="uniform")
    assert found.models["m"]["estimate"] == pytest.approx(RIGHT["squared"])


def by_definition(name, top, least):
    scores = []
    for stars, guesses, tested in zip(STARS, GUESS, IS_TEST, strict=True):
        hits = [
            star >= least
            for _, star in sorted(zip(guesses[tested], stars[tested], strict=True), reverse=True)
        ]
        gained, ideal = (
            sum(hit / np.log2(place + 2) for place, hit in enumerate(each[:top]))
            for each in (hits, sorted(hits, reverse=True))
        )
        scores.append(
            0 if not any(hits) else gained / ideal if name == "ndcg" else sum(hits[:top]) / sum(hits)
        )
    return np.mean(scores)


@pytest.mark.parametrize("name", ["ndcg", "recall"])
@pytest.mark.parametrize(("top", "least"), [(1, 4), (3, 5), (10, 3)])
def test_ndcg_and_recall_rank_each_users_test_rows(name, top, least):
    models = {"matrix": GUESS, "best": cells(IS_TEST & (top >= RANKS), rank=RANKS)}
    test = cells(value=STARS)
    found = by_stars().verdict(
        models, test=test, design="per-user", loss=f"{name}@{top}", relevant=least, passive=test
    )
    for own in found.models.values():
        assert own["estimate"] == pytest.approx(by_definition(name, top, least))
        assert own["passive"] == pytest.approx(own["estimate"])


def test_a_test_of_relevant_rows_alone_cannot_be_ranked():
    with pytest.raises(InputError, match="Every test row is relevant"):
        liked = cells(IS_TEST & (STARS >= 4), value=STARS)
        by_stars().verdict(GUESS, test=liked, design="uniform", loss="ndcg@3")


def test_a_planned_test_says_why_it_cannot_estimate_ndcg_and_recall():
    for loss in ("ndcg@5", "recall@5"):
        with pytest.raises(InputError, match="all of a person's items") as refusal:
            by_stars().plan("test", budget=9, predictions=GUESS, loss=loss)
        assert "precision@K or dcg@K" in refusal.value.hint
