"""Every address here is a loopback server that the test starts."""

import functools
import hashlib
import io
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import curator_datasets
from curator.errors import InputError, Stopped
from curator_datasets.card import Download
from curator_datasets.fetch import fetch

RATINGS = b"ann\tdune\t5\t1\n" * 20_000


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def publish(tmp_path_factory, monkeypatch):
    """`publish(name, content)` serves a file, and gives its `Download`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path_factory.mktemp("publisher")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def put(name, content, members=()):
            (folder / name).write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{name}"
            return Download(url, f"sha256:{hashlib.sha256(content).hexdigest()}", len(content), members)

        yield put
        server.shutdown()


def card_of(*downloads):
    return replace(curator_datasets.card("ml-100k"), downloads=downloads)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_a_plain_file_arrives_with_progress(publish, tmp_path):
    reports = []
    files = fetch(card_of(publish("u.data", RATINGS)), tmp_path / "new", reports.append)
    assert [file.read_bytes() for file in files] == [RATINGS]
    assert len(reports) > 1
    assert reports[-1].done == reports[-1].total == len(RATINGS)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_only_the_named_members_leave_an_archive(publish, tmp_path, pack):
    download = publish("all", pack({"top/u.data": RATINGS, "top/other": b"x"}), ("top/u.data",))
    fetch(card_of(download), tmp_path)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"u.data": RATINGS}


@pytest.mark.parametrize(
    "served", [RATINGS[:-1], RATINGS * 9, RATINGS.upper()], ids=["short", "long", "edited"]
)
def test_one_changed_file_keeps_every_file_out(publish, tmp_path, served):
    card = card_of(publish("u.user", b"ann"), publish("u.data", RATINGS))
    publish("u.data", served)
    with pytest.raises(InputError, match="checksum"):
        fetch(card, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_missing_file_names_the_cause_and_the_home(publish, tmp_path):
    download = publish("u.data", RATINGS)
    with pytest.raises(InputError, match=r"not found.*grouplens"):
        fetch(card_of(replace(download, url=download.url + "x")), tmp_path)


def test_nothing_is_overwritten(publish, tmp_path):
    (tmp_path / "u.data").write_text("mine")
    with pytest.raises(InputError, match="already there"):
        fetch(card_of(publish("u.data", RATINGS)), tmp_path)
    assert (tmp_path / "u.data").read_text() == "mine"


def test_stopping_leaves_nothing(publish, tmp_path):
    stop = threading.Event()
    with pytest.raises(Stopped):
        fetch(card_of(publish("u.data", RATINGS)), tmp_path, lambda _: stop.set(), stop)
    assert not list(tmp_path.iterdir())


def test_a_card_without_an_address_says_where_to_look(tmp_path):
    with pytest.raises(InputError, match="yourself"):
        fetch(card_of(), tmp_path)


def test_the_command_fetches_and_prints_the_import(cli, publish, tmp_path, monkeypatch):
    card = card_of(publish("u.data", RATINGS))
    monkeypatch.setattr(curator_datasets, "card", lambda _: card)
    assert "curator import ml-100k/u.data --into ml-100k.duckdb" in cli("datasets", "ml-100k", "--fetch").out
    assert (tmp_path / "ml-100k/u.data").read_bytes() == RATINGS
