import numpy as np
import pytest

from curator.compute.graph.sample import SampleGraph


class Dense:
    """The oracle: a dense Jacobian at random real points."""

    @staticmethod
    def rows(graph, rank, users, items):
        points = np.random.default_rng(7).standard_normal((graph.num_nodes, rank))
        first, second = np.asarray(users, int), np.asarray(items, int) + graph.item_offset
        rows = np.zeros((len(first), graph.num_nodes, rank))
        rows[np.arange(len(first)), first] += points[second]
        rows[np.arange(len(first)), second] += points[first]
        return rows.reshape(len(first), graph.num_nodes * rank)

    def rank(self, graph, rank, users, items):
        return np.linalg.matrix_rank(self.rows(graph, rank, users, items)) if len(users) else 0

    def free(self, graph, rank):
        """What observing every cell would remove, less what the observations do."""
        users, items = np.indices((graph.num_users, graph.num_items)).reshape(2, -1)
        return self.rank(graph, rank, users, items) - self.rank(graph, rank, graph.users, graph.items)

    def determined(self, graph, rank, users, items):
        from scipy.linalg import null_space

        motions = null_space(self.rows(graph, rank, graph.users, graph.items))
        return np.abs(self.rows(graph, rank, users, items) @ motions).max(axis=1, initial=0) < 1e-9

    @staticmethod
    def graph(seed, kind="bipartite", largest=14):
        """Two communities of random density, with a few links between them and some stragglers."""
        rng = np.random.default_rng(seed)
        users, items = rng.integers(3, largest + 1, 2).tolist()
        items = items if kind == "bipartite" else users
        user_groups, item_groups = (rng.choice(3, size, p=[0.5, 0.35, 0.15]) for size in (users, items))
        item_groups = item_groups if kind == "bipartite" else user_groups
        density = np.full((3, 3), rng.choice([0, 0.05, 0.3]))
        density[[0, 1], [0, 1]] = rng.uniform(0.3, 1.2, 2)
        observed = rng.random((users, items)) < density[user_groups][:, item_groups]
        return SampleGraph.from_pairs(*np.nonzero(observed), users, items, kind)

    @staticmethod
    def two_blocks(size, bridges, kind="bipartite"):
        observed = np.kron(np.eye(2), np.ones((size, size)))
        observed[np.arange(bridges), size + np.arange(bridges)] = 1
        return SampleGraph.from_pairs(*np.nonzero(observed), 2 * size, 2 * size, kind)


@pytest.fixture
def dense():
    return Dense()


@pytest.fixture
def probes_only(monkeypatch):
    """Make small graphs take the path that large ones do."""
    from curator.compute.rigidity import exact, freedom

    monkeypatch.setattr(freedom, "QUICK_WORK", -1)
    monkeypatch.setattr(exact, "MAX_SETTINGS", -1)


@pytest.fixture
def probes_first(monkeypatch):
    from curator.compute.rigidity import exact, freedom

    monkeypatch.setattr(freedom, "QUICK_WORK", -1)
    monkeypatch.setattr(exact, "MAX_SETTINGS", 12)
