"""Random tables through every format, and mangled files through every reader."""

import contextlib
import csv
import datetime
import gzip
import io
import json
import re

import polars as pl
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import crowdframe as cf
from crowdframe.io.formats.csv import reader
from crowdframe.io.formats.raw_table import PADDING
from crowdframe.io.shaping.types import composed, whole_number

pytestmark = pytest.mark.filterwarnings("ignore::crowdframe.errors.CrowdWarning")

COLUMNS = ["worker", "example", "label"]
AWKWARD = ["007", "7", "3.10", "None", "NA", "null", "?", "=1+1", "{0 a}", "a\\n", "%", "é", "#"]
PIECES = [*"ab1 ,;|\t\n\r\"'\\%{}?@", "é", "_x000D_"]
TEXT = st.one_of(
    st.sampled_from(AWKWARD), st.lists(st.sampled_from(PIECES), max_size=5).map("".join), st.text()
).filter(lambda text: text and text == whole_number(composed(text)))
TRIMMED = TEXT.filter(lambda text: text == text.strip(PADDING))
INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(0, 9)


@st.composite
def tables(draw, text, nulls=True, min_size=0):
    kinds = [draw(st.sampled_from([text, INTEGERS])) for _ in COLUMNS]
    kinds[2] = kinds[2] | st.none() if nulls else kinds[2]
    rows = draw(st.lists(st.tuples(*kinds), min_size=min_size, max_size=6))
    rows = [[None if cell is None else str(cell) for cell in row] for row in rows]
    assume(COLUMNS not in rows)
    return pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.String), orient="row")


def assert_same_text(result, table):
    assert_frame_equal(result.cast(pl.String), table.cast(pl.String))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "csv.gz", "jsonl", "json", "parquet", "xlsx"])
@given(data=st.data())
def test_every_format_round_trips(folder, suffix, data):
    # A workbook's cells are stripped when read, and XML has no way to hold most controls.
    cells = TRIMMED.filter(
        lambda text: not re.search("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", text)
    )
    labels = data.draw(tables(cells if suffix == "xlsx" else TEXT))
    cf.write_labels(labels, folder / f"a.{suffix}")
    assert_same_text(cf.read_labels(folder / f"a.{suffix}"), labels)
    gold = labels.unique("example", maintain_order=True).drop("worker")
    cf.write_gold(gold, folder / f"a.{suffix}")
    assert_same_text(cf.read_gold(folder / f"a.{suffix}"), gold)


@st.composite
def features_and_gold(draw, ids, labels):
    examples = draw(st.lists(ids, unique=True, max_size=4))
    kinds = {
        pl.String: TEXT | st.just(""),
        pl.Int64: INTEGERS,
        pl.Float64: st.floats(allow_nan=False),
        pl.Date: st.dates(datetime.date(1000, 1, 1)),
        pl.Datetime("us"): st.datetimes(datetime.datetime(1000, 1, 1)),
    }
    columns = [pl.Series("example", examples, pl.String)]
    for name in draw(
        st.lists(TEXT.filter(lambda name: name != "example"), unique=True, max_size=3)
    ):
        dtype = draw(st.sampled_from(list(kinds)))
        columns.append(pl.Series(name, [draw(kinds[dtype] | st.none()) for _ in examples], dtype))
    known = pl.Series("label", [draw(labels | st.none()) for _ in examples], pl.String)
    return pl.DataFrame(columns), pl.DataFrame([columns[0], known]).drop_nulls()


def assert_same_features(result, features):
    assert result.schema.dtypes()[1:] == features.schema.dtypes()[1:]
    assert result.columns == features.columns
    assert [(str(row[0]), *row[1:]) for row in result.rows()] == features.rows()


ONE_LINE = TRIMMED.filter(lambda text: not re.search("[\t\r\n]", text))


@given(features_and_gold(ONE_LINE, TEXT))
def test_arffx_round_trips(folder, tables):
    cf.write_arff(*tables, folder / "a.arffx")
    features, gold = cf.read_arff(folder / "a.arffx")
    assert_same_features(features, tables[0])
    assert_same_text(tables[1].clear() if gold is None else gold, tables[1])


@given(tables(ONE_LINE, nulls=False), features_and_gold(ONE_LINE, ONE_LINE))
def test_a_data_set_round_trips(folder, labels, tables):
    try:
        cf.write_dataset(cf.Dataset(labels, tables[1], tables[0]), folder / "set")
    except cf.InputError as error:
        assume("would read back as a header" not in str(error))
        raise
    dataset = cf.read_dataset(folder / "set")
    assert_same_text(dataset.labels, labels)
    assert_same_text(dataset.gold, tables[1])
    assert_same_features(dataset.features, tables[0])


WESTERN = st.lists(st.sampled_from([*"ab7 ,;|\t\n\"'é€", *AWKWARD]), min_size=1, max_size=4)


@given(tables(WESTERN.map("".join).map(str.strip).filter(bool), min_size=1), st.data())
def test_a_table_saved_in_any_mix_of_ways_reads_back_equal(labels, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    separator, end, padding = pick(*",;\t|"), pick("\n", "\r\n", "\r"), pick("", " ")
    header = [
        pick("worker", "WorkerId", "annotator_id"),
        pick("EXAMPLE", "task"),
        pick("label", "Answer"),
    ]
    order, spare = data.draw(st.permutations(range(3))), pick([], ["", ""])
    rows = pick([], [["Answers, round 2"], []], [["Exported:", "today", ""]])
    for row in [header, *labels.rows()]:
        rows = [*rows, [f"{padding}{row[i] or ''}{padding}" for i in order] + spare]
        rows += pick([], [], [[]], [["", "", ""]])
    text = io.StringIO()
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    content = (pick("", f"sep={separator}\n") + text.getvalue()).replace("\n", end)
    content = content.removesuffix(pick("", end)).encode(
        pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
    )
    assert_same_text(cf.read_labels(io.BytesIO(pick(bytes, gzip.compress)(content))), labels)


def rows_or_error(content):
    try:
        return cf.read_table(io.StringIO(content)).rows()
    except cf.InputError as error:
        return str(error)


@given(st.lists(st.sampled_from([*'a7 ,"\r\n', '"a"', "a,b\n", '"a,\n",', "\r\n"]), max_size=12))
@example(["a\n", "a,b\n"])
@example(["a,b\ra\n"])
@example(['a,"b"c"d"\n'])
def test_polars_and_the_slow_parser_read_the_same(pieces):
    content = "x,y\na,b\n" + "".join(pieces)
    quick = rows_or_error(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "read_well_formed", lambda *args: None)
        assert rows_or_error(content) == quick


@st.composite
def mangled(draw, content):
    junk = st.sampled_from([*(p.encode() for p in PIECES), b"[", b"\xff", b"\0", b"@data\n", b""])
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(content)))
        stop = start + draw(st.sampled_from([0, 1, 1, 5, 40, len(content)]))
        content = content[:start] + draw(junk) + content[stop:]
    return content


ARFFX = b"""@relation r
@attribute 'a b' {x,'y, z'}
@attribute n integer [1,9]
@attribute d date "yyyy-MM-dd"
@attribute s string
@attribute class {1,2}
@data
x,1,2025-01-02,'it\\'s',1 % so
{1 2,4 2},{3}
@ID-MAP
a
b
"""


@given(mangled(ARFFX))
def test_mangled_arff_gives_tables_or_an_input_error(content):
    with contextlib.suppress(cf.InputError):
        features, gold = cf.read_arff(io.BytesIO(content))
        assert features["example"].is_unique().all()
        assert gold is None or set(gold["example"]) <= set(features["example"])


@pytest.fixture(scope="module")
def samples(exports, folder):
    labels = cf.read_labels(exports / "toloka.expected.csv")
    own = [folder / f"sample.{suffix}" for suffix in ("xlsx", "parquet", "jsonl", "response.txt")]
    for path in own:
        cf.write_labels(labels, path)
    return [*own, *sorted(path for path in exports.iterdir() if "expected" not in path.name)]


def read_or_refuse(path, name):
    options = {
        "label_studio.json": {"question": "verdict"},
        "zooniverse.csv": {"question": "T0", "workflow": 1},
        "peerannot.json": {"format": "peerannot"},
        "wide.csv": {"format": "wide"},
    }
    with contextlib.suppress(cf.InputError):
        labels = cf.read_labels(path, **options.get(name, {}))
        assert labels.columns[:3] == COLUMNS
        assert not labels["worker"].has_nulls() and not labels["example"].has_nulls()
    with contextlib.suppress(cf.InputError):
        assert cf.read_gold(path)["example"].is_unique().all()
    with contextlib.suppress(cf.InputError):
        assert isinstance(cf.read_table(path), pl.DataFrame)


@given(data=st.data())
def test_any_mangled_file_gives_a_table_or_an_input_error(samples, folder, data):
    for sample in data.draw(st.lists(st.sampled_from(samples), min_size=3, max_size=3)):
        path = folder / f"mangled.{sample.name}"
        path.write_bytes(data.draw(mangled(sample.read_bytes())))
        read_or_refuse(path, sample.name)


@given(data=st.data())
def test_a_field_of_the_wrong_shape_gives_a_table_or_an_input_error(samples, folder, data):
    sample = data.draw(st.sampled_from([path for path in samples if ".json" in path.suffix]))
    text = sample.read_text()
    root = [
        json.loads(text if sample.suffix == ".json" else f"[{text.strip().replace(chr(10), ',')}]")
    ]
    holder, key = root, 0
    for _ in range(data.draw(st.integers(1, 8))):
        if isinstance(child := holder[key], list | dict) and child:
            keys = list(child) if isinstance(child, dict) else range(len(child))
            holder, key = child, data.draw(st.sampled_from(keys))
    holder[key] = data.draw(st.sampled_from([None, 1, "x", True, [], {}, [[]], [{}], {"a": {}}]))
    (folder / "shape.json").write_text(json.dumps(root[0]))
    read_or_refuse(folder / "shape.json", sample.name)
