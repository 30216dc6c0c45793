import shutil

import polars as pl
import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("error")

ARFF = "@relation r\n@attribute x real\n@attribute y {%s}\n@data\n0.5,%s\n1.5,%s\n"
LABELS = pl.DataFrame({"worker": "w", "example": ["7", "a"], "label": ["1", "x"]})


@pytest.mark.parametrize(
    ("name", "n_labels", "shape"),
    [
        ("income94", 11_999, (600, 15)),
        *((name, 3840, (384, 65)) for name in ("leaves6", "alder", "oak", "poplar")),
    ],
)
def test_cekas_data_sets_load_and_round_trip(shared, tmp_path, name, n_labels, shape):
    dataset = cf.read_dataset(shared / "data" / "ceka" / name)
    assert (dataset.labels.height, dataset.features.shape) == (n_labels, shape)
    cf.write_dataset(dataset, tmp_path / name)
    assert cf.read_dataset(tmp_path / name) == dataset


def test_cekas_leaves_hold_positions(shared, tmp_path):
    shutil.copy(shared / "data/arff/leaves6-with-name.arff", tmp_path / "leaves6.arff")
    shutil.copy(shared / "data/ceka/leaves6.response.txt", tmp_path)
    with pytest.warns(cf.CrowdWarning, match="positions"):
        dataset = cf.read_dataset(tmp_path / "leaves6")
    assert set(dataset.labels["label"]) == set(dataset.gold["label"]) == {1, 3, 5, 6, 12, 15}


def test_a_gold_file_overrides_the_class_and_all_responses_stay(saved, tmp_path):
    saved(ARFF % ("a,b", "a", "a"), "s.v1.arff"), saved("w 0 a\nw 9 b\n", "s.v1.response.txt")
    assert cf.read_dataset(tmp_path / "s.v1").gold.rows() == [(0, "a"), (1, "a")]
    dataset = cf.read_dataset(saved("1 b\n", "s.v1.gold.txt"))
    assert dataset.gold.rows() == [(1, "b")]
    assert dataset.labels["example"].to_list() == [0, 9]


@pytest.mark.parametrize(
    ("declared", "gold", "result", "message"),
    [
        (("cat,dog", "cat", "dog"), "0 0\n1 1", ["cat", "dog"], "responses and gold labels as pos"),
        (("cat,dog", "cat", "dog"), "0 cat\n1 dog", ["cat", "dog"], "the responses as positions"),
        (("1,0", "1", "0"), "0 0\n1 1", [1, 0], "responses and gold labels as positions"),
        (("1,0", "0", "1"), None, [0, 1], "as classes, not as positions"),
    ],
)
def test_positions_become_the_declared_classes(saved, tmp_path, declared, gold, result, message):
    saved(ARFF % declared, "s.arff"), saved("w 0 0\nw 1 1\n", "s.response.txt")
    if gold:
        saved(gold, "s.gold.txt")
    with pytest.warns(cf.CrowdWarning, match=message):
        dataset = cf.read_dataset(tmp_path / "s")
    assert dataset.labels["label"].to_list() == dataset.gold["label"].to_list() == result


def test_a_file_that_holds_only_digits_takes_the_type_of_the_others(tmp_path):
    dataset = cf.Dataset(LABELS, LABELS.head(1), pl.DataFrame({"example": ["7"], "x": 0.5}))
    cf.write_dataset(dataset, tmp_path / "s")
    assert cf.read_dataset(tmp_path / "s") == dataset


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (cf.Dataset(LABELS, pl.DataFrame({"example": "a\tb", "label": "x"})), "holds a tab"),
        (cf.Dataset(LABELS, LABELS, pl.DataFrame({"example": ["a"], "x": [[1]]})), "cannot hold"),
        (cf.Dataset(LABELS.with_columns(label=None), LABELS), "null label"),
        (cf.Dataset(LABELS), r"s\.gold\.txt would be read back"),
    ],
)
def test_a_refusal_touches_no_file(saved, tmp_path, dataset, message):
    old = [saved("old", "s.gold.txt"), saved("old", "s.response.txt")]
    with pytest.raises(cf.InputError, match=message):
        cf.write_dataset(dataset, tmp_path / "s")
    assert sorted(tmp_path.iterdir()) == old
    assert [path.read_text() for path in old] == ["old", "old"]


def test_missing_responses_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"s\.response\.txt"):
        cf.read_dataset(tmp_path / "s")
