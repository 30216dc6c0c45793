import numpy as np
import pytest
from scipy.special import expit

from crowdframe.kernels.models import tags as kernels


def test_false_rates_leave_out_the_ticks_own_count():
    rng = np.random.default_rng(0)
    (workers, tags, pairs), own = rng.integers(0, 4, (3, 30)), rng.random(30)
    of_workers, of_tags, of_pairs = (1 + rng.random(shape) for shape in ((4, 3), (4, 2), 4))
    rates = np.empty(30)
    kernels.false_rates(workers, tags, pairs, own, of_workers, of_tags, of_pairs, 2.0, rates)
    (count, scale, n), (tag_count, tag_scale) = of_workers[workers].T, of_tags[tags].T
    usual = (count - own) * scale * (tag_count - own) * tag_scale
    assert rates == pytest.approx(usual * (of_pairs[pairs] - own) / (usual * n + 2))


def test_weighing_the_ticks_equals_bayes_rule_over_all_responses():
    rng = np.random.default_rng(0)
    ticked, prior = rng.random((20, 5)) < 0.4, rng.normal(size=20)
    true, false = rng.uniform(0.1, 2, (20, 5)), rng.uniform(0.01, 0.3, (20, 5))
    known = rng.choice(np.array([-1, -1, 0, 1], np.int8), 20)
    if_true, if_false = 1 - np.exp(-true - false), 1 - np.exp(-false)
    ratios = np.where(ticked, if_true / if_false, (1 - if_true) / (1 - if_false))
    expected = prior + np.log(ratios).sum(1)
    p = np.where(known < 0, expit(expected), known)[:, None]

    offsets, log_odds = np.append(0, ticked.sum(1).cumsum()), prior - true.sum(1)
    posterior, counts = np.empty(20), np.empty((2, ticked.sum()))
    kernels.weigh_ticks(offsets, known, true[ticked], false[ticked], log_odds, posterior, *counts)
    assert log_odds == pytest.approx(expected)
    assert posterior == pytest.approx(p[:, 0])
    assert counts[0] == pytest.approx((p * true / if_true)[ticked])
    assert counts[1] == pytest.approx((false * (p / if_true + (1 - p) / if_false))[ticked])


def test_shared_tags_are_counted():
    has = np.random.default_rng(0).random((9, 6)) < 0.4
    (first, second), shared = np.divmod(np.arange(81), 9), np.empty(81)
    offsets = np.append(0, has.sum(1).cumsum())
    kernels.count_shared(offsets, has.nonzero()[1].copy(), first, second, shared)
    assert shared.tolist() == (has[first] & has[second]).sum(1).tolist()
