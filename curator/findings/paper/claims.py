"""What the paper states, beside what the same question gives here."""

from typing import TYPE_CHECKING

from curator.audit.tails import log10_samples_for_random_node, nodes_below, share_with_degree
from curator.findings.paper.result import Comparison

if TYPE_CHECKING:
    from curator.audit.disagreement import WorldsReport
    from curator.audit.result import Audit
    from curator.audit.tails import Tail

UNSTATED = "not stated"
# Figure, occupation, the paper's words, the lowest core number that they mean, and the paper's share.
GROUP_CLAIMS = (
    ("Figure 3c", "homemaker", "in a core above 50", 51, "25%"),
    ("Figure 3c", "technician", "in a core above 80", 81, "40%"),
    ("Figure 3d", "technician", "passing at rank 60", 60, "67%"),
    ("Figure 3d", "homemaker", "passing at rank 60", 60, "14%"),
)
BOOK_CROSSING = {8: "100%", 10: "58.8%", 20: "11.3%", 100: "0.2%"}


def _table_2_claims() -> list[Comparison]:
    samples = 10 ** log10_samples_for_random_node(2.5, 5, 1e7)
    thin = nodes_below(2.5, 5, 1e7, 100)
    law = "α = 2.5, x_min = 5, 10⁷ nodes"
    shares = {rank: share_with_degree(2.38, 8, rank) for rank in BOOK_CROSSING}
    return [
        Comparison(
            "Table 2",
            f"Samples to see a random node ({law})",
            "2 × 10ⁿ, n not verified",
            f"{samples:.2e}",
            samples,
        ),
        Comparison(
            "Table 2",
            "Nodes with under 100 observations (the same)",
            "over 9.9 million",
            f"{thin:,.0f}",
            thin,
        ),
        *(
            Comparison(
                "Table 2",
                f"Book Crossing users at rank {rank} (α = 2.38, x_min = 8)",
                BOOK_CROSSING[rank],
                f"{share:.1%}",
                share,
            )
            for rank, share in shares.items()
        ),
    ]


def _tail_claims(where: str, name: str, found: "Tail") -> Comparison:
    ours = "too little data" if found.alpha is None else "not a power law"
    if found.shift is not None and found.shift < 0:
        ours = f"Lomax, α = {found.alpha:.2f} ({found.low:.2f} to {found.high:.2f})"
    if found.power_law:
        ours = f"α = {found.alpha:.2f} ({found.low:.2f} to {found.high:.2f}) from degree {found.x_min}"
    return Comparison(
        where, f"Degrees of {name}", "heavy-tailed", ours, found.alpha if found.power_law else None
    )


def _groups_claims(audit: "Audit") -> list[Comparison]:
    rows = []
    for where, group, words, rank, paper in GROUP_CLAIMS:
        assert audit.group_curves is not None
        for found in audit.group_curves.filter(group=group, rank=min(rank, audit.max_core + 1)).to_dicts():
            ours = f"{found['coverage']:.0%} ({found['in_core']} of {found['total']})"
            rows.append(Comparison(where, f"{group.capitalize()}s {words}", paper, ours, found["coverage"]))
    return rows


def _worlds_claims(figure: str, name: str, report: "WorldsReport", stated: bool) -> list[Comparison]:
    """The paper gives numbers for MovieLens only."""
    low, high = report.pairwise_medians
    setting = f"{name}, rank {report.rank}, {report.worlds} worlds"
    rows = [
        (
            "a",
            f"Median worst-case NAE ({setting})",
            "0.77",
            f"{report.median_max_nae:.2f}",
            report.median_max_nae,
        ),
        ("b", "Median NAE of a pair of worlds, over pairs", "0.23 to 0.49", f"{low:.2f} to {high:.2f}", high),
        ("", "Worst fit error", "under 1e-3", f"{report.fit_error:.1e}", report.fit_error),
        ("", "Worst rank error", "under 1e-2", f"{report.rank_error:.1e}", report.rank_error),
    ]
    return [
        Comparison(f"Figure {figure}{panel}", quantity, paper if stated else UNSTATED, ours, value)
        for panel, quantity, paper, ours, value in rows
    ]
