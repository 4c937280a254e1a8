import shutil

import pytest

from tests.git.repository import Repository, isolate


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    with pytest.MonkeyPatch.context() as monkeypatch:
        isolate(monkeypatch, folder)
        made = Repository(folder / "project", {"main": 100, "parse": 200})
        made.git("switch", "-qc", "topic")
    return made.folder


@pytest.fixture
def repository(template, tmp_path, monkeypatch):
    """On the branch `topic`, which is where `main` is."""
    isolate(monkeypatch, tmp_path)
    made = Repository(shutil.copytree(template, tmp_path / "my project"))
    monkeypatch.chdir(made.folder)
    return made


@pytest.fixture
def library(repository, tmp_path):
    """A submodule of `repository` on both branches."""
    made = Repository(tmp_path / "library", {"inflate": 500})
    repository.add_submodule(made)
    repository.git("branch", "-f", "main")
    return made
