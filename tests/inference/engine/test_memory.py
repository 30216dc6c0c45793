import os

import polars as pl
import pytest

import crowdframe as cf
from crowdframe.inference.engine import memory
from tests.inference.engine.test_processes import run_python

resource = pytest.importorskip("resource")


def test_the_limit_is_at_most_the_machines_memory():
    assert 2**27 < memory.memory_limit() <= os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize(("text", "applies"), [("200000000\n", True), ("max\n", False)])
def test_a_containers_limit_counts(text, applies, tmp_path, monkeypatch):
    (tmp_path / "memory.max").write_text(text)
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [tmp_path / "memory.max"])
    assert (memory.memory_limit() == 2e8) == applies


def test_a_method_is_refused_under_the_processs_own_limit():
    code = """
        import resource, numpy as np, polars as pl, crowdframe as cf
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9, resource.RLIM_INFINITY))
        ids = np.arange(4000)
        labels = pl.DataFrame({"worker": ids, "example": ids // 2, "label": ids % 200})
        try:
            cf.dawid_skene(labels)
        except cf.InputError as error:
            print(error)
    """
    assert "there are 3.0 GB" in run_python(code)


@pytest.mark.parametrize("method", ["dawid_skene", "mace", "ibcc", "ebcc"])
def test_thousands_of_classes_with_few_responses_each_are_refused(method):
    rows = pl.int_range(2000, eager=True)
    labels = pl.DataFrame({"worker": rows % 2, "example": rows // 2, "label": rows})
    with pytest.raises(cf.InputError, match=r"2,000 classes from 2,000 responses.*limit"):
        cf.aggregate(labels, method)
