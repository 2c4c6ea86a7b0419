import hashlib
import shlex

import pytest

from curator_datasets import cards

CARDS = cards()


def test_every_public_set_of_observations_has_a_card(public_data):
    """A card imports people's observations, and the models' predictions hold none."""
    folders = {folder.name for folder in public_data.iterdir() if folder.is_dir()}
    assert folders - set(CARDS) <= {"model-predictions"}


@pytest.mark.parametrize("card", CARDS.values(), ids=CARDS)
def test_a_cards_commands_give_its_counts(card, cli, public_data):
    folder = public_data / card.name
    if not folder.exists():
        pytest.skip(f"{card.name} is not among the public datasets here")
    for download in card.downloads:
        if (copy := folder / download.name).exists():
            algorithm, expected = download.checksum.split(":")
            assert hashlib.new(algorithm, copy.read_bytes()).hexdigest() == expected
    imported, *described = (cli(*shlex.split(line)[1:], "--json").json for line in card.commands(folder))
    imported["rows"] = sum(source["rows"] for source in imported["sources"])
    assert {name: imported[name] for name in card.counts} == card.counts
    assert all(report["attributes"] and report["entities"] for report in described)


@pytest.mark.parametrize(
    "card", [card for card in CARDS.values() if card.downloads], ids=lambda card: card.name
)
def test_a_fetch_brings_every_file_that_the_card_imports(card):
    brought = {name for download in card.downloads for name in download.file_names}
    read = (*card.files, *(keywords["file"] for keywords in card.attributes))
    assert {name.partition("/")[0] for name in read} <= brought
    assert all(download.url.startswith("https://") for download in card.downloads)


def test_the_command_lists_and_shows_cards(cli):
    assert [card["name"] for card in cli("datasets", "--json").json["datasets"]] == list(CARDS)
    shown = cli("datasets", "polis-brexit").out
    assert "CC BY 4.0" in shown
    assert "curator import polis-brexit/votes.csv --into polis-brexit.duckdb" in shown
    assert "ml-100k" in cli("datasets", "ml100k", code=2).err
