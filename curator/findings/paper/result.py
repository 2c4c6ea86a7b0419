"""What a reproduction gives."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.output.showing import Shown

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Comparison:
    """One figure as the paper states it, and as it comes out here."""

    where: str
    quantity: str
    paper: str
    ours: str
    value: float | None = None


@dataclass(frozen=True)
class Reproduction(Shown):
    folder: Path
    files: tuple[str, ...]
    comparisons: tuple[Comparison, ...]
    notes: tuple[str, ...]

    _TABLES = ("_figures",)

    @property
    def _figures(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.comparisons)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"folder": str(self.folder)}

    def to_markdown(self) -> str:
        table = ["| Where | Quantity | Paper | Here |", "|---|---|---|---|"]
        table += [f"| {row.where} | {row.quantity} | {row.paper} | {row.ours} |" for row in self.comparisons]
        pictures = [f"![{Path(name).stem}]({name})" for name in self.files if name.endswith(".svg")]
        return (
            "\n\n".join(["# The paper's figures beside ours", "\n".join(table), *self.notes, *pictures])
            + "\n"
        )
