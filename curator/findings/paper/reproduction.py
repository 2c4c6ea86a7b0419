"""The paper's experiments on whichever of its datasets a folder holds, beside what the paper states."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from curator.audit.tails import log10_samples_for_random_node, nodes_below, share_with_degree
from curator.control import OnProgress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.files import written_whole
from curator.findings.paper import drawings
from curator.output.blocks import Block, Column, Sentence, Table
from curator.output.result import Result, as_json

if TYPE_CHECKING:
    from curator.audit.disagreement import WorldsReport
    from curator.audit.result import Audit
    from curator.audit.tails import Tail

MOVIELENS_RANK = 50
# Each dataset's folder, and the names that its main file may have.
FILES = {"ml-100k": ("u.data",), "fb15k-237": ("train.txt.gz", "train.txt"), "cora": ("cora.cites",)}

UNSTATED = "not stated"
# Figure, occupation, the paper's words, the lowest core number that they mean, and the paper's share.
GROUP_CLAIMS = (
    ("Figure 3c", "homemaker", "in a core above 50", 51, "25%"),
    ("Figure 3c", "technician", "in a core above 80", 81, "40%"),
    ("Figure 3d", "technician", "passing at rank 60", 60, "67%"),
    ("Figure 3d", "homemaker", "passing at rank 60", 60, "14%"),
)
BOOK_CROSSING = {8: "100%", 10: "58.8%", 20: "11.3%", 100: "0.2%"}


@dataclass(frozen=True)
class Comparison:
    """One figure as the paper states it, and as it comes out here."""

    where: str
    quantity: str
    paper: str
    ours: str
    value: float | None = None


@dataclass(frozen=True)
class Reproduction(Result):
    folder: Path
    files: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]

    def blocks(self) -> Iterator[Block]:
        headings = {"Where": "where", "Quantity": "quantity", "Paper": "paper", "Here": "ours"}
        columns = [Column(heading, name, is_text=True) for heading, name in headings.items()]
        yield Table("The paper's figures beside ours", columns, as_json(self.comparisons))
        yield from map(Sentence, self.notes)
        yield Sentence(f"Wrote {', '.join(self.files)} to {self.folder}.")

    def to_markdown(self) -> str:
        table = ["| Where | Quantity | Paper | Here |", "|---|---|---|---|"]
        table += [f"| {row.where} | {row.quantity} | {row.paper} | {row.ours} |" for row in self.comparisons]
        pictures = [f"![{Path(name).stem}]({name})" for name in self.files if name.endswith(".svg")]
        return (
            "\n\n".join(["# The paper's figures beside ours", "\n".join(table), *self.notes, *pictures])
            + "\n"
        )


@dataclass(frozen=True)
class PaperSettings:
    worlds: int
    cora_rank: int
    seed: int
    progress: OnProgress | None
    stop: StopSignal | None


@dataclass
class _Run:
    """`new_project` gives an empty `Project`: a reproduction uses only what any curator can."""

    new_project: Callable[[], Any]
    settings: PaperSettings
    texts: dict[str, str] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tails: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)

    def movielens(self, ratings: Path) -> None:
        project, name = self._imported(ratings), "MovieLens 100k"
        project.attributes(ratings.with_name("u.user"), "users", names="id,age,gender,occupation,zip")
        audit, tails = project.audit(MOVIELENS_RANK, group="occupation"), project.tails()
        report = self._worlds(project, name, MOVIELENS_RANK)
        self.tails[name] = {
            side: audit.entities.filter(side=side)["degree"].to_numpy() for side in ("users", "items")
        }
        self.texts |= {
            "figure-3a.svg": drawings.worst_case(f"{name}, rank {MOVIELENS_RANK}", report),
            "figure-3b.svg": drawings.pairwise(f"{name}, rank {MOVIELENS_RANK}", report),
            "figure-3c.svg": drawings.core_distribution(audit.group_curves),
            "figure-3d.svg": drawings.passing(audit.group_curves),
        }
        self.comparisons += [
            _tail_claims("Figure 2a", "MovieLens users", tails.users),
            _tail_claims("Figure 2a", "MovieLens items", tails.items),
            *_worlds_claims("3", "MovieLens", report, stated=True),
            *_groups_claims(audit),
        ]

    def freebase(self, triples: Path) -> None:
        project = self._imported(triples, graph="directed", user=1, predicate=2, item=3)
        facts, tails = project.dump(repeats=True), project.tails()
        self.tails["FB15k-237, over all predicates"] = {
            name: facts[column].unique_counts().to_numpy()
            for name, column in (("subjects", "user"), ("objects", "item"))
        }
        self.comparisons += [
            _tail_claims("Figure 2a", "FB15k-237 subjects", tails.users),
            _tail_claims("Figure 2a", "FB15k-237 objects", tails.items),
        ]
        self.notes.append(
            "FB15k-237 is its training split. Figure 2a counts every fact, and α is of distinct pairs."
        )

    def cora(self, citations: Path) -> None:
        project, rank = self._imported(citations, graph="undirected"), self.settings.cora_rank
        degrees, report = (
            project.audit(rank).entities["degree"].to_numpy(),
            self._worlds(project, "Cora", rank),
        )
        self.texts |= {
            "figure-5a.svg": drawings.degree_tails({"Cora": {"papers": degrees}}),
            "figure-7.svg": drawings.disagreement(f"Cora, rank {rank}", report),
        }
        self.comparisons += [
            _tail_claims("Figure 5a", "Cora papers", project.tails().users),
            *_worlds_claims("7", "Cora", report, stated=False),
        ]
        self.notes.append(f"The paper states no rank for Cora. Here it is {rank}, on the undirected graph.")

    def _imported(self, path: Path, **options: Any) -> Any:
        project = self.new_project()
        project.import_(path, **options, progress=self.settings.progress, stop=self.settings.stop)
        return project

    def _worlds(self, project: Any, name: str, rank: int) -> Any:
        given = self.settings
        report = project.worlds(
            rank, worlds=given.worlds, seed=given.seed, progress=given.progress, stop=given.stop
        )
        raise_if_stopped(given.stop)
        self.notes += [f"{name}: {note}" for note in report.notes]
        return report


def reproduce(new_project: Callable[[], Any], data: Path, out: Path, settings: PaperSettings) -> Reproduction:
    found = {name: _main_file(data, name) for name in FILES}
    if not any(found.values()):
        wanted = ", ".join(f"{name}/{files[0]}" for name, files in FILES.items())
        raise InputError(f"{data} holds none of {wanted}.", "`curator datasets` says where to get them.")
    _make_folder(out)
    run = _Run(new_project, settings, comparisons=_table_2_claims())
    run.texts["table-2.csv"] = pl.DataFrame(map(asdict, run.comparisons)).drop("where").write_csv()
    for (name, path), experiment in zip(found.items(), (run.movielens, run.freebase, run.cora), strict=True):
        if path is None:
            run.notes.append(
                f"The figures of {name} are left out: see `curator datasets {name}` for its files."
            )
        else:
            experiment(path)
    if run.tails:
        run.texts["figure-2a.svg"] = drawings.degree_tails(run.tails)
    comparisons = sorted(run.comparisons, key=lambda row: row.where)
    result = Reproduction(out, (*sorted(run.texts), "comparison.md"), tuple(comparisons), tuple(run.notes))
    for name, text in (run.texts | {"comparison.md": result.to_markdown()}).items():
        with written_whole(out / name) as draft:
            draft.write_text(text, encoding="utf-8")
    return result


def _main_file(data: Path, name: str) -> Path | None:
    return next(filter(Path.is_file, (data / name / file for file in FILES[name])), None)


def _make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {out}: {error.strerror}.", "Choose another --out."
        ) from error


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
