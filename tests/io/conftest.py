from pathlib import Path

import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes under a name, exactly as given, and return the path."""

    def save(content, name="labels.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """A folder for Hypothesis tests, whose examples overwrite each other's files."""
    return tmp_path_factory.mktemp("examples")


@pytest.fixture(scope="session")
def exports():
    return Path(__file__).parent.parent / "data" / "exports"
