import pytest

from tests.git.repository import Repository, isolate


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """On the branch `topic`, which is where `main` is."""
    isolate(monkeypatch, tmp_path)
    made = Repository(tmp_path / "my project", {"main": 100, "parse": 200})
    made.git("switch", "-qc", "topic")
    monkeypatch.chdir(made.folder)
    return made


@pytest.fixture
def library(repository, tmp_path):
    """A submodule of `repository` on both branches."""
    made = Repository(tmp_path / "library", {"inflate": 500})
    repository.add_submodule(made)
    repository.git("branch", "-f", "main")
    return made
