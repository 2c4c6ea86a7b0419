import pytest

from curator.store.engines.engine import Engine
from curator.store.engines.streamed import StreamedGraph

AMPLE = 1_000_000  # The bound is on the whole process, which here holds the other tests' leavings too.


@pytest.fixture
def cramped(monkeypatch):
    """Options under which a small graph is handled as a huge one: in many batches, and many bands."""
    monkeypatch.setattr(Engine, "rows", property(lambda engine: 97 if engine.streams else 1 << 20))
    monkeypatch.setattr(StreamedGraph, "room_for_links", lambda graph: 1 + graph.num_observations // 4)
    return {"memory": AMPLE}
