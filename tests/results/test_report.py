import lzma
import re
from pathlib import Path

import numpy as np
import pytest

from curator import Project
from curator.audit.result import Audit
from curator.findings.report.technical import cut_off
from curator.output.blocks import Column, Table
from tests.campaign import helpers


def test_a_report_is_self_contained_and_keeps_stored_text_inert(cli, tmp_path, no_child_process):
    project = helpers.films(tmp_path / "p.duckdb")
    club = "<script>a|b</script> $x$ ![](//x)"
    helpers.describe(
        project, "items", id=project.dump()["item"].unique(maintain_order=True)[:2], club=[club, "千"]
    )
    project.plan("connect", rank=2)
    project.export("csv", tmp_path / "t.csv")
    cli("report", "p.duckdb", "--group", "items:club:values", "--out", "r.html")
    page, card = ((tmp_path / name).read_text(encoding="utf-8") for name in ("r.html", "r.md"))
    assert page.count("<svg") >= 3
    assert "<script" not in page and not re.search(r'(src|href)="[^#]', page)
    assert r"| \<script\>a\|b\</script\> \$x\$ !\[\](//x) | 1 | 1 | 100.0% |" in card
    # 3 of 4 users, 2 of 4 items, 6 of 9 observations and 6 of 16 cells.
    assert "| 2 | 75.0% | 50.0% | 66.7% | 37.5% |" in card
    for title in ("Groups", "Plan", "Progress", "Method", "Caveats"):
        assert f"### {title}" in card and f"<h2>{title}</h2>" in page
    assert "Excluded" in card and not re.search(r"\bvalid\b", card)


def test_a_report_holds_the_other_commands_blocks(tmp_path, no_child_process, monkeypatch):
    project = helpers.project_of([(user, item, 3) for user in range(9) for item in {user, 0, 1}])
    plan = project.plan("connect", rank=2)
    added, blocks = Table("Added", [Column("Number", "n")], [{"n": 4321}]), Audit.blocks
    monkeypatch.setattr(Audit, "blocks", lambda audit: [*blocks(audit), added])
    card = project.report(tmp_path / "r.html").markdown.read_text(encoding="utf-8")
    assert plan.summary[-1] in card or plan.summary[0] in card
    assert "| 4,321 |" in card and "curator audit" not in card


@pytest.mark.parametrize("seed", range(5))
def test_a_cut_off_is_found_only_where_there_was_one(seed):
    rng = np.random.default_rng(seed)
    heavy = (rng.pareto(1, 5000) * 5).astype(int)
    assert cut_off(heavy, 10**6) is None
    assert cut_off(heavy[heavy >= 20], 10**6).least == 20
    assert cut_off(np.r_[heavy[heavy >= 5], 1, 3], 10**6).least == 5
    for mean, size in ((8, 1000), (50, 1000), (1000, 100_000), (30, 60)):
        assert cut_off(rng.poisson(mean, size), 10**6) is None
    assert cut_off(np.full(100, 39), partners=39) is None


def test_movielens_users_look_filtered_and_movietweetings_is_not_flattered(public_data, tmp_path):
    movielens, tweetings = Project(), Project()
    movielens.import_(public_data / "ml-100k/u.data")
    assert movielens.report(tmp_path / "a.html").filtered == {"users": 20}
    tweetings.import_(public_data / "movietweetings-100k/ratings.dat")
    report = tweetings.report(tmp_path / "b.html")
    row = re.search(r"^\| 5 \|.*", report.markdown.read_text(), re.MULTILINE)[0]
    assert [round(float(share)) for share in re.findall(r"([\d.]+)%", row)[2:]] == [68, 6]
    assert not report.filtered


def test_a_project_of_the_first_format_gets_a_report(tmp_path):
    stored = Path(__file__).parents[1] / "store/format-1.duckdb.xz"
    (tmp_path / "p.duckdb").write_bytes(lzma.decompress(stored.read_bytes()))
    card = Project(tmp_path / "p.duckdb").report(tmp_path / "r.html").markdown.read_text("utf-8")
    assert "The latest plan, number" in card and "### Progress" in card
