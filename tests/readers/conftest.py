import pytest

from curator.data.options import ReadingOptions
from curator.data.readers.observations import read_observations
from curator.data.readers.options import ImportOptions
from curator.options import checked, declared


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read():
    def read(data, graph="bipartite", **options):
        return read_observations(
            data, graph, ImportOptions(**checked(declared(ReadingOptions), options)), lambda rows: None
        )

    return read


@pytest.fixture(scope="session")
def rows(read):
    """A source's observations as (user, item, value), or as pairs if it has no values."""

    def rows(data, **options):
        found = read(data, **options)
        columns = [found.user_ids.gather(found.users), found.item_ids.gather(found.items)]
        if found.values is not None:
            classes = [None] * len(found.users) if found.classes is None else found.classes
            columns.append([word or number for word, number in zip(classes, found.values, strict=True)])
        return list(zip(*columns, strict=True))

    return rows
