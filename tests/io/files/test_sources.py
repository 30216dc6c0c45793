"""Archives, streams, folders and patterns, and the limits on all input."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile

import polars as pl
import pytest

import crowdframe as cf
from crowdframe.io.files import limits

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "worker,example,label\n"
CLEAN = (HEADER + "ann,1,cat\n").encode()
ROWS = [("ann", 1, "cat")]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def zipped_on_a_mac(data):
    return zipped({"labels.csv": data, "__MACOSX/._labels.csv": b"\0"})


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zipped_on_a_mac])
def test_compressed_files_are_known_by_their_content(saved, pack):
    assert cf.read_labels(saved(pack(CLEAN))).rows() == ROWS
    with pytest.raises(cf.InputError, match="damaged"):
        cf.read_labels(saved(pack(CLEAN)[:-12]))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN))))
    assert cf.read_labels("-").rows() == ROWS


def test_parts_are_read_in_natural_order_and_typed_together(saved, tmp_path):
    saved(HEADER + "a,7,\n", "parts/part-2.csv")
    saved("Answer;Item;Rater;note\n1;007;b;late\n", "parts/part-10.csv")
    saved("", "parts/_SUCCESS")
    expected = [("a", "7", None, None), ("b", "007", 1, "late")]
    assert cf.read_labels(tmp_path / "parts").rows() == expected
    assert cf.read_labels(tmp_path / "parts" / "*.csv").rows() == expected


def test_a_split_file_has_its_header_in_the_first_part_only(saved, tmp_path):
    saved("example,worker,label\n1,w1,a\n", "part-0")
    saved("1,w2,a\n2,w2,a\n", "part-1")
    assert cf.read_labels(tmp_path)["worker"].to_list() == ["w1", "w2", "w2"]


def test_files_that_are_left_out_of_a_folder_are_named(saved, tmp_path):
    saved(CLEAN, "a.csv"), saved("", "b.csv"), saved("About", "README.md")
    with pytest.warns(cf.CrowdWarning, match=r"README\.md.*b\.csv is empty"):
        assert cf.read_labels(tmp_path).rows() == ROWS


def test_a_name_with_brackets_is_not_a_pattern(tmp_path):
    labels = pl.DataFrame({"worker": ["007"], "example": "7", "label": True})
    labels.write_parquet(tmp_path / "a[1].parquet")
    assert cf.read_labels(tmp_path / "a[1].parquet").equals(labels)


@pytest.mark.parametrize("name", ["none.csv", "*.csv"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=r"\.csv"):
        cf.read_labels(tmp_path / name)


@pytest.mark.parametrize("path", [None, 3, "", "a\0b", pl.DataFrame()])
def test_what_is_no_path_is_an_error(path):
    with pytest.raises(cf.InputError):
        cf.read_labels(path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})])
def test_decompression_has_a_limit(saved, monkeypatch, pack):
    monkeypatch.setattr(limits, "MIN_DECOMPRESSION_LIMIT", limits.MIB)
    with pytest.raises(cf.InputError, match="decompresses to more than 1 MiB"):
        cf.read_labels(saved(pack(CLEAN + b"\n" * 2 * limits.MIB)))


def test_archives_in_archives_have_a_limit(saved):
    data = CLEAN
    for _ in range(limits.MAX_ARCHIVE_DEPTH + 1):
        data = gzip.compress(data)
    with pytest.raises(cf.InputError, match="one inside the other"):
        cf.read_labels(saved(data))


@pytest.mark.parametrize(("name", "start"), [("a.csv", CLEAN), ("a.jsonl", b"{}\n{}\n")])
def test_lines_have_a_limit(saved, name, start):
    with pytest.raises(cf.InputError, match="line 3, is longer than the limit"):
        cf.read_labels(saved(start + b"x" * (limits.MAX_LINE_BYTES + 1), name))


def test_json_nesting_has_a_limit_that_ignores_brackets_in_text(saved):
    depth = 100_000
    record = '{"worker": "ann", "example": 1, "label": "cat", "more": %s}'
    with pytest.raises(cf.InputError, match=r"line 1, is not valid JSON.*depth"):
        cf.read_labels(saved(record % ("[" * depth + "]" * depth), "a.jsonl"))
    assert cf.read_labels(saved(record % f'"\\\\\\"{"[" * depth}"', "a.jsonl")).height == 1
