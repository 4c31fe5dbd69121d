import pytest


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    """Each test works in an empty folder whose path has a space in it."""
    folder = tmp_path / "a folder"
    folder.mkdir()
    monkeypatch.chdir(folder)
    for variable in ("CC", "CXX", "BUILD_WORKING_DIRECTORY"):
        monkeypatch.delenv(variable, raising=False)
