"""A served race opens its own rounds, also after the server was killed."""

import pytest

from tests.serving.helpers import Served, eventually, own_process, running
from tests.verdict.test_pools import LABELS, NAMES, TABLE, pool_of


def label_all(server):
    for user in ("ann", "bob"):
        while (reply := server.get(user, "/next")).status_code == 200:
            task = reply.json()
            assert server.answer(user, task["task_id"], value=NAMES[LABELS[int(task["item"][1:])]]).is_success


@pytest.mark.slow
def test_a_race_runs_to_its_end_and_the_organiser_sees_it(tmp_path):
    project = pool_of(tmp_path / "p.duckdb", ["ann", "bob"])
    TABLE.write_csv(models := tmp_path / "models.csv")
    project.plan("test", predictions=models, tolerance=0.05, budget=20)
    project.links(everyone=True)
    with own_process(project.path) as (_, url), (server := Served(project, url)).http:
        label_all(server)
    with running(project) as server:

        def best():
            label_all(server)
            verdict = project.stored_verdict()
            return verdict and verdict.best

        eventually(best, "m11", seconds=120)
        page = server.http.get(server.links.organiser_url)
    assert len(project.plans()) > 1 and not project.status().tasks["sent"]
    assert "m11 is the best of 12 models" in page.text
