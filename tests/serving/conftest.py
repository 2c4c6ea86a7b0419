import shutil

import pytest

from curator import Project
from tests.campaign.helpers import films
from tests.serving.browsing import chromium, phone
from tests.serving.helpers import running


@pytest.fixture(scope="session")
def films_file(tmp_path_factory):
    return films(tmp_path_factory.mktemp("films") / "p.duckdb").path


@pytest.fixture
def project(films_file, tmp_path):
    return Project.open(shutil.copy(films_file, tmp_path))


@pytest.fixture(autouse=True)
def quick_upkeep(monkeypatch):
    from curator.campaign.serving import upkeep as keeping

    monkeypatch.setattr(keeping, "PAUSE_SECONDS", 0.2)


@pytest.fixture
def server(project):
    with running(project) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with phone(browser) as page:
        yield page
