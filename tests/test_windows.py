"""What Windows does differently, as far as another system can play it."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

from curator import Project, StoreError, shell
from curator.store import access

WORDS = {
    r"C:\data\p.duckdb": r"C:\data\p.duckdb",
    r"C:\My Data\p.duckdb": r'"C:\My Data\p.duckdb"',
    "cat,dog": '"cat,dog"',
    "age>30&it's": '"age>30&it\'s"',
    "-1..1:any": '"-1..1:any"',
    "@home": '"@home"',
    "$5 it's": "'$5 it''s'",
    "80% ‘a’": "'80% ‘‘a’’'",
}


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(shell, "ON_WINDOWS", True)
    monkeypatch.setattr(access, "_ON_WINDOWS", True)


def test_printed_commands_are_quoted_for_its_shells(windows):
    assert {word: shell.shell_word(word) for word in WORDS} == WORDS
    assert shell.command_line("audit", "a b.duckdb", rank=5) == 'curator audit "a b.duckdb" --rank 5'


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_powershell_reads_them_back_and_a_script_stops_at_a_failure(windows, tmp_path):
    (echo := tmp_path / "echo.py").write_text("import sys; print(ascii(sys.argv[1:])); sys.exit(2)")
    ending, text = shell.as_script(["& " + shell.joined([sys.executable, echo, *WORDS])] * 2)
    (script := tmp_path / f"steps{ending}").write_text(text, encoding="utf-8-sig")
    run = subprocess.run(["pwsh", "-NoProfile", "-File", script], capture_output=True, text=True)
    assert (run.returncode, run.stdout.splitlines()) == (1, [ascii(list(WORDS))])


def test_a_held_project_is_waited_for_in_any_language(windows, tmp_path, monkeypatch):
    path, connect, refusals = Project(tmp_path / "p.duckdb").path, duckdb.connect, [1, 2, 3]

    def shut(_):
        raise PermissionError(13, "Permission denied")

    def held(*arguments, **keywords):
        if refusals and refusals.pop():
            raise duckdb.IOException(f'IO Error: Cannot open file "{path}": Die Datei wird verwendet.')
        return connect(*arguments, **keywords)

    monkeypatch.setattr(access, "has_signature", shut)
    monkeypatch.setattr(duckdb, "connect", held)
    assert (Project.open(path).revision, refusals) == (0, [])
    refusals.append(1)
    monkeypatch.setenv("CURATOR_WAIT", "0")
    with pytest.raises(StoreError, match="held by another program"):
        Project.open(path)


def test_output_in_an_old_code_page_escapes_what_it_lacks(tmp_path):
    (tmp_path / "a.csv").write_text("user,item\né千,x\n", encoding="utf-8")
    command = [sys.executable, "-m", "curator", "import", "a.csv", "--into", "é千.duckdb"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
    assert run.returncode == 0, run.stderr
    assert "é\\u5343.duckdb" in run.stdout.decode("cp1252")


def test_the_solvers_process_leaves_no_pipe_on_its_standard_streams():
    code = (
        "import os; from curator.planning.job import _private_pipes; orders, results = _private_pipes(); "
        "print('noise', flush=True); results.write(os.read(0, 9) + b'|' + orders.read()); results.flush()"
    )
    assert subprocess.run([sys.executable, "-c", code], input=b"job", capture_output=True).stdout == b"|job"
