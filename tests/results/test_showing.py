import pickle
from xml.dom import minidom

import pytest

from curator import InputError
from curator.output.charts import bar_chart
from tests.campaign import helpers

HOSTILE = "_<script>$x^$</script>"


@pytest.fixture
def shown(tmp_path, no_child_process):
    project = helpers.films(tmp_path / "p.duckdb")
    helpers.describe(project, "users", id=["ann", "bob", "007", "NA"], club=[HOSTILE, HOSTILE, "b", "b"])
    plan = project.plan("connect", rank=2)
    return {
        "plan": plan,
        "check": project.plan_check([]),
        "explain": project.explain(task=plan.tasks["task_id"][0]),
        "export": project.export("csv", tmp_path / "t.csv"),
        "collect": project.collect(tmp_path / "t.csv"),
        "status": project.status(),
        "audit": project.audit(2, group="club:values"),
        "tails": project.tails(),
        "report": project.report(tmp_path / "r.html"),
    }


def test_every_result_has_both_spellings_of_summary_and_shows_in_a_notebook(shown):
    for result in shown.values():
        assert list(result.summary) == result.summary() != []
        assert pickle.loads(pickle.dumps(result.summary)) == result.summary
        page = result._repr_html_()
        assert page.count("<svg") == len(result.charts) and "<script" not in page
    assert {name for name, result in shown.items() if result.charts} == {"plan", "status", "audit", "tails"}
    assert shown["plan"].tasks["task_id"][0] in shown["plan"]._repr_html_()


def test_a_chart_is_saved_as_its_name_says(tmp_path):
    chart = bar_chart("Two bars.", [HOSTILE, "b"], {HOSTILE: [1, None], "c": [2, 3]}, "Tasks")
    chart.save(tmp_path / "a.svg")
    chart.save(tmp_path / "a.PNG")
    texts = minidom.parse(str(tmp_path / "a.svg")).getElementsByTagName("text")
    assert [text.firstChild.data.strip() for text in texts].count(HOSTILE) == 2
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="svg or"):
        chart.save(tmp_path / "a.doc")
