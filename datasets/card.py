"""What is known about each public dataset, from the TOML files in cards/."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path, PurePosixPath

from curator.errors import InputError
from curator.output.blocks import Block, Column, Headline, NextStep, Sentence, Table
from curator.output.result import INLINE, NOT_IN_JSON, Result
from curator.shell import command_line
from curator.text import count


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str  # "algorithm:hex"
    size: int | None = None
    members: tuple[str, ...] = ()  # what to take out of an archive

    @property
    def name(self) -> str:
        return PurePosixPath(self.url).name

    @property
    def file_names(self) -> list[str]:
        """The files that it leaves in the folder."""
        return [PurePosixPath(member).name for member in self.members] or [self.name]


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    origin: str
    terms: str
    citation: str
    home: str
    notes: str
    files: tuple[str, ...]
    options: Mapping[str, str]  # keywords of `Project.import_`
    attributes: tuple[Mapping[str, str], ...]  # each the keywords of one `Project.attributes`
    counts: Mapping[str, int]  # rows, observations, users and items, before any attributes are added
    downloads: tuple[Download, ...]

    def steps(self, folder: Path) -> Iterator[NextStep]:
        """The commands that make a project from the files in `folder`."""
        project = f"{self.name}.duckdb"
        files = [folder / name for name in self.files]
        yield NextStep("import", {"into": project, **self.options}, files, "Import it")
        for keywords in map(dict, self.attributes):
            file = folder / keywords.pop("file")
            yield NextStep("attributes", keywords, [project, file], "Describe it")

    def commands(self, folder: Path) -> list[str]:
        return [command_line(step.command, *step.arguments, **step.options) for step in self.steps(folder)]


@dataclass(frozen=True)
class CardList(Result):
    datasets: list[Card]

    def blocks(self) -> Iterator[Block]:
        columns = (
            Column("Name", "name"),
            Column("Dataset", "title", is_text=True),
            Column("Fetches", lambda row: bool(row["downloads"])),
            Column("Observations", lambda row: row["counts"]["observations"]),
        )
        yield Table("", columns, [vars(one) for one in self.datasets])
        yield Sentence(
            "`curator datasets NAME` shows a card with its terms. Add --fetch to download the files."
        )


@dataclass(frozen=True)
class ShownCard(Result):
    card: Card = field(metadata=INLINE)
    fetched: list[Path]
    folder: Path = field(metadata=NOT_IN_JSON)

    def blocks(self) -> Iterator[Block]:
        card = self.card
        yield Headline(card.title)
        size = ", ".join(count(number, noun) for noun, number in card.counts.items())
        facts = {"Origin": card.origin, "Terms": card.terms, "Cite": card.citation, "Home": card.home}
        for heading, fact in {**facts, "Size": size, "Notes": card.notes}.items():
            yield Sentence(f"{heading + ':':<8}{fact}")
        if self.fetched:
            yield Sentence(
                f"Fetched {count(len(self.fetched), 'files')} into {self.folder}. The checksums match."
            )
        elif card.downloads:
            yield NextStep("datasets", {"fetch": True}, [card.name], "Fetch it")
        yield from card.steps(self.folder)


def cards() -> dict[str, Card]:
    files = sorted(resources.files("curator_datasets").joinpath("cards").iterdir(), key=str)
    found = (_parse(file.name.removesuffix(".toml"), file.read_text(encoding="utf-8")) for file in files)
    return {one.name: one for one in found}


def card(name: str) -> Card:
    known = cards()
    if name not in known:
        raise InputError(f"There is no dataset called {name!r}.", f"There are: {', '.join(known)}.")
    return known[name]


def _parse(name: str, text: str) -> Card:
    fields = tomllib.loads(text)
    options = fields.pop("import")
    downloads = [{**one, "members": tuple(one.get("members", ()))} for one in fields.pop("downloads", ())]
    return Card(
        name=name,
        files=tuple(options.pop("files")),
        options=options,
        attributes=tuple(fields.pop("attributes", ())),
        downloads=tuple(Download(**one) for one in downloads),
        **fields,
    )
