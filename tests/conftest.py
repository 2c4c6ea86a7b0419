import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from curator.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    """The record of written files, and compiled kernels, stay out of the home folder."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `curator ...` in this process, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        result = Run(exit_.value.code or 0, *capsys.readouterr())
        assert result.code in (code if isinstance(code, tuple) else [code]), result
        return result

    return run


@pytest.fixture(scope="session")
def public_data():
    """The folder of public datasets, which may not be redistributed with the project."""
    if not os.environ.get("CURATOR_DATA"):
        pytest.skip("CURATOR_DATA does not name a folder of public datasets")
    return Path(os.environ["CURATOR_DATA"]).resolve()


@pytest.fixture
def no_child_process(monkeypatch):
    """Solve in this process, which saves a second or two for each plan."""
    from curator.planning import job, pipeline

    monkeypatch.setattr(pipeline, "run_in_child", job.run)
