"""Programs written for a release keep working, and the files that it stored keep opening.

Each folder here is one release. recording.py says how to add one.
"""

import json

import polars as pl
import pytest

import crowdframe as cf
from tests.releases import recording

FOLDERS = sorted(path.parent for path in recording.RELEASES.glob("*/recorded.json"))
pytestmark = pytest.mark.xdist_group("releases")  # So that the user's program runs only once.


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def recorded(release):
    return json.loads((release / "recorded.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def tables(release):
    return recording.run_user_program(release)


def test_the_first_release_is_found():
    assert "19f9211" in [folder.name for folder in FOLDERS]


def test_names_arguments_and_flags_remain(recorded):
    interface = recording.describe_interface()
    assert set(recorded["interface"]) - set(interface) == set()
    for name, old in recorded["interface"].items():
        new = interface[name]
        assert new["positional"][: len(old["positional"])] == old["positional"], name
        assert set(old["names"]) - {*new["positional"], *new["names"]} == set(), name


def test_tables_start_with_the_released_columns_and_types(recorded, tables):
    columns = recording.describe_columns(tables)
    for name, old in recorded["columns"].items():
        assert list(columns[name].items())[: len(old)] == list(old.items()), name


def test_named_methods_and_the_pickled_model_give_the_same_labels(recorded, tables):
    labels = recording.fixed_labels(tables)
    assert [name for name, old in recorded["labels"].items() if labels[name] != old] == []


def test_stored_labels_read_the_same_in_every_format(release):
    expected = pl.read_parquet(release / "labels.parquet").rows()
    for path in release.glob("labels.*"):
        assert cf.read_labels(path).rows() == expected, path.name


def test_the_pickled_dataset_equals_the_stored_one(release):
    assert recording.load_pickle(release / "dataset.pickle") == cf.read_dataset(release / "set")


@pytest.mark.filterwarnings("ignore::crowdframe.CrowdWarning")  # The ids have spaces on purpose.
def test_the_current_code_can_be_recorded(tmp_path):
    recording.record(tmp_path / "next")
    assert {path.name for path in (tmp_path / "next").iterdir()} >= {
        path.name for path in FOLDERS[0].iterdir()
    }
    with pytest.raises(FileExistsError):
        recording.record(tmp_path / "next")
