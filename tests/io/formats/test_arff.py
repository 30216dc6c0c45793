import datetime
import io

import arff
import polars as pl
import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "@relation r\n@attribute size numeric\n@attribute class {a,b}\n@data\n"


def read(text, **options):
    return cf.read_arff(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("name", "shape", "n_missing", "has_gold"),
    [
        ("iris", (150, 5), 0, True),
        ("labor", (57, 17), 326, True),
        ("zoo", (101, 18), 0, True),
        ("colic.orig", (368, 28), 1927, True),
        ("anneal", (898, 39), 0, True),
        ("bolts", (40, 8), 0, False),
        ("mhsets_annual-pgreatl", (87, 1), 0, False),
        ("disclosure_x_bias", (662, 4), 0, False),
        ("leaves6-with-name", (384, 66), 0, True),
    ],
)
def test_public_files(shared, name, shape, n_missing, has_gold):
    encoding = "cp1252" if name.startswith("mhsets") else None
    features, gold = cf.read_arff(shared / "data" / "arff" / f"{name}.arff", encoding=encoding)
    assert features.shape == shape  # The ids take the place of the class.
    assert sum(features.null_count().row(0)) == n_missing
    assert gold.height == shape[0] if has_gold else gold is None


def test_quoted_and_sparse_rows(cases):
    features, gold = cf.read_arff(cases / "quoted_sparse.arff")
    assert features.rows() == [(0, "dry, cracked", 2), (1, "wet", 0), (2, "dry, cracked", 3)]
    assert gold.rows() == [(0, "throw away"), (1, "throw away"), (2, "keep")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + HEADER + "1.5,a\n?,b",
        HEADER.replace(" ", "\t").replace("@", "\t@").replace("\n", "\r") + "1.5\ta\r?  b",
        HEADER.replace("numeric", "INTEGER [1,10] % a range") + "1.5,a\n?,b",
        HEADER.replace("{a,b}", '{ "a",\n b, }') + ",1.5,,a,\n?,'b' % a comment",
        HEADER + "{0 1.5}\n% a comment\n,b\n",
    ],
)
def test_what_weka_reads(text):
    features, gold = read(text)
    assert features.rows() == [(0, 1.5), (1, None)]
    assert gold["label"].to_list() == ["a", "b"]


def test_weights_are_ignored_aloud():
    with pytest.warns(cf.CrowdWarning, match="weights of 2 rows"):
        assert read(HEADER + "1,b,{5}\n{0 2}, {0.5}")[0]["size"].to_list() == [1, 2]


def test_ids_the_class_column_and_missing_classes():
    text = "@attribute y {1,2}\n@attribute n integer\n@data\n2,5\n?,6\n@ID-MAP\n007\na\\b\n"
    features, gold = read(text, class_column="y")
    assert features.to_dicts() == [{"example": "007", "n": 5}, {"example": "a\\b", "n": 6}]
    assert gold.rows() == [("007", 2)]
    assert read(text)[1] is None


def test_dates():
    header = '@attribute a date\n@attribute b DATE "dd.MM.yy"\n@attribute y real\n@data\n'
    features, _ = read(header + "2025-03-01T10:20:30,'02.03.25',0")
    assert features.rows() == [
        (0, datetime.datetime(2025, 3, 1, 10, 20, 30), datetime.date(2025, 3, 2))
    ]


def test_backslashes_are_escapes_only_in_a_file_that_escapes():
    def labels(*cells):
        return read("@attribute y string\n@data\n" + "\n".join(cells))[1]["label"].to_list()

    assert labels(r"'two\nlines'", r"'it\'s \\'") == ["two\nlines", "it's \\"]
    assert labels(r"'a\positive'", r"a\negative") == [r"a\positive", r"a\negative"]
    with pytest.warns(cf.CrowdWarning, match="Kept the backslash"):
        assert labels(r"'a\negative'") == [r"a\negative"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@relation r\n@attribute bag relational\n", "line 2: .*'bag'.*'relational'"),
        (HEADER + "1,a\n\n2,c\n", "line 7: .*'c', which is not one of 'a', 'b'"),
        (HEADER + "big,a\n", "line 5: .*'big', which is not a number"),
        (HEADER + "1,a,b\n", "line 5: the row has 3 values"),
        (HEADER + "1,'a\n", "line 5: a quote is not closed"),
        (HEADER + "{2 a}\n", "line 5: a sparse row"),
        (HEADER + "1,a\n2,a\n@ID-MAP\n7\n", "line 7: @ID-MAP lists 1 id for 2 rows"),
        (HEADER + "1,a\n2,a\n@ID-MAP\n7\n7\n", "lists 7 twice"),
        (HEADER.replace("class", "size"), "line 3: .*declared twice"),
        ("@attribute d date\n@data\nsoon\n", "line 3: .*not a date"),
        ("worker,example,label\n", "line 1: expected @relation"),
        ("", "ends before @data"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(text, message):
    with pytest.raises(cf.InputError, match=message):
        read(text)


def test_another_library_reads_what_is_written(tmp_path):
    texts = ["?", None, "it's 5%", "a\\nb\n", ""]
    features = pl.DataFrame({"example": range(5), "class": texts, "a b": [0.1, None, 3, 1e-9, 5]})
    cf.write_arff(features, pl.DataFrame({"example": [1], "label": "x y"}), tmp_path / "a.arff")
    rows = arff.loads((tmp_path / "a.arff").read_text())["data"]
    assert rows == [[*row[1:], "x y" if row[0] == 1 else None] for row in features.rows()]


def test_plain_arff_does_not_lose_ids(tmp_path):
    with pytest.raises(cf.InputError, match=r"\.arffx"):
        cf.write_arff(pl.DataFrame({"example": [5], "x": 1}), None, tmp_path / "a.arff")


def sparse(n_attributes, rows):
    attributes = "".join(f"@attribute a{n} real\n" for n in range(n_attributes))
    return f"@relation r\n{attributes}@attribute y {{p,q}}\n@data\n{rows}"


def test_sparse_and_dense_rows_may_alternate(saved):
    features, gold = cf.read_arff(saved(sparse(2, "{1 5,2 q}\n1,2,q\n{}\n{0 ?}\n"), "a.arff"))
    assert features.drop("example").rows() == [(0, 5), (1, 2), (0, 0), (None, 0)]
    assert gold["label"].to_list() == ["q", "q", "p", "p"]
    with pytest.raises(cf.InputError, match="line 8: the attribute 'a1' holds 'x'"):
        cf.read_arff(saved(sparse(2, "1,2,q\n{}\n{1 x}\n"), "a.arff"))


def test_sparse_rows_have_a_limit(saved):
    with pytest.raises(cf.InputError, match="more than 25,000,000 cells"):
        cf.read_arff(saved(sparse(2000, "{}\n" * 13_000), "a.arff"))
