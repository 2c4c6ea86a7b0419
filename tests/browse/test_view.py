"""Windows, lists and the map, against NetworkX and a dense matrix."""

import networkx as nx
import polars as pl
import pytest

from curator import InputError, Project
from curator.browse.lists import EntityQuery
from curator_datasets.demo import fill
from curator_datasets.library import generate

RANK = 10


@pytest.fixture(scope="module")
def graph():
    library = generate()
    graph = nx.Graph(library.ratings.select("reader", "book").rows())
    graph.add_nodes_from(library.books["book"])
    return graph


@pytest.fixture(scope="module")
def view():
    project = Project()
    fill(project)
    return project.view()


def everything(listing):
    return [entity for offset in range(0, listing.total, 170) for entity in listing.window(offset, 170)]


@pytest.mark.parametrize("side", ["users", "items"])
def test_every_row_agrees_with_networkx(view, graph, side):
    cores = nx.core_number(graph)
    rows = everything(view.entities(EntityQuery(side), RANK))
    assert len({row.id for row in rows}) == view.totals[side]
    for row in rows:
        held = sum(cores[other] >= RANK for other in graph[row.id])
        assert (row.degree, row.core_number) == (graph.degree[row.id], cores[row.id])
        assert row.shortfall == max(0, RANK - held)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("sort", ["id", "label", "degree", "core_number", "shortfall"])
def test_sorting_holds_across_windows(view, sort, descending):
    rows = everything(view.entities(EntityQuery("items", sort=sort, descending=descending), RANK))
    keys = [getattr(row, sort) for row in rows]
    assert keys == sorted(keys, reverse=descending)


def test_filters_and_searches_give_true_totals(view, graph):
    books, core = generate().books, nx.k_core(graph, RANK)
    outside = books.filter(~pl.col("book").is_in(list(core)))

    def ids(**query):
        return {row.id for row in everything(view.entities(EntityQuery("items", **query), RANK))}

    assert ids(show="outside") == set(outside["book"])
    assert ids(show="inside") == set(books["book"]) & set(core)
    assert ids(show="outside", search="HERON") == set(
        outside.filter(pl.col("title").str.contains("Heron"))["book"]
    )
    assert ids(search="poetry") == set(books.filter(pl.col("genre").str.contains("poetry"))["book"])
    assert ids(search="%") == ids(search="') OR true --") == set()


def test_neighbours_and_members(view, graph):
    for entity in view.entities(EntityQuery("items"), RANK).window(0, 6):
        assert {row.id for row in everything(view.neighbours(entity, RANK))} == set(graph[entity.id])
    hills = generate().readers.filter(region="hills")["reader"]
    assert {row.id for row in everything(view.members("region", "hills", RANK))} == set(hills)
    shares = [group.share for group in view.groups("region").at(RANK)]
    assert shares == sorted(shares)
    assert shares[0] == len(set(hills) & set(nx.k_core(graph, RANK))) / len(hills)


@pytest.mark.parametrize("kind", ["bipartite", "undirected"])
def test_the_map_is_the_matrix_with_its_core_in_the_corner(kind):
    # A dense block of four, listed last, and two pairs that hang off it.
    pairs = [("a", "p"), ("b", "q")] + [(u, i) for u in "wxyz" for i in "pqrs"]
    project = Project()
    project.import_(pl.DataFrame(pairs, ["user", "item"], orient="row"), graph=kind)
    matrix = project.view().matrix()
    if kind == "bipartite":
        assert matrix.counts(6, 4).tolist() == [[1] * 4] * 4 + [[1, 0, 0, 0], [0, 1, 0, 0]]
    else:
        assert (matrix.counts(10, 10) == matrix.counts(10, 10).T).all()
        assert matrix.counts(10, 10)[:8, :8].sum() == 32
    assert matrix.counts(7, 31).sum() == pytest.approx(len(pairs) * (1 + (kind == "undirected")), abs=1e-3)


def test_an_empty_project_has_a_view():
    view = Project().view()
    assert view.at(3)["coverage"] == view.entities(EntityQuery(), 3).total == 0
    assert not view.matrix().shades(4, 9).any()


def test_a_copy_is_the_whole_project_and_overwrites_nothing(view, tmp_path):
    copy = tmp_path / "it's.duckdb"
    view.save_as(copy)
    assert Project.open(copy).audit(RANK, group="region").groups["hills"].total == 65
    with pytest.raises(InputError, match="already there"):
        view.save_as(copy)
