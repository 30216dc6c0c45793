"""Text encodings."""

import pytest

import crowdframe as cf

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "worker,example,label\n"


@pytest.mark.parametrize("n_before", [0, 30_000])
@pytest.mark.parametrize(
    ("word", "encoding", "shown"), [("Søren", "cp1252", "Søren"), ("zły", "cp1250", "z³y")]
)
def test_text_that_is_not_unicode_gives_one_warning(saved, word, encoding, shown, n_before):
    rows = "".join(f"ann,{i},cat\n" for i in range(n_before))
    path = saved(f"{HEADER}{rows}bob,1,{word}\n".encode(encoding))
    with pytest.warns(cf.CrowdWarning, match=f"'{shown}'.*encoding=") as caught:
        assert cf.read_labels(path)["label"][-1] == shown
    assert len(caught) == 1
    assert cf.read_labels(path, encoding=encoding)["label"][-1] == word


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_takes_priority_over_the_option(saved, encoding):
    path = saved(f"{HEADER}a,1,café\n".encode(encoding))
    assert cf.read_labels(path, encoding="cp1251").rows() == [("a", 1, "café")]


@pytest.mark.parametrize("worker", ["BM1", "ID3", "MZ", "a\x01b"])
def test_utf8_that_starts_like_a_binary_file_is_text(saved, worker):
    assert cf.read_labels(saved(f"{worker},1,0\nw2,1,0\n")).row(0) == (worker, 1, 0)
