"""Running the paper's experiments on whichever of its datasets a folder holds."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.control import OnProgress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.files import written_whole
from curator.findings.paper import drawings
from curator.findings.paper.result import Comparison, Reproduction

MOVIELENS_RANK = 50
# Each dataset's folder, and the names that its main file may have.
FILES = {"ml-100k": ("u.data",), "fb15k-237": ("train.txt.gz", "train.txt"), "cora": ("cora.cites",)}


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
