import threading
import time

import pytest

from crowdframe._threads import map_in_order, run_all


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("CROWDFRAME_THREADS", "3")


def test_results_keep_their_order_and_all_threads_work():
    together = threading.Barrier(3, timeout=30)

    def square(item):
        together.wait()
        return sum(run_all(lambda x: x, [item] * item))

    assert list(map_in_order(square, range(30))) == [item**2 for item in range(30)]


@pytest.mark.parametrize("bad", [0, 1, 2])
def test_an_error_stops_the_rest_and_reaches_the_caller(bad):
    started = []

    def work(item):
        started.append(item)
        if item == bad:
            raise KeyError(item)
        time.sleep(0.01)

    with pytest.raises(KeyError):
        run_all(work, range(1000))
    assert len(started) < 500
