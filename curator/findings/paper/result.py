"""What a reproduction gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from curator.output.blocks import Block, Column, Sentence, Table
from curator.output.result import Result, as_json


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
